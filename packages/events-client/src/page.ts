/** What the client uses of a browser's window. */
interface Page extends EventTarget {
  readonly document: { readonly visibilityState: string };
  readonly localStorage: PageStorage;
}

interface PageStorage {
  getItem(key: string): string | null;
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
}

const page = globalThis as unknown as Page;

export const isPage = (): boolean => "document" in globalThis && "addEventListener" in globalThis;

/** Gives what `use` does with `localStorage`, or nothing on a server and where it is blocked or full. */
export function withStorage<Result>(use: (storage: PageStorage) => Result): Result | undefined {
  try {
    return isPage() ? use(page.localStorage) : undefined;
  } catch {
    return undefined;
  }
}

/** Calls `onHide` whenever the page is hidden or left. Gives a function that says whether it is so now. */
export function watchPage(onHide: () => void): () => boolean {
  if (!isPage()) return () => false;
  // A page that is left may still count as visible.
  let isLeft = false;
  const isHidden = () => isLeft || page.document.visibilityState === "hidden";
  for (const type of ["visibilitychange", "pagehide", "pageshow"])
    page.addEventListener(
      type,
      () => {
        if (type !== "visibilitychange") isLeft = type === "pagehide";
        if (isHidden()) onHide();
      },
      { capture: true },
    );
  return isHidden;
}
