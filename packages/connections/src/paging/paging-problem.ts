/** What a strategy finds wrong with a page, where it knows the remedy too. */
export class PagingProblem extends Error {
  constructor(
    message: string,
    readonly remedy: string,
  ) {
    super(message);
  }
}
