"""The throwaway server of scripts/sandbox: its settings, databases and steps."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Sequence

from bench.row import DATABASE, OTHER_DATABASE, Row, Shell, Sql, Step

WORKLOADS = Path(__file__).parent / "workloads"

SETTINGS: dict[str, dict[str, str]] = {
    "default": {},
    "tuned": {
        "shared_buffers": "2GB",
        "work_mem": "256MB",
        "maintenance_work_mem": "1GB",
        "max_wal_size": "16GB",
        "checkpoint_timeout": "1h",
        "max_locks_per_transaction": "512",
    },
}


class BenchError(Exception):
    """A step failed, or two contenders disagree."""


def execute(arguments: Sequence[str], stdin: str = "") -> str:
    done = subprocess.run(arguments, input=stdin, capture_output=True, text=True)
    if done.returncode != 0:
        raise BenchError(f"{arguments[0]} failed: {done.stderr.strip()[-2000:]}")
    return done.stdout.strip()


def psql(script: str, database: str = "postgres") -> str:
    return execute(["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", database], script)


def restart() -> None:
    execute(["pg_ctl", "restart", "--log", f"{os.environ['STARLOAD_OUTPUT']}/server.log"])


def configure(settings: dict[str, str]) -> None:
    """Restart the server, durable, with these settings."""
    with open(Path(os.environ["PGDATA"], "postgresql.conf"), "a") as conf:
        for name, value in {"fsync": "on", **settings}.items():
            conf.write(f"{name} = '{value}'\n")
    restart()


def recreate_database(name: str, template: str = "template0") -> None:
    psql(f"""DROP DATABASE IF EXISTS {name} WITH (FORCE);
             CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy;""")
    psql("CREATE EXTENSION IF NOT EXISTS pg_starload", name)


def empty_folder(path: str) -> None:
    if os.path.exists(path):
        shutil.rmtree(path)
    os.makedirs(path)


class Stage:
    """One row's databases and folders, at one scale."""

    # The template database of each list of workloads at each scale, once it is made
    templates: dict[tuple[tuple[str, ...], float], str] = {}

    def __init__(self, row: Row, scale: float) -> None:
        self.row = row
        self.scale = scale
        self.variables = {
            "scale": str(scale),
            "customers": str(round(1_000_000 * scale)),
            "sales": str(round(2_000_000 * scale)),
            "dir": f"{os.environ['TMPDIR']}/run",
            "keep": f"{os.environ['TMPDIR']}/row",
            "host": os.environ["PGHOST"],
        }

    def expand(self, text: str) -> str:
        """Replace :name by a variable's value, inside quotes too."""
        names = "|".join(self.variables)
        return re.sub(rf"(?<!:):({names})\b", lambda match: self.variables[match[1]], text)

    def resolve(self, step: Step) -> Sql | Shell:
        if isinstance(step, Shell):
            return Shell(self.expand(step.command))
        sql = Sql(step) if isinstance(step, str) else step
        return Sql(self.expand(sql.text), sql.database)

    def run(self, step: Step) -> str:
        resolved = self.resolve(step)
        if isinstance(resolved, Shell):
            return execute(["env", f"PGDATABASE={DATABASE}", "bash", "-eo", "pipefail", "-c", resolved.command])
        return psql(resolved.text, resolved.database)

    def template(self, data: tuple[str, ...]) -> str:
        if not data:
            return "template0"
        if (data, self.scale) not in Stage.templates:
            base = self.template(data[:-1])
            name = f"bench_template_{len(Stage.templates)}"
            recreate_database(name, base)
            self.run(Sql((WORKLOADS / f"{data[-1]}.sql").read_text(), name))
            Stage.templates[data, self.scale] = name
        return Stage.templates[data, self.scale]

    def set_up(self) -> None:
        recreate_database(DATABASE, self.template(tuple(self.row.data)))
        empty_folder(self.variables["keep"])
        for step in self.row.setup:
            self.run(step)

    def reset(self) -> None:
        """Give every run the same start, with nothing left to write back."""
        empty_folder(self.variables["dir"])
        if self.row.other_database:
            recreate_database(OTHER_DATABASE)
        for step in self.row.reset:
            self.run(step)
        psql("CHECKPOINT")
