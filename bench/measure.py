"""Time one job through one interface, and watch its WAL and memory."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from bench.row import Shell, Sql, Step
from bench.server import BenchError, Stage, psql, restart

CRON_SETTINGS = {"shared_preload_libraries": "pg_cron", "cron.use_background_workers": "on"}


@dataclass(frozen=True)
class Sample:
    seconds: float
    wal_bytes: int


def time_in_psql(job: Sql, warm_up: str) -> float:
    """From BEGIN to the end of COMMIT, with the result sent to the client."""
    return float(psql(rf"""
        \o /dev/null
        {warm_up};
        SELECT clock_timestamp() AS started \gset
        BEGIN; {job.text}; COMMIT;
        \o
        SELECT extract(epoch FROM statement_timestamp() - :'started');
        """, job.database))


def time_in_procedure(job: Sql, warm_up: str) -> float:
    create = f"""CREATE PROCEDURE pg_temp.job() LANGUAGE plpgsql
                 AS $body$ BEGIN EXECUTE $job${job.text}$job$; END $body$"""
    return time_in_psql(Sql("CALL pg_temp.job()", job.database), f"{create}; {warm_up}")


def time_in_cron(job: Sql, warm_up: str) -> float:
    """By pg_cron's own log. A job for the server's start spares the wait for the next minute."""
    psql("SET client_min_messages = warning; CREATE EXTENSION IF NOT EXISTS pg_cron")
    # In pg_cron's workers, a job's statement would not see what the one before it did.
    block = f"DO $body$ BEGIN EXECUTE $job${job.text}$job$; END $body$"
    number = psql(f"SELECT cron.schedule_in_database('bench', '@reboot', $cron${block}$cron$, '{job.database}')")
    restart()
    while not (outcome := psql(f"""
            SELECT status, extract(epoch FROM end_time - start_time), return_message
            FROM cron.job_run_details WHERE jobid = {number} AND end_time IS NOT NULL""")):
        time.sleep(0.2)
    psql(f"SELECT cron.unschedule({number})")
    status, seconds, message = outcome.split("|", 2)
    if status != "succeeded":
        raise BenchError(f"pg_cron: {message}")
    return float(seconds)


INTERFACES = {"psql": time_in_psql, "procedure": time_in_procedure, "pg_cron": time_in_cron}


def measure(stage: Stage, step: Step, interface: str) -> Sample:
    """Reset the stage and run one job on it."""
    job = stage.resolve(step)
    stage.reset()
    wal_start = psql("SELECT pg_current_wal_insert_lsn()")
    if isinstance(job, Shell):
        started = time.perf_counter()
        stage.run(step)
        seconds = time.perf_counter() - started
    else:
        warm_up = f"BEGIN; {job.text}; ROLLBACK" if stage.row.small else ""
        seconds = INTERFACES[interface](job, warm_up)
    return Sample(seconds, int(psql(f"SELECT pg_current_wal_insert_lsn() - '{wal_start}'")))


def private_bytes(postmaster: str) -> int:
    """The most that any one of the server's processes holds now."""
    largest = 0
    for path in Path("/proc").glob("[0-9]*"):
        try:
            status = (path / "status").read_text()
        except OSError:  # The process has just ended.
            continue
        if found := re.search(rf"^PPid:\t{postmaster}$.*^RssAnon:\s*(\d+)", status, re.M | re.S):
            largest = max(largest, int(found[1]) * 1024)
    return largest


def peak_private_bytes(work: Callable[[], object]) -> int:
    postmaster = Path(os.environ["PGDATA"], "postmaster.pid").read_text().split()[0]
    peak = 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        while not running.done():
            peak = max(peak, private_bytes(postmaster))
            time.sleep(0.01)
        running.result()
    return peak
