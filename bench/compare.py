"""Run a benchmark and hold its figures against its target."""

from dataclasses import dataclass, replace
from statistics import median, median_low
from typing import Iterator

from bench.measure import Sample, measure, peak_private_bytes
from bench.report import Result
from bench.row import SMALL_SLACK_SECONDS, SMALL_TARGET, Benchmark, Growth, Memory, Rival, Row
from bench.server import BenchError, Stage, psql

GROWTH_LIMIT = 12
MEMORY_LIMIT_BYTES = (64 + 64) * 2**20
BRIEF_RUNS = 9

# Up to this scale, no shape has over a few hundred rows.
SMALL_SCALE = 0.001


@dataclass(frozen=True)
class Options:
    scale: float
    runs: int
    interface: str
    rivals: bool


def middle(samples: list[Sample]) -> Sample:
    return Sample(median(s.seconds for s in samples), median_low(s.wal_bytes for s in samples))


def race(row: Row, rivals: list[Rival], scale: float, options: Options) -> list[Sample]:
    """The medians of our job and of each rival, run in turns."""
    stage = Stage(row, scale)
    stage.set_up()
    contenders = [Rival("pg_starload", row.ours), *rivals]
    samples: list[list[Sample]] = [[] for _ in contenders]
    expected = None
    for _ in range(max(options.runs, BRIEF_RUNS) if row.small or row.brief else options.runs):
        for contender, taken in zip(contenders, samples):
            taken.append(measure(stage, contender.job, options.interface))
            found = stage.run(contender.check or row.check)
            if not found:
                raise BenchError(f"the check of {contender.name} printed nothing")
            expected = expected or found
            if found != expected:
                raise BenchError(f"results differ: pg_starload gave\n{expected}\nbut {contender.name} gave\n{found}")
    for contender, taken in zip(contenders, samples):
        times = " ".join(f"{sample.seconds:.4f}" for sample in taken)
        print(f"  {contender.name}: {times} s, WAL {middle(taken).wal_bytes / 2**20:.1f} MB")
    return [middle(taken) for taken in samples]


def compare_speed(row: Row, options: Options) -> Iterator[Result]:
    """One result for each target, against the fastest rival that has it."""
    rivals = list(row.rivals) if options.rivals else []
    ours, *theirs = race(row, rivals, options.scale, options)
    for target in dict.fromkeys(rival.target or row.target for rival in rivals):
        best, rival = min(
            (pair for pair in zip(theirs, rivals) if (pair[1].target or row.target) == target),
            key=lambda pair: pair[0].seconds)
        met = best.seconds >= target * ours.seconds
        if row.small:
            met = met or ours.seconds <= best.seconds + SMALL_SLACK_SECONDS
        yield Result(row.name, "small" if row.small else "speed", row.work,
                     ours.seconds, rival.name, best.seconds, target, met)
        if row.wal_target:
            yield Result(row.name, "wal", row.work, ours.wal_bytes, rival.name, best.wal_bytes,
                         row.wal_target, best.wal_bytes >= row.wal_target * ours.wal_bytes)


def compare_growth(growth: Growth, options: Options) -> Result:
    [small] = race(growth.row, [], options.scale, options)
    [large] = race(growth.row, [], options.scale * 10, options)
    return Result(growth.name, "growth", f"{growth.row.work}, times 10", large.seconds, "a tenth of the rows",
                  small.seconds, GROWTH_LIMIT, large.seconds <= GROWTH_LIMIT * small.seconds)


def compare_memory(memory: Memory, options: Options) -> Result:
    """With the default memory settings, whatever the rest of the run uses."""
    stage = Stage(memory.row, options.scale * memory.scale)
    stage.set_up()
    stage.reset()
    psql("ALTER ROLE ALL SET maintenance_work_mem = '64MB'; ALTER ROLE ALL SET work_mem = '4MB'")
    try:
        peak = peak_private_bytes(lambda: stage.run(memory.row.ours))
    finally:
        psql("ALTER ROLE ALL RESET ALL")
    return Result(memory.name, "memory", f"{memory.row.work}, times {memory.scale:g}", peak,
                  "maintenance_work_mem + 64 MB", MEMORY_LIMIT_BYTES, 1, peak < MEMORY_LIMIT_BYTES)


def compare(benchmark: Benchmark, options: Options) -> list[Result]:
    if isinstance(benchmark, Growth):
        return [compare_growth(benchmark, options)]
    if isinstance(benchmark, Memory):
        return [compare_memory(benchmark, options)]
    if options.scale <= SMALL_SCALE:
        benchmark = replace(benchmark, small=True, target=SMALL_TARGET)
    return list(compare_speed(benchmark, options))
