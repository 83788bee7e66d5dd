"""Stands in for dlt: it keeps the file that it is given, and notes how it was called."""
import json, os, shutil, time
from types import SimpleNamespace

config = {}


def resource(data, **hints):
    return SimpleNamespace(items=list(data()), hints=hints)


def capabilities(destination):
    # As dlt's filesystem does, it offers strategies and then takes them back for a plain table.
    selector = (lambda strategies, *, table_schema: []) if destination == "filesystem" else None
    return SimpleNamespace(
        supported_merge_strategies=["upsert"] if destination == "qdrant" else ["delete-insert", "upsert"],
        merge_strategies_selector=selector,
        supported_replace_strategies=["truncate-and-insert", "insert-from-staging"],
        replace_strategies_selector=selector,
    )


def pipeline(**options):
    def run(data):
        out = os.environ["OUT"]
        if "PASSWORD" in os.environ:
            raise ConnectionError(f"refused {os.environ['PASSWORD']}\n\nPending packages are left in the pipeline")
        # It fails if another load is going.
        os.mkdir(f"{out}/loading")
        time.sleep(0.05)
        os.rmdir(f"{out}/loading")
        number = len(os.listdir(out)) // 2
        shutil.copy(data.items[-1], f"{out}/{number}.parquet")
        with open(f"{out}/{number}.json", "w") as file:
            telemetry = os.environ["RUNTIME__DLTHUB_TELEMETRY"]
            json.dump({**options, "hints": data.hints, "config": config, "telemetry": telemetry}, file)
        return SimpleNamespace(raise_on_failed_jobs=lambda: None)

    destination = SimpleNamespace(capabilities=lambda: capabilities(options["destination"]))
    return SimpleNamespace(run=run, destination=destination)
