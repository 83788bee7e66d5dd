from types import SimpleNamespace


def ParquetFile(path):
    return SimpleNamespace(schema_arrow=[], iter_batches=lambda: [SimpleNamespace(cast=lambda schema: path)])
