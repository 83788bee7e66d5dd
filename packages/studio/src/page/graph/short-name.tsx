import type { ComponentChild } from "preact";

const KEPT_END = 8;

/** A name that loses its middle where it lacks room, since names that begin alike differ at the end. */
export const ShortName = ({ name }: { name: string }): ComponentChild =>
  name.length > 2 * KEPT_END ? (
    <span class="short-name">
      <span>{name.slice(0, -KEPT_END)}</span>
      <span>{name.slice(-KEPT_END)}</span>
    </span>
  ) : (
    name
  );
