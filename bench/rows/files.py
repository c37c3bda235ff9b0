"""import beside COPY."""

from dataclasses import replace

from bench.row import Benchmark, Growth, Memory, Rival, Row, Shell, digest

CSV = "FORMAT csv, HEADER"
DECIMALS = "types = {price: 'DECIMAL(7,2)', paid: 'DECIMAL(9,2)'}"
TARGET = "CREATE TABLE arrived (LIKE stg.sales)"


def load(path: str) -> str:
    return f"SELECT sum(rows) FROM starload.import('arrived', ':keep/{path}')"


def copy(name: str) -> str:
    return f"COPY arrived FROM ':keep/{name}' ({CSV})"


PLAIN = Row(
    name="import",
    work="2M sales from a CSV file",
    setup=[
        TARGET,
        f"COPY stg.sales TO ':keep/sales.csv' ({CSV})",
        "SELECT FROM starload.export('stg.sales', ':keep/half.csv', max_rows => :sales / 2)",
    ],
    reset=["TRUNCATE arrived"],
    ours=load("sales.csv"),
    rivals=[
        Rival("COPY", copy("sales.csv")),
        Rival("two COPYs", Shell(f'psql -c "{copy("half_0001.csv")}" & psql -c "{copy("half_0002.csv")}"; wait $!'),
              target=2.5),
    ],
    check=digest("TABLE arrived"),
    target=4,
)

GZIP = replace(
    PLAIN,
    name="import-gzip",
    work="2M sales from 20 gzip files",
    setup=[TARGET, "SELECT FROM starload.export('stg.sales', ':keep/part.csv.gz', max_rows => :sales / 20)"],
    ours=load("part_*.csv.gz"),
    rivals=[
        Rival("COPY FROM PROGRAM",
              ";".join(f"COPY arrived FROM PROGRAM 'zcat :keep/part_{n:04}.csv.gz' ({CSV})" for n in range(1, 21))),
    ],
    target=3,
)

PARQUET = replace(
    PLAIN,
    name="import-parquet",
    work="2M sales from a Parquet file that DuckDB wrote",
    setup=[
        TARGET,
        f"COPY stg.sales TO ':keep/sales.csv' ({CSV})",
        Shell(f"duckdb -c \"COPY (FROM read_csv(':keep/sales.csv', {DECIMALS})) TO ':keep/sales.parquet'\""),
    ],
    ours=load("sales.parquet"),
    rivals=[
        Rival("DuckDB, COPY", Shell(f"""duckdb -c "COPY (FROM ':keep/sales.parquet') TO '/dev/stdout'" |
                                        psql -c "COPY arrived FROM STDIN ({CSV})" """)),
    ],
)

LARGE = replace(
    PLAIN,
    name="import-25m",
    work="25M sales from a CSV file",
    setup=[
        TARGET,
        f"""COPY (SELECT s.* FROM generate_series(1, 13), stg.sales AS s LIMIT :sales / 2 * 25)
            TO ':keep/sales.csv' ({CSV})""",
    ],
    rivals=[Rival("COPY", copy("sales.csv"))],
    check="SELECT count(*), sum(paid) FROM arrived",
    target=1,
)

ROWS: list[Benchmark] = [PLAIN, GZIP, PARQUET, Growth(PLAIN), LARGE, Memory(LARGE, scale=1)]
