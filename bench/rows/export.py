"""export beside COPY and DuckDB."""

from dataclasses import replace

from bench.row import SMALL_TARGET, Benchmark, Growth, Memory, Rival, Row, Shell

SALES = ["star", "customers", "sales"]
CSV = "FORMAT csv, HEADER"
TWENTY_FILES = ", max_rows => :sales / 20"

# The distinct lines of all files, which hold a repeated header once.
LINES = Shell("cd :dir && zstd -dcfq $(ls | grep -vE 'manifest|sha256') | LC_ALL=C sort -u | cksum")


def export(source: str, options: str, name: str = "out.csv") -> str:
    return f"SELECT sum(rows) FROM starload.export($${source}$$, ':dir/{name}'{options}, if_exists => 'replace')"


def copy(query: str, options: str = CSV) -> Rival:
    return Rival("COPY", f"COPY {query} TO ':dir/out.csv' ({options})")


def copy_through(program: str) -> Rival:
    return Rival(f"COPY, {program}", f"COPY dw.sales TO PROGRAM '{program} > :dir/out' ({CSV})")


SERIAL = Row(
    name="export-serial",
    work="2M facts to 20 CSV files, one process",
    data=SALES,
    ours=export("dw.sales", TWENTY_FILES + ", jobs => 1"),
    rivals=[copy("dw.sales")],
    check=LINES,
    target=3,
    brief=True,
)

DUCKDB = "duckdb :keep/sales.db"
TYPES = "types = {price: 'DECIMAL(7,2)', paid: 'DECIMAL(9,2)'}"
READ_BY_DUCKDB = f"duckdb -csv -c \"SELECT count(*), sum(hash(s)) FROM read_csv(':dir/out*.csv', {TYPES}) AS s\""
PARALLEL = replace(
    SERIAL,
    name="export",
    work="2M facts to 20 CSV files",
    setup=[
        f"COPY dw.sales TO ':keep/sales.csv' ({CSV})",
        Shell(f"{DUCKDB} \"CREATE TABLE sales AS FROM read_csv(':keep/sales.csv', {TYPES})\""),
    ],
    ours=export("dw.sales", TWENTY_FILES),
    rivals=[
        copy("dw.sales"),
        Rival("DuckDB", Shell(f"{DUCKDB} \"COPY sales TO ':dir/out.csv' (HEADER)\""), target=3),
    ],
    check=Shell(f"{LINES.command} && {READ_BY_DUCKDB}"),
    target=6,
)

DOWNLOAD = replace(
    SERIAL,
    name="download",
    work="2M facts to 20 CSV files on the client",
    ours=Shell("""psql -c "CALL starload.download('dw.sales', 'out.csv', max_rows => :sales / 20)" | tar x -C :dir"""),
    rivals=[
        Rival("\\copy, split",
              Shell(f'psql -c "\\copy dw.sales TO STDOUT ({CSV})" | split -l $((:sales / 20)) - :dir/out')),
    ],
)

READ_PARQUET = "duckdb -csv -c \"SELECT count(*), sum(hash(s)) FROM ':dir/out*.parquet' AS s\""
PARQUET = replace(
    PARALLEL,
    name="export-parquet",
    work="2M facts to 20 Parquet files, zstd",
    setup=[*PARALLEL.setup, Shell(f"{DUCKDB} \"COPY sales TO ':keep/sales.parquet' (COMPRESSION zstd)\"")],
    ours=export("dw.sales", TWENTY_FILES, "out.parquet"),
    rivals=[Rival("DuckDB", Shell(f"{DUCKDB} \"COPY sales TO ':dir/out.parquet' (COMPRESSION zstd)\""))],
    # The files may be at most a tenth larger than DuckDB's.
    check=Shell(f"(($(cat :dir/out*.parquet | wc -c) * 10 <= $(wc -c < :keep/sales.parquet) * 11)) && {READ_PARQUET}"),
    target=1.5,
)


def shape(name: str, work: str, ours: str, rival: Rival, *setup: str) -> Row:
    """A case that must be at least as fast as plain COPY."""
    return replace(SERIAL, name=f"export-{name}", work=work, ours=ours, rivals=[rival], setup=setup, target=1,
                   brief=False)


def query(name: str, work: str, sql: str, *setup: str) -> Row:
    return shape(name, work, export(sql, ""), copy(f"({sql})"), *setup)


def typed(values: str) -> str:
    return f"CREATE TABLE t (a, b, c) AS SELECT {values} FROM generate_series(1, :sales / 4) AS n"


WIDE = ", ".join(f"quantity + {n} AS c{n}" for n in range(100))
PARTITIONS = [
    f"CREATE TABLE part{n} PARTITION OF part FOR VALUES WITH (MODULUS 200, REMAINDER {n})" for n in range(200)
]

LARGE = Row(
    name="export-25m",
    work="25M facts to 25 files",
    data=SALES,
    setup=["""CREATE TABLE large AS SELECT s.* FROM generate_series(1, 13), dw.sales AS s LIMIT :sales / 2 * 25;
              VACUUM ANALYZE large"""],
    ours=export("large", ", max_rows => :sales / 2"),
    rivals=[copy("large")],
    check=Shell("tail -qn +2 :dir/out*.csv | wc -lc"),
    target=1,
)

THOUSAND = ", ".join(f"(n::int8 * {7919 + n * 104729} % 1000003)::int AS c{n}" for n in range(1000))
PARQUET_WIDE = replace(
    PARQUET,
    name="export-parquet-wide",
    work="1,000 columns to Parquet",
    data=[],
    setup=[f"CREATE TABLE w AS SELECT {THOUSAND} FROM generate_series(1, :sales / 40) AS n"],
    ours=export("w", "", "out.parquet"),
    rivals=[],
    check=Shell(READ_PARQUET),
)

ROWS: list[Benchmark] = [
    SERIAL,
    PARALLEL,
    PARQUET,
    DOWNLOAD,
    shape("gzip", "2M facts, gzip", export("dw.sales", "", "out.gz"), copy_through("gzip -1")),
    shape("zstd", "2M facts, zstd", export("dw.sales", "", "out.zst"), copy_through("zstd -1")),
    shape("dealt", "2M facts dealt to 20 files", export("dw.sales", ", files => 20"), copy("dw.sales")),
    shape("text", "2M facts as text", export("dw.sales", ", format => 'text'"), copy("dw.sales", "HEADER")),
    shape(
        "jsonl",
        "2M facts as JSON lines",
        export("dw.sales", ", format => 'jsonl'"),
        copy("(SELECT to_json(s) FROM dw.sales AS s)", "FORMAT text"),
    ),
    replace(
        shape("excel", "2M facts for Excel", export("dw.sales", ", format => 'excel'"), copy("dw.sales")),
        check=Shell("cd :dir && cat $(ls | grep -v manifest) | tr -cd '[:print:]\\n' | LC_ALL=C sort -u | cksum"),
    ),
    query("join", "2M facts joined to items", "SELECT s.*, i.name FROM dw.sales s JOIN dw.item i USING (item_sk)"),
    query(
        "selective",
        "a join that keeps few rows",
        "SELECT s.*, i.name FROM dw.sales s JOIN dw.item i USING (item_sk) WHERE ticket % 1000 = 0",
    ),
    query("sorted", "2M facts, sorted", "SELECT * FROM dw.sales ORDER BY paid, sale_sk"),
    query("view", "a filtering view", "TABLE v", "CREATE VIEW v AS SELECT * FROM dw.sales WHERE quantity > 10"),
    query("wide", "100 columns", "TABLE w", f"CREATE TABLE w AS SELECT {WIDE} FROM dw.sales LIMIT :sales / 10"),
    query(
        "toast",
        "TOASTed text",
        "TABLE doc",
        "CREATE TABLE doc AS SELECT n, repeat(md5(n::text), 9000) FROM generate_series(1, :sales / 2000) n",
    ),
    query(
        "partitions",
        "200 partitions",
        "TABLE part",
        "CREATE TABLE part (LIKE dw.sales) PARTITION BY HASH (sale_sk)",
        *PARTITIONS,
        "INSERT INTO part TABLE dw.sales",
    ),
    query("floats", "floating-point numbers", "TABLE t", typed("n / 7.0::float8, sqrt(n), (n * 0.01)::real")),
    query("times", "times with zones, and intervals", "TABLE t",
          typed("now() + n * interval '1 min', n * interval '1 s', current_date + n % 999")),
    query("documents", "uuid, jsonb, arrays and bytea", "TABLE t",
          typed("gen_random_uuid(), jsonb_build_object('n', n, 'tag', 'x'), ARRAY[n, n], sha256(n::text::bytea)")),
    shape("sha256", "2M facts with SHA-256", export("dw.sales", ", checksum => 'sha256'"),
          Rival("COPY, sha256sum", f"COPY dw.sales TO PROGRAM 'tee :dir/out | sha256sum > :dir/manifest' ({CSV})")),
    shape("bytes", "2M facts in files of 10 MB", export("dw.sales", ", max_bytes => 10000000"), copy("dw.sales")),
    shape("tables", "each table of the star", export("dw.*", "", "*.csv"), Rival("COPY for each", ";".join(
        f"COPY dw.{table} TO ':dir/{table}.csv' ({CSV})" for table in ("customer", "day", "item", "sales", "store")))),
    shape("server", "2M facts from another server", export("dw.sales", ", server => 'host=:host dbname=bench'"),
          Rival("\\copy", Shell(f'psql -c "\\copy dw.sales TO :dir/out.csv ({CSV})"'))),
    replace(
        shape(
            "small",
            "100 rows",
            export("TABLE dw.sales LIMIT 100", ""),
            copy("(TABLE dw.sales LIMIT 100)"),
        ),
        small=True,
        target=SMALL_TARGET,
    ),
    Growth(SERIAL),
    Growth(PARALLEL),
    LARGE,
    Memory(LARGE, scale=1),
    Memory(PARQUET_WIDE, scale=1),
]
