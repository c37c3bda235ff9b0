"""columns, stamp, partitions and server beside the plain SQL for each."""

from dataclasses import replace

from bench.row import Benchmark, Rival, Row, digest

STAGED = """
    CREATE TABLE till AS
    SELECT n AS "Ticket", date '2020-01-01' + abs(hashint4(n) % 730) AS day,
           n % 997 * 1.25 AS "Net Amount", n % 5 AS batch
    FROM generate_series(1, :sales / 4) AS n;
    VACUUM ANALYZE till"""
MAPPED = """columns => '{"amount": "Net Amount"}'"""
INSERT = """INSERT INTO fact (ticket, day, amount) SELECT "Ticket", day, "Net Amount" FROM"""


def create(more: str = "", partitioning: str = "") -> str:
    return f"DROP TABLE IF EXISTS fact; CREATE TABLE fact (ticket int, day date, amount numeric{more}) {partitioning};"


def load(options: str = "") -> str:
    return f"SELECT * FROM starload.load_fact('fact', 'till', {MAPPED}{options})"


COLUMNS = Row(
    name="option-columns",
    work="facts with a mapped column",
    data=[],
    setup=[STAGED],
    reset=[create()],
    ours=load(),
    rivals=[Rival("INSERT … SELECT", f"{INSERT} till")],
    check=digest("SELECT ticket, day, amount FROM fact"),
    target=1,
)

AUDIT = ", batch_id int, updated_at timestamptz"
STAMP = replace(
    COLUMNS,
    name="option-stamp",
    work="facts with a staged and a constant stamp",
    reset=[create(AUDIT)],
    ours=load(""", stamp => '{"batch_id": "batch", "updated_at": "now()"}'"""),
    rivals=[Rival("INSERT … SELECT", "INSERT INTO fact SELECT *, now() FROM till")],
    check=digest("SELECT ticket, day, amount, batch_id, updated_at IS NULL FROM fact"),
)

COMPUTED_STAMP = replace(
    STAMP,
    name="option-stamp-computed",
    work="facts with a stamp that is computed for each",
    ours=load(""", stamp => '{"batch_id": "batch + 1", "updated_at": "now()"}'"""),
    rivals=[Rival("INSERT … SELECT",
                  """INSERT INTO fact SELECT "Ticket", day, "Net Amount", batch + 1, now() FROM till""")],
)

PARTITIONS = replace(
    COLUMNS,
    name="option-partitions",
    work="facts into 24 new partitions",
    reset=[create(partitioning="PARTITION BY RANGE (day)")],
    ours=load(", partitions => 'month'"),
    rivals=[Rival("CREATE TABLE in a loop, INSERT", f"""
        DO $$
        DECLARE first_day date;
        BEGIN
            FOR first_day IN
                SELECT DISTINCT date_trunc('month', day::timestamp) FROM (SELECT DISTINCT day FROM till) AS days
            LOOP
                EXECUTE format('CREATE TABLE %I PARTITION OF fact FOR VALUES FROM (%L) TO (%L)',
                               'fact_' || to_char(first_day, 'YYYYMM'), first_day, first_day + interval '1 month');
            END LOOP;
        END $$;
        {INSERT} till""")],
    check=digest("SELECT tableoid::regclass::text, * FROM fact"),
)

SERVER = replace(
    COLUMNS,
    name="option-server",
    work="facts from another server",
    setup=[STAGED, """
        CREATE EXTENSION IF NOT EXISTS postgres_fdw;
        CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host ':host', dbname 'bench', fetch_size '10000');
        CREATE USER MAPPING FOR CURRENT_USER SERVER far;
        CREATE FOREIGN TABLE far_till ("Ticket" int, day date, "Net Amount" numeric)
        SERVER far OPTIONS (table_name 'till')"""],
    ours=load(", server => 'far'"),
    rivals=[Rival("postgres_fdw", f"{INSERT} far_till")],
)

ROWS: list[Benchmark] = [COLUMNS, STAMP, COMPUTED_STAMP, PARTITIONS, SERVER]
