import { execFileSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { databaseFiles, makeStateFolder, replaceFile, secretStoreFiles } from "../src/internal/state-files.js";

const RUN = "runs/20240301-093000-123a9f3.jsonl";
const NOBODY = 65534;
const EARLIER = [
  ...[RUN, `targets/dev/${RUN}`, "secrets.json", "warehouse.duckdb", "warehouse.duckdb.wal", "events/web/key.json"],
  ...["events/web/log/00000000000001-000000000-0a.v1.open", "schedules/0123456789abcdef/nightly.ticks.json"],
  `cache/train/${"a".repeat(64)}`,
];
let top: string;

beforeEach(() => {
  const umask = process.umask(0o022);
  top = mkdtempSync(join(tmpdir(), "state-folder-"));
  chmodSync(top, 0o755);
  execFileSync("git", ["init", "-q", top]);
  return () => {
    process.umask(umask);
    vi.unstubAllEnvs();
    rmSync(top, { recursive: true });
  };
});

const at = (...path: string[]) => join(top, ...path);
const modeOf = (path: string) => statSync(at(path)).mode & 0o7777;
const isPrivate = (path: string): boolean => path !== "." && ((modeOf(path) & 0o077) === 0 || isPrivate(dirname(path)));
const writeIn = (state: string, name = RUN) => replaceFile(at(state), at(state, name), "rows");

function put(folder: string, names: readonly string[], text = "text"): string[] {
  return names.map((name) => {
    mkdirSync(dirname(at(folder, name)), { recursive: true });
    writeFileSync(at(folder, name), text);
    return join(folder, name);
  });
}

const seenByGit = () =>
  execFileSync("git", ["ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"], {
    cwd: top,
    encoding: "utf8",
  })
    .split("\0")
    .filter(Boolean);

/** Root may change anything, so it becomes another user. */
function asOrdinaryUser(work: () => void): void {
  const isRoot = process.geteuid?.() === 0;
  if (isRoot) process.seteuid?.(NOBODY);
  try {
    work();
  } finally {
    if (isRoot) process.seteuid?.(0);
  }
}

describe("a folder of our own", () => {
  test.each(["state", "state/targets/dev"])("is private and ignored from its root, when %s is first", (stateDir) => {
    writeIn(`var/${stateDir}`);
    expect([modeOf("var"), modeOf("var/state"), seenByGit()]).toEqual([0o755, 0o700, []]);
    expect(existsSync(at("var/state/.gitignore"))).toBe(true);
  });

  test.each([".segmentstream", "state"])("that an earlier version made as %s is tightened", (state) => {
    put(state, state === "state" ? EARLIER : [...EARLIER, "shop.duckdb"]);
    writeIn(state);
    expect([modeOf(state), seenByGit()]).toEqual([0o700, []]);
  });

  test("is tightened again after a copy has lost its mode, whatever it has come to hold", () => {
    writeIn("state");
    put("state", ["notes.txt"]);
    chmodSync(at("state"), 0o755);
    writeIn("state");
    expect([modeOf("state"), seenByGit()]).toEqual([0o700, []]);
  });

  test("is reached through a link, and gets the .gitignore that a full disk left empty", () => {
    put("disk", [".gitignore"], "");
    symlinkSync(at("disk"), at("state"));
    writeIn("state");
    expect([modeOf("disk"), seenByGit()]).toEqual([0o700, ["state"]]);
  });

  test("keeps a .gitignore that the user wrote in it", () => {
    put(".segmentstream", [".gitignore"], "*\n!.gitignore\n");
    writeIn(".segmentstream");
    expect(readFileSync(at(".segmentstream/.gitignore"), "utf8")).toBe("*\n!.gitignore\n");
    expect([modeOf(".segmentstream"), seenByGit()]).toEqual([0o700, [".segmentstream/.gitignore"]]);
  });

  test("is known by the default name while another is in use, and a folder outside both is left alone", () => {
    expect(makeStateFolder(at("state"), at(".segmentstream/cache"))).toBe(true);
    expect(makeStateFolder(at("state"), at("state-of-mine"))).toBe(false);
    expect([modeOf(".segmentstream"), modeOf("state-of-mine"), existsSync(at("state"))]).toEqual([0o700, 0o755, false]);
  });
});

describe("a folder that holds other things", () => {
  const THEIRS = [
    ...["events/events.ts", "events/lib/key.json", "events/web/contract.ts", "pipeline.ts", "runs/notes.jsonl"],
    ...["schedules/nightly.ts", "secrets.json.example", "targets/prod.ts"],
  ];

  test.each([[["pipeline.ts"]], [THEIRS]])("has only our entries protected, old and new, beside %j", (names) => {
    const [theirs, earlier] = [put("shop", names), put("shop", EARLIER)];
    const later = ["events/web/paused.json", "events/collector.json", "runs/20250101-000000-000abcd.jsonl"];
    for (const name of later) writeIn("shop", name);
    expect([...earlier, ...later.map((name) => `shop/${name}`)].filter((path) => !isPrivate(path))).toEqual([]);
    expect(theirs.filter(isPrivate)).toEqual([]);
    expect(seenByGit().filter((path) => !path.endsWith(".gitignore"))).toEqual(theirs);
  });

  test("has lines added to its .gitignore once, and only for a file that needs them", () => {
    put("shop", [".gitignore"], "dist");
    const text = () => readFileSync(at("shop/.gitignore"), "utf8");
    const storeSecret = () => makeStateFolder(at("shop"), at("shop"), { files: secretStoreFiles("secrets.json") });
    writeIn("shop");
    expect(text()).toBe("dist");
    storeSecret();
    const once = text();
    storeSecret();
    expect([once.split("\n")[0], text()]).toEqual(["dist", once]);
    put("shop", ["secrets.json", "dist/a.js", "src/secrets.json"]);
    expect(seenByGit()).toEqual(["shop/.gitignore", "shop/src/secrets.json"]);
  });

  test("does not lose a subfolder that the user named for a database", () => {
    put("shop", ["pipeline.ts"]);
    makeStateFolder(at("shop"), at("shop/data"), { files: databaseFiles("my [1].db") });
    put("shop/data", ["my [1].db", "my [1].db.wal", "my 1.db"]);
    expect(modeOf("shop/data")).toBe(0o755);
    expect(seenByGit()).toEqual(["shop/data/.gitignore", "shop/data/my 1.db", "shop/pipeline.ts"]);
  });

  test("is not written through a link", () => {
    put(".", ["elsewhere"]);
    put("shop", ["pipeline.ts"]);
    for (const name of [".gitignore", "secrets.json"]) symlinkSync(at("elsewhere"), at("shop", name));
    makeStateFolder(at("shop"), at("shop"));
    expect([modeOf("elsewhere"), readFileSync(at("elsewhere"), "utf8")]).toEqual([0o644, "text"]);
  });

  test.each<[string, (path: string) => void]>([
    ["the home folder", (path) => vi.stubEnv("HOME", path)],
    ["the temporary folder", (path) => vi.stubEnv("TMPDIR", path)],
    ["a sticky folder", (path) => chmodSync(path, 0o1777)],
    [
      "the working directory",
      (path) => {
        const before = process.cwd();
        process.chdir(path);
        onTestFinished(() => process.chdir(before));
      },
    ],
  ])("includes %s, even while it is empty", (_, become) => {
    mkdirSync(at("shared"));
    become(at("shared"));
    const mode = modeOf("shared");
    writeIn("shared");
    put("shared", ["later.ts"]);
    expect([modeOf("shared"), modeOf("shared/runs"), seenByGit()]).toEqual([mode, 0o700, ["shared/later.ts"]]);
  });

  test("includes a volume of another owner, which is no failure", () => {
    mkdirSync(at("volume"));
    chmodSync(at("volume"), 0o777);
    const asOwner = vi.spyOn(process as { geteuid(): number }, "geteuid").mockReturnValue(statSync(top).uid + 1);
    onTestFinished(() => asOwner.mockRestore());
    writeIn("volume");
    expect([modeOf("volume"), modeOf("volume/runs"), seenByGit()]).toEqual([0o777, 0o700, ["volume/runs/.gitignore"]]);
  });
});

test("a read-only folder is not made writable, and is no failure", () => {
  mkdirSync(at("state"), { mode: 0o555 });
  if (process.geteuid?.() === 0) chownSync(at("state"), NOBODY, NOBODY);
  asOrdinaryUser(() => makeStateFolder(at("state"), at("state")));
  expect(modeOf("state")).toBe(0o500);
});
