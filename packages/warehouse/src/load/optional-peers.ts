import { PipelineError } from "@segmentstream/errors";

/**
 * Loads libraries that only some users need. If one is missing, it throws `missing_package`, which says that `needer`
 * needs them and gives the line that installs `packages`.
 */
export async function optionalPeers<Loaded>(
  needer: string,
  packages: string,
  load: () => Promise<Loaded>,
): Promise<Loaded> {
  try {
    return await load();
  } catch (cause) {
    if (!/MODULE_NOT_FOUND$/.test(String((cause as { code?: unknown } | null)?.code))) throw cause;
    throw new PipelineError({
      code: "missing_package",
      message: `${needer} needs packages that are not installed.`,
      remedy: `Run: npm install ${packages}`,
      cause,
    });
  }
}
