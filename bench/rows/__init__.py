"""Each module here declares one area's benchmarks in a list called ROWS."""

import importlib
import pkgutil

from bench.row import Benchmark


def all_rows() -> dict[str, Benchmark]:
    rows: dict[str, Benchmark] = {}
    for module in pkgutil.iter_modules(__path__):
        for row in importlib.import_module(f"{__name__}.{module.name}").ROWS:
            if rows.setdefault(row.name, row) is not row:
                raise ValueError(f"two rows are called {row.name}")
    return rows
