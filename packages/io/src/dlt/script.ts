/** What the script is told, in a JSON file. */
export interface Job {
  readonly pipeline: string;
  /** For dlt's own files. It starts empty, or dlt would load what a failed run left there instead of these rows. */
  readonly workFolder: string;
  readonly destination: string;
  readonly staging: string | null;
  readonly dataset: string;
  readonly file: string;
  /** The arguments of `dlt.resource`. */
  readonly hints: object;
  /** The merge strategies that will do, best first. Null if it does not merge. */
  readonly strategies: readonly string[] | null;
}

export const EXIT = { missingPackage: 71, cannotMerge: 72 } as const;

/** Run as `script.py check JOB`, which changes nothing, and then as `script.py load JOB`. */
export const SCRIPT: string = `
import importlib.util, json, os, sys

step, job_file = sys.argv[1:]
with open(job_file, encoding="utf-8") as file:
    job = json.load(file)

if step == "check":
    missing = [name for name in ("dlt", "pyarrow") if importlib.util.find_spec(name) is None]
    if missing:
        print(sys.executable, "cannot import", " or ".join(missing), file=sys.stderr)
        sys.exit(${EXIT.missingPackage})
    sys.exit(0)

os.environ.setdefault("RUNTIME__DLTHUB_TELEMETRY", "false")
os.environ["LOAD__RAISE_ON_FAILED_JOBS"] = "true"
import dlt
import pyarrow.parquet


def batches():
    source = pyarrow.parquet.ParquetFile(job["file"])
    # dlt warns of a key that may be null.
    keys = job["hints"].get("primary_key", []) + job["hints"].get("merge_key", [])
    schema = pyarrow.schema([field.with_nullable(field.name not in keys) for field in source.schema_arrow])
    # With no rows, the columns alone create or empty the table.
    yield schema.empty_table()
    for batch in source.iter_batches():
        yield batch.cast(schema)


def load():
    pipeline = dlt.pipeline(
        pipeline_name=job["pipeline"],
        pipelines_dir=job["workFolder"],
        destination=job["destination"],
        staging=job["staging"],
        dataset_name=job["dataset"],
    )
    can = pipeline.destination.capabilities()
    hints = job["hints"]

    def offered(strategies, selector):
        table = {"name": hints["name"], "columns": {}}
        return (selector(strategies, table_schema=table) if selector else strategies) or []

    # By default dlt empties the table before it loads, so that a failure would leave it empty.
    if "insert-from-staging" in offered(can.supported_replace_strategies, can.replace_strategies_selector):
        if not dlt.config.get("destination.replace_strategy"):
            dlt.config["destination.replace_strategy"] = "insert-from-staging"
    if job["strategies"]:
        # Some destinations that cannot merge would append instead.
        merges = offered(can.supported_merge_strategies, can.merge_strategies_selector)
        usable = [strategy for strategy in job["strategies"] if strategy in merges]
        if not usable:
            sys.exit(${EXIT.cannotMerge})
        hints["write_disposition"] = {"disposition": "merge", "strategy": usable[0]}
    pipeline.run(dlt.resource(batches, **hints)).raise_on_failed_jobs()


if __name__ == "__main__":
    try:
        load()
    except Exception as error:
        # dlt names the cause first. What it then says of pending packages is not so here.
        lines = [line for line in f"{type(error).__name__}: {error}".splitlines() if line.strip()]
        sys.exit("\\n".join([line for line in lines if not line.startswith("Pending packages")][:12]))
`;
