"""Run "make bench" at every size, setting, version and interface, and tabulate it all.

python3 -m bench.matrix [PASS...] runs the passes named, or else those that
have no results yet. The tables are printed, and kept in build/matrix/matrix.md.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Sequence

from bench import report
from bench.report import Result
from bench.shape import SHAPES

FOLDER = Path("build/matrix")

SHAPE_JOBS = ["first", "add", "overwrite", "history", "fact", "refresh", "snapshot", "copy"]
EVERY_SHAPE = "shapes order ddl --except *-25m"
GRID = " ".join(f"*-{shape.name}" for shape in SHAPES) + " --except export-*"
EVERY_FUNCTION = """order diagram copy-text add-text history-text fact-text reserve-keys period-key reseed
                    clear-period refresh-text snapshot-text export-text star-staging star-wide calendar rekey
                    import-csv read-file export-parquet feed-deletes feed-scope option-stamp option-partitions
                    option-server text-date-order text-rejects refresh-grain copy-reload"""
LARGE_SHAPES = """*-uuid *-partitions add-* history-text history-log history-close dim-order dim-known dim-large-target
                  overwrite-all fact-key fact-infer fact-members-10 refresh-text clear-period reseed copy-tables
                  copy-children --except add-long-key --except export-*"""


@dataclass(frozen=True)
class Pass:
    name: str
    title: str
    rows: str
    options: str = ""
    version: int | None = None


TARGETS = [
    Pass("targets", "15, tuned", "targets subset"),
    Pass("targets-18", "18, default", "targets subset --except fact --except small-*", "--settings default", 18),
]
SIZES = [
    Pass("100", "100", EVERY_SHAPE, "--scale 0.0005 --settings default"),
    Pass("100k", "100k", EVERY_SHAPE, "--scale 0.5 --settings default"),
    Pass("100k-18", "100k, 18", GRID, "--scale 0.5", 18),
    Pass("2m", "2M", LARGE_SHAPES, "--scale 10 --runs 1"),
    Pass("20m", "20M", "first-int add-int", "--scale 100 --runs 1"),
]
INTERFACES = [
    Pass(interface, interface, EVERY_FUNCTION, f"--scale 0.5 --settings default --interface {interface}")
    for interface in ("psql", "procedure", "pg_cron")
]
GROWTH = [
    Pass("growth", "To the usual size", "growth-*", "--scale 0.1"),
    Pass("large", "From the usual size", "growth-dim-first growth-fact growth-copy growth-export* memory-* export-25m",
         "--settings default"),
]
PASSES = TARGETS + SIZES + INTERFACES + GROWTH


def run(one: Pass) -> bool:
    rows = " ".join(f"'{word}'" for word in one.rows.split())
    command = ["make", "bench", f"ROWS={rows}", f"BENCH={one.options}"]
    if one.version:
        folder = subprocess.check_output(["scripts/conda-install", f"postgresql={one.version}"], text=True)
        command.append(f"PG_CONFIG={folder.strip()}/pg_config")
    return subprocess.run(command, env=os.environ | {"STARLOAD_KEEP": str(FOLDER / one.name)}).returncode == 0


def results_of(one: Pass) -> list[Result]:
    file = FOLDER / one.name / "results.json"
    return report.read(file)[1] if file.exists() else []


def cell(results: Iterable[Result], name: str) -> str:
    """A ratio, or for a small call the milliseconds that it takes longer. Bold misses its aim."""
    for result in results:
        if result.name == name and result.kind != "wal":
            text = f"{(result.ours - result.theirs) * 1000:+.1f}" if result.kind == "small" else f"{result.ratio:.2f}"
            return text if result.met else f"**{text}**"
    return ""


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]], labels: int) -> str:
    rule = ["---" if index < labels else "--:" for index in range(len(header))]
    return "\n".join("| " + " | ".join(line) + " |" for line in [header, rule, *lines])


def grid(one: Pass) -> str:
    results = results_of(one)
    return markdown(["Shape", *SHAPE_JOBS], (
        [shape.about, *(cell(results, f"{job}-{shape.name}") for job in SHAPE_JOBS)] for shape in SHAPES), 1)


def side_by_side(passes: list[Pass], names: Iterable[str]) -> str:
    columns = [results_of(one) for one in passes]
    work = {result.name: result.work for results in reversed(columns) for result in results}
    return markdown(["Row", "Work", *(one.title for one in passes)], (
        [name, work[name], *(cell(results, name) for results in columns)] for name in names if name in work), 2)


def tables() -> dict[str, str]:
    in_grid = {f"{job}-{shape.name}" for job in SHAPE_JOBS for shape in SHAPES}
    others = [result.name for result in results_of(SIZES[1]) if result.name not in in_grid]
    return {
        **{one.name: report.table(results_of(one)) for one in TARGETS + GROWTH},
        **{one.name: grid(one) for one in SIZES},
        "options": side_by_side([SIZES[0], SIZES[1], SIZES[3]], others),
        "interfaces": side_by_side(INTERFACES, EVERY_FUNCTION.split()),
    }


def main(names: list[str]) -> None:
    if unknown := set(names) - {one.name for one in PASSES}:
        sys.exit(f"no pass is called {min(unknown)}; the passes are: {' '.join(one.name for one in PASSES)}")
    wanted = [one for one in PASSES if (one.name in names if names else not results_of(one))]
    failed = [one.name for one in wanted if not run(one)]
    matrix = "".join(f"## {name}\n\n{table}\n\n" for name, table in tables().items())
    (FOLDER / "matrix.md").write_text(matrix)
    print(matrix, end="")
    if failed:
        sys.exit(f"failed: {' '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
