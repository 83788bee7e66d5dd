import { floorCollector, lacksWrk, ourCollector, withCollector } from "../harness/collector.mjs";

const TURN_SECONDS = 3;

/**
 * Ours gets `batch` events in each request, and the floor always one. Both servers live through all rounds, so their
 * memory and their CPU time an event are known only at the end.
 */
export const collector = (batch) => ({
  lacks: lacksWrk,
  async withSides(_, use) {
    const bare = await withCollector(floorCollector, (floor) =>
      withCollector(
        ourCollector,
        async (ours) => {
          // Not counted: the code is not compiled yet.
          for (const load of [floor, ours]) await load(TURN_SECONDS);
          return use({ floor: () => floor(TURN_SECONDS), ours: () => ours(TURN_SECONDS) });
        },
        batch,
      ),
    );
    const { given: runs, usage } = bare.given;
    return {
      floor: runs.floor.map((run) => ({ ...run, ...bare.usage })),
      ours: runs.ours.map((run) => ({ ...run, ...usage })),
    };
  },
});
