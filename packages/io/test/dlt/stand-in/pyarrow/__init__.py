"""Stands in for pyarrow. It reads nothing: a file's one batch is its path."""
from types import SimpleNamespace


def schema(fields):
    return SimpleNamespace(empty_table=lambda: None)
