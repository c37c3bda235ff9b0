"""import and read_file on other files and tables than the star's, beside COPY and file_fdw."""

from dataclasses import replace

from bench.row import Benchmark, Rival, Row, counting, digest

CSV = "FORMAT csv, HEADER"
NUMBERS = "FROM generate_series(1, :sales / 4) AS n"
PLAIN = f"SELECT n AS id, md5(n::text) AS name, n / 100.0 AS amount, date '2020-01-01' + n % 999 AS day {NUMBERS}"


def load(name: str, options: str = "") -> str:
    return f"SELECT sum(rows) FROM starload.import('arrived', ':keep/{name}'{options})"


def shape(name: str, work: str, rows: str, *setup: str, copy: str = "", options: str = "") -> Row:
    """A query's rows as one CSV file. `copy` has more options for COPY, and `options` the same for import."""
    return Row(
        name=f"import-{name}",
        work=f"import {work}",
        data=[],
        setup=[f"CREATE TABLE sent AS {rows}; CREATE TABLE arrived (LIKE sent)",
               f"COPY sent TO ':keep/in.csv' ({CSV}{copy})", *setup],
        reset=["TRUNCATE arrived"],
        ours=load("in.csv", options),
        rivals=[Rival("COPY", f"COPY arrived FROM ':keep/in.csv' ({CSV}{copy})")],
        check=digest("TABLE arrived"),
        target=1,
    )


CSV_FILE = shape("csv", "a CSV file", PLAIN)
WIDE = ", ".join(f"n % {97 + n} AS c{n}" for n in range(100))

JSON_LINES = replace(
    shape("jsonl", "JSON Lines", PLAIN, "SELECT FROM starload.export('sent', ':keep/in.jsonl')"),
    ours=load("in_0001.jsonl"),
    rivals=[Rival("COPY, jsonb_populate_record", """
        CREATE TEMP TABLE lines (line jsonb) ON COMMIT DROP; COPY lines FROM ':keep/in_0001.jsonl';
        INSERT INTO arrived SELECT r.* FROM lines, jsonb_populate_record(NULL::arrived, line) AS r""")])

MANY_FILES = replace(
    shape("many-files", "500 small files", PLAIN,
          "SELECT FROM starload.export('sent', ':keep/part.csv', files => 500)"),
    ours=load("part_*.csv"),
    rivals=[Rival("COPY", ";".join(f"COPY arrived FROM ':keep/part_{n:04}.csv' ({CSV})" for n in range(1, 501)))])

APPEND = replace(
    shape("append", "into a table with rows and two indexes", PLAIN,
          "CREATE INDEX ON arrived (id); CREATE INDEX ON arrived (name)", options=", if_exists => 'append'"),
    reset=["TRUNCATE arrived; INSERT INTO arrived TABLE sent"])

READ_FILE = counting(
    replace(shape("csv", "", PLAIN, """
                CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
                CREATE FOREIGN TABLE outside (id int, name text, amount numeric, day date)
                SERVER files OPTIONS (filename ':keep/in.csv', format 'csv', header 'true')"""),
            name="read-file", work="sum a column of a CSV file"),
    "SELECT sum(amount) FROM starload.read_file(':keep/in.csv') AS t(amount numeric)",
    Rival("file_fdw", "SELECT sum(amount) FROM outside"))

ROWS: list[Benchmark] = [
    CSV_FILE,
    shape("quoted", "text with quotes and line ends",
          f"""SELECT n AS id, format(E'"%s", she said\\n%s', md5(n::text), n) AS note {NUMBERS}"""),
    shape("latin1", "Latin-1 text", f"SELECT n AS id, 'Müller ' || md5(n::text) AS name {NUMBERS}",
          copy=", ENCODING 'latin1'", options=""", parse => '{"encoding": "latin1"}'"""),
    shape("wide", "100 columns", f"SELECT {WIDE} FROM generate_series(1, :sales / 20) AS n"),
    shape("floats", "floating-point numbers and times with zones",
          f"SELECT n / 7.0::float8 AS a, (n * 0.01)::real AS b, now() + n * interval '1 min' AS at {NUMBERS}"),
    shape("documents", "uuid, jsonb, arrays and bytea", f"""
          SELECT gen_random_uuid() AS id, jsonb_build_object('n', n, 'tag', 'x') AS body, ARRAY[n, n] AS pair,
                 sha256(n::text::bytea) AS hash {NUMBERS}"""),
    shape("rejects", "with max_rejects", PLAIN, "CREATE TABLE rejected (reason text, source_row jsonb)",
          options=", rejects => 'rejected', max_rejects => 10"),
    JSON_LINES,
    MANY_FILES,
    APPEND,
    READ_FILE,
]
