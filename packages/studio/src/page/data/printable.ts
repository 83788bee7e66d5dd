import { printable } from "@segmentstream/errors/internal";
import { options } from "preact";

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
