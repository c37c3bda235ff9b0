"""Shapes of table that every kind of job is timed on, beside plain SQL."""

from dataclasses import dataclass, replace
from typing import Sequence

# For the jobs that go by the number of tables
TABLES = "greatest(10, least(5000, :customers / 2000))"

ROW_TRIGGER = """
    CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TRIGGER pass BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION pass();"""


@dataclass(frozen=True)
class Column:
    """A column, and its value in row number n."""

    name: str
    type: str
    value: str


def definitions(columns: Sequence[Column]) -> str:
    return ", ".join(f"{column.name} {column.type}" for column in columns)


def names(columns: Sequence[Column], prefix: str = "") -> str:
    return ", ".join(prefix + column.name for column in columns)


def values(columns: Sequence[Column]) -> str:
    return ", ".join(f"({column.value})::{column.type}" for column in columns)


def same(columns: Sequence[Column], left: str, right: str) -> str:
    return " AND ".join(f"{left}.{column.name} = {right}.{column.name}" for column in columns)


def stage(table: str, columns: Sequence[Column], count: str) -> str:
    return f"""CREATE TABLE {table} ({definitions(columns)});
               INSERT INTO {table} SELECT {values(columns)} FROM generate_series(1, {count}) AS n;
               VACUUM ANALYZE {table};"""


def hash_partitions(table: str) -> str:
    return "".join(f"CREATE TABLE {table}_{i} PARTITION OF {table} FOR VALUES WITH (MODULUS 200, REMAINDER {i});"
                   for i in range(200))


@dataclass(frozen=True)
class Shape:
    """A business key and attributes. `extra` runs on the new {table}."""

    name: str
    about: str
    key: Sequence[Column] = (Column("id", "text", "md5(n::text)"),)
    attributes: Sequence[Column] = (Column("name", "text", "'Name ' || n"),)
    rows: str = ":customers / 5"
    extra: str = ""
    partitioned: bool = False

    @property
    def columns(self) -> list[Column]:
        return [*self.key, *self.attributes]

    def create(self, table: str, first: str = "", constraints: str = "") -> str:
        """A table with these columns after `first`. A partitioned one can have no key on its surrogate alone."""
        parts = [part for part in (first, definitions(self.columns), constraints) if part]
        if not self.partitioned:
            return f"CREATE TABLE {table} ({', '.join(parts)}); {self.extra.format(table=table)}"
        parts[0] = parts[0].replace(" PRIMARY KEY", "")
        return f"""CREATE TABLE {table} ({', '.join(parts)}) PARTITION BY HASH ({names(self.key)});
                   {hash_partitions(table)} {self.extra.format(table=table)}"""


TEXT = Shape("text", "a text key")

KEY_SHAPES = [
    TEXT,
    Shape("int", "an integer key", [Column("id", "int", "n")]),
    Shape("uuid", "a uuid key", [Column("id", "uuid", "md5(n::text)")]),
    Shape("numeric", "a numeric key", [Column("id", "numeric", "n * 1.25")]),
    Shape("composite", "a key of three parts", [
        Column("region", "text", "'R' || n % 7"), Column("since", "date", "date '2020-01-01' + n % 999"),
        Column("id", "int", "n")]),
    Shape("long-key", "keys of 320 bytes", [Column("id", "text", "repeat(md5(n::text), 10)")]),
    Shape("icu", "an ICU-collated key", [Column("id", 'text COLLATE "en-x-icu"', "'Kü-' || md5(n::text)")]),
]

WIDE = [Column(f"c{i}", "int", f"n + {i}") if i % 2 else Column(f"c{i}", "text", f"'v' || n % {i + 7}")
        for i in range(98)]
DOCUMENT = "SELECT string_agg(md5((n::bigint * 1000 + i)::text), '') FROM generate_series(1, 300) AS i"
INDEXED = [Column(f"c{i}", "int", f"hashint4(n + {i})") for i in range(3)]

ROW_SHAPES = [
    Shape("wide", "100 columns", attributes=[*TEXT.attributes, *WIDE], rows=":customers / 10"),
    Shape("toast", "TOASTed values", attributes=[*TEXT.attributes, Column("document", "text", DOCUMENT)],
          rows="greatest(:customers / 200, least(:customers / 5, 100))"),
    Shape("indexes", "five indexes", attributes=[*TEXT.attributes, *INDEXED],
          extra="".join(f"CREATE INDEX ON {{table}} ({column.name});" for column in INDEXED)),
    replace(TEXT, name="trigger", about="a row trigger", extra=ROW_TRIGGER),
    replace(TEXT, name="partitions", about="200 partitions", partitioned=True),
]

SHAPES = KEY_SHAPES + ROW_SHAPES
