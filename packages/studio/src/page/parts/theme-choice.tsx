import type { ComponentChild } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

const KEY = "segmentstream.theme";

export function ThemeChoice(): ComponentChild {
  const [theme, setTheme] = useState(() => localStorage.getItem(KEY) ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(KEY, theme);
  }, [theme]);
  return (
    <select class="theme" aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="system">System theme</option>
      <option value="light">Light theme</option>
      <option value="dark">Dark theme</option>
    </select>
  );
}
