"""The command line of the benchmarks, which "make bench" runs in a sandbox."""

import argparse
import fnmatch
import os
import re
import sys
from pathlib import Path

from bench import report
from bench.compare import Options, compare
from bench.measure import CRON_SETTINGS, INTERFACES
from bench.row import Benchmark, Row
from bench.rows import all_rows
from bench.server import SETTINGS, BenchError, configure, psql


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("rows", nargs="*", help='names or patterns of rows, "targets" or "shapes" (default: all)')
    parser.add_argument("--except", dest="left_out", action="append", default=[], metavar="PATTERN")
    parser.add_argument("--list", action="store_true", help="name the rows, and run none")
    parser.add_argument("--scale", type=float, default=1, help="1 is 1M customers and 2M sales")
    parser.add_argument("--runs", type=int, default=3, help="runs of each contender (default: 3)")
    parser.add_argument("--settings", choices=SETTINGS, default="tuned")
    parser.add_argument("--interface", choices=INTERFACES, default="psql")
    parser.add_argument("--no-rivals", dest="rivals", action="store_false", help="time pg_starload alone")
    arguments = parser.parse_args()
    if arguments.runs < 1 or arguments.scale <= 0:
        parser.error("--runs and --scale must be positive")
    return arguments


def choose(patterns: list[str]) -> list[Benchmark]:
    """Without patterns, all; the long growth and memory lines come last."""
    rows = all_rows()
    if not patterns:
        return sorted(rows.values(), key=lambda row: not isinstance(row, Row))
    timed = {name: row.target for name, row in rows.items() if isinstance(row, Row)}
    groups = {"shapes": [name for name in timed if timed[name] == 1],
              "targets": [name for name in timed if timed[name] != 1]}
    chosen: dict[str, Benchmark] = {}
    for pattern in patterns:
        names = groups.get(pattern) or fnmatch.filter(rows, pattern)
        if not names:
            sys.exit(f'no row is called "{pattern}"; the rows are: {" ".join(rows)}')
        chosen |= {name: rows[name] for name in names}
    return list(chosen.values())


def describe_conditions(arguments: argparse.Namespace) -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    settings = ", ".join(f"{name} = {value}" for name, value in SETTINGS[arguments.settings].items())
    collation = psql("SELECT datcollate FROM pg_database WHERE datname = 'template0'")
    return (f"PostgreSQL {psql('SHOW server_version')}, {settings or 'default settings'}, "
            f"fsync {psql('SHOW fsync')}, collation {collation}; {len(os.sched_getaffinity(0))} cores "
            f"({models[0] if models else os.uname().machine}), {memory:.0f} GB; "
            f"scale {arguments.scale:g}, from {arguments.interface}, median of {arguments.runs}.")


def main() -> None:
    arguments = parse_arguments()
    benchmarks = [benchmark for benchmark in choose(arguments.rows)
                  if not any(fnmatch.fnmatch(benchmark.name, pattern) for pattern in arguments.left_out)]
    if arguments.list:
        print(*(benchmark.name for benchmark in benchmarks), sep="\n")
        return
    if "STARLOAD_OUTPUT" not in os.environ:
        sys.exit('this reconfigures its server and drops databases: run it through "make bench"')

    configure(SETTINGS[arguments.settings] | (CRON_SETTINGS if arguments.interface == "pg_cron" else {}))
    conditions = describe_conditions(arguments)
    options = Options(arguments.scale, arguments.runs, arguments.interface, arguments.rivals)
    results: list[report.Result] = []
    failed = []
    for benchmark in benchmarks:
        print(benchmark.name, flush=True)
        try:
            results += compare(benchmark, options)
        except BenchError as error:
            print(f"  FAILED: {error}")
            failed.append(benchmark.name)
        report.write(Path(os.environ["STARLOAD_OUTPUT"]), conditions, results)

    print(f"\n{conditions}\n\n{report.table(results)}", flush=True)
    if failed:
        sys.exit(f"failed: {' '.join(failed)}")


main()
