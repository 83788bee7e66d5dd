import { packageBuild } from "../../tsup.base.js";

export default packageBuild(["index", "internal"], ["fastest-levenshtein"]);
