import { packageBuild } from "../../tsup.base.js";

export default packageBuild(["dlt", "duckdb", "files", "ga4", "postgres", "s3", "singer"]);
