import { options } from "preact";

// Control characters but tabs and line feeds, and the marks that reorder the text around them.
const UNSAFE = /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string =>
  character === "\r" ? "\\r" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

const printable = (text: string): string => text.replaceAll("\r\n", "\n").replace(UNSAFE, escaped);

/** Escapes text and tooltips as they are drawn, so that no view can forget to and what is sent back stays exact. */
export function escapeAllText(): void {
  const next = options.vnode;
  options.vnode = (vnode) => {
    // A text node's props are its text.
    const node = vnode as { props: string | { title?: unknown } };
    if (typeof node.props === "string") node.props = printable(node.props);
    else if (typeof node.props.title === "string") node.props.title = printable(node.props.title);
    next?.(vnode);
  };
}
