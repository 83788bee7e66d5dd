import { packageBuild } from "../../tsup.base.js";

export default packageBuild(["files", "ga4", "postgres", "s3"]);
