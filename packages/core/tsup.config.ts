import { packageBuild } from "../../tsup.base.js";

export default packageBuild(["index", "testing", "internal", "internal/decide"], ["effect", "js-tokens"]);
