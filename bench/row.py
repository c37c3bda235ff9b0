"""The vocabulary in which the modules of bench/rows declare benchmarks."""

from dataclasses import dataclass, replace
from typing import Sequence

DATABASE = "bench"
OTHER_DATABASE = "bench_other"


@dataclass(frozen=True)
class Sql:
    """Statements for one session. A bare string is Sql for DATABASE."""

    text: str
    database: str = DATABASE


@dataclass(frozen=True)
class Shell:
    """A command for bash, with errexit and pipefail set."""

    command: str


Step = str | Sql | Shell


@dataclass(frozen=True)
class Rival:
    """Another way to the same result. Its check and target replace the row's."""

    name: str
    job: Step
    check: Step | None = None
    target: float | None = None


@dataclass(frozen=True)
class Row:
    """One job, timed beside its rivals. README.md describes each field."""

    name: str
    work: str
    ours: Step
    rivals: Sequence[Rival]
    check: Step
    target: float
    data: Sequence[str] = ("star",)
    setup: Sequence[Step] = ()
    reset: Sequence[Step] = ()
    other_database: bool = False
    wal_target: float | None = None
    small: bool = False
    brief: bool = False  # too short for a few runs to give a steady median


@dataclass(frozen=True)
class Growth:
    """A row's own job at two sizes, the larger ten times the smaller."""

    row: Row

    @property
    def name(self) -> str:
        return f"growth-{self.row.name}"


@dataclass(frozen=True)
class Memory:
    """The peak private memory of a row's own job, on `scale` times the data."""

    row: Row
    scale: float = 10

    @property
    def name(self) -> str:
        return f"memory-{self.row.name}"


Benchmark = Row | Growth | Memory

# A small call may take 1.5 times as long as plain SQL, or 2 ms longer.
SMALL_TARGET = 1 / 1.5
SMALL_SLACK_SECONDS = 0.002

# Statistics of an empty target lead to a nested loop that runs for hours.
NO_NESTED_LOOP = "SET LOCAL enable_nestloop = off;"


def without_foreign_keys(table: str, work: str) -> str:
    """Drop a fact table's keys to the star's dimensions, so that adding them again checks each as a set."""
    dimensions = ["customer", "item", "store", "day"]
    drop = ", ".join(f"DROP CONSTRAINT {table}_{name}_sk_fkey" for name in dimensions)
    add = ", ".join(f"ADD FOREIGN KEY ({name}_sk) REFERENCES dw.{name}" for name in dimensions)
    return f"ALTER TABLE dw.{table} {drop}; {work}; ALTER TABLE dw.{table} {add}"


def digest(query: str) -> str:
    """A check that sums up a query's rows, whatever their order."""
    return f"SELECT count(*), sum(hashtextextended(q::text, 0)) FROM ({query}) AS q;"


def counting(row: Row, ours: str, rival: Rival) -> Row:
    """A dry run beside a query. Each gives one number; those must agree, and the row's own check too."""
    keep = "CREATE UNLOGGED TABLE counted AS"  # INSERT would rule out a parallel plan.
    return replace(
        row, reset=[*row.reset, "DROP TABLE IF EXISTS counted"],
        ours=f"{keep} {ours}", rivals=[replace(rival, job=f"{keep} {rival.job}")],
        check=f"{row.check}; TABLE counted")
