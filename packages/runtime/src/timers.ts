/** The longest that a timer can wait. One that is given more fires at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;
