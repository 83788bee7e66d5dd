import { assembleStarter } from "../../scripts/building/starter.js";
import { packageBuild, requireBanner } from "../../tsup.base.js";

export default {
  ...packageBuild(["main", "run-script", "run-chaos-child", "reload-hooks"], ["commander"]),
  dts: false,
  banner: requireBanner,
  onSuccess: async () => assembleStarter("../..", "dist/starter"),
};
