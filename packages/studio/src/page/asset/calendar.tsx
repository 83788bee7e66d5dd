import type { ComponentChild } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { KeyState } from "../../protocol.js";
import { toneOf } from "../parts/basics.js";

interface Props {
  states: ReadonlyMap<string, KeyState>;
  selected: ReadonlySet<string>;
  onSelect(days: ReadonlySet<string>): void;
  onToggle(days: readonly string[]): void;
}

const NUMBERS = Array.from({ length: 31 }, (_, index) => String(index + 1).padStart(2, "0"));
const MONTH = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

/** A row for each month, newest first. Days are only ever text here, so the browser's zone cannot shift them. */
export function Calendar({ states, selected, onSelect, onToggle }: Props): ComponentChild {
  const days = useMemo(() => [...states.keys()].sort(), [states]);
  const months = [...new Set(days.map((day) => day.slice(0, 7)))].reverse();
  const daysOf = (month: string | undefined) => days.filter((day) => month && day.startsWith(month));
  const [tabStop, setTabStop] = useState(days.at(-1));
  const table = useRef<HTMLTableElement>(null);
  /** Where a range starts, what was selected then, and whether the range adds or takes away. */
  const anchor = useRef<{ day: string; before: ReadonlySet<string>; adds: boolean }>(null);
  const isDragging = useRef(false);

  function extendTo(day: string) {
    if (!anchor.current) return;
    const { before, adds } = anchor.current;
    const [first, last] = [anchor.current.day, day].sort() as [string, string];
    onSelect(new Set(days.filter((each) => (each >= first && each <= last ? adds : before.has(each)))));
  }

  function press(day: string, isExtending: boolean) {
    if (!isExtending || !anchor.current || selected.size === 0)
      anchor.current = { day, before: selected, adds: !selected.has(day) };
    extendTo(day);
  }

  function move(event: KeyboardEvent, day: string) {
    const [at, row] = [days.indexOf(day), months.indexOf(day.slice(0, 7))];
    const inRow = (month: string | undefined) =>
      daysOf(month).findLast((each) => each.slice(8) <= day.slice(8)) ?? daysOf(month)[0];
    const own = daysOf(months[row]);
    const targets: Record<string, string | undefined> = {
      ...{ ArrowLeft: days[at - 1], ArrowRight: days[at + 1], Home: own[0], End: own.at(-1) },
      ...{ ArrowUp: inRow(months[row - 1]), ArrowDown: inRow(months[row + 1]) },
    };
    const next = targets[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    table.current?.querySelector<HTMLElement>(`[data-day="${next}"]`)?.focus();
    if (!event.shiftKey) {
      anchor.current = null;
      return;
    }
    if (!anchor.current || selected.size === 0) anchor.current = { day, before: selected, adds: true };
    extendTo(next);
  }

  const cell = (day: string, state: KeyState) => (
    <button
      type="button"
      class="day"
      data-day={day}
      data-state={state}
      data-tone={toneOf(state)}
      title={`${day}: ${state}`}
      aria-label={`${day}: ${state}`}
      aria-pressed={selected.has(day)}
      tabIndex={day === tabStop ? 0 : -1}
      onFocus={() => setTabStop(day)}
      onKeyDown={(event) => move(event, day)}
      onMouseDown={({ button, shiftKey }) => {
        if (button !== 0) return;
        isDragging.current = true;
        addEventListener("mouseup", () => (isDragging.current = false), { once: true });
        press(day, shiftKey);
      }}
      onMouseEnter={() => isDragging.current && extendTo(day)}
      // A click that no mouse made is from the keyboard.
      onClick={({ detail, shiftKey }) => detail === 0 && press(day, shiftKey)}
    />
  );

  return (
    <div class="scrolls">
      <table class="calendar" ref={table} aria-label="Days">
        <thead>
          <tr>
            <td />
            {NUMBERS.map((number) => (
              <th key={number}>{Number(number)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {months.map((month) => (
            <tr key={month}>
              <th>
                <button
                  type="button"
                  class="bare"
                  tabIndex={tabStop?.startsWith(month) ? 0 : -1}
                  onClick={() => onToggle(daysOf(month))}
                >
                  {MONTH.format(new Date(`${month}-01`))}
                </button>
              </th>
              {NUMBERS.map((number) => {
                const state = states.get(`${month}-${number}`);
                return <td key={number}>{state && cell(`${month}-${number}`, state)}</td>;
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
