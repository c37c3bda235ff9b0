"""load_dimension and load_fact beside the SQL that people write by hand."""

from dataclasses import replace

from bench.row import NO_NESTED_LOOP, SMALL_TARGET, Benchmark, Growth, Memory, Rival, Row, digest, without_foreign_keys

ATTRIBUTES = ["first_name", "last_name", "email", "birth_year", "country"]
COLUMNS = ", ".join(["customer_id", *ATTRIBUTES])
STAGED = ", ".join(f"s.{column}" for column in ["customer_id", *ATTRIBUTES])
MEASURES = "ticket, quantity, price, paid, sold_at"

# The rivals number their rows in other orders, and ON CONFLICT leaves gaps.
SAME_MEMBERS = digest(f"SELECT {COLUMNS} FROM dw.customer")
SAME_FACTS = digest(f"SELECT customer_sk, item_sk, store_sk, day_sk, {MEASURES} FROM dw.sales")

EMPTY_CUSTOMERS = "TRUNCATE dw.customer, dw.sales RESTART IDENTITY;"


def load_customers(source: str) -> str:
    return f"SELECT * FROM starload.load_dimension('dw.customer', '{source}')"


def max_plus_row_number(source: str) -> str:
    return f"""
        INSERT INTO dw.customer (customer_sk, {COLUMNS})
        SELECT (SELECT coalesce(max(customer_sk), 0) FROM dw.customer) + row_number() OVER (), {STAGED}
        FROM {source} AS s
        WHERE NOT EXISTS (SELECT FROM dw.customer AS c WHERE c.customer_id = s.customer_id);
        SELECT setval('dw.customer_customer_sk_seq', max(customer_sk)) FROM dw.customer"""


def dimension_rivals(source: str, planner: str = "") -> list[Rival]:
    return [
        Rival("MERGE", f"""{planner}
            MERGE INTO dw.customer AS c USING {source} AS s ON c.customer_id = s.customer_id
            WHEN NOT MATCHED THEN INSERT ({COLUMNS}) VALUES ({STAGED})"""),
        Rival("ON CONFLICT", f"""
            INSERT INTO dw.customer ({COLUMNS}) SELECT {COLUMNS} FROM {source}
            ON CONFLICT (customer_id) DO NOTHING"""),
        Rival("MAX + ROW_NUMBER", planner + max_plus_row_number(source)),
    ]


def insert_facts(source: str) -> str:
    return f"""
        INSERT INTO dw.sales (customer_sk, item_sk, store_sk, day_sk, {MEASURES})
        SELECT customer_sk, item_sk, store_sk, day_sk, {MEASURES}
        FROM {source}
        JOIN dw.customer USING (customer_id) JOIN dw.item USING (item_id)
        JOIN dw.store USING (store_id) JOIN dw.day USING (day);"""


def forget_rows(table: str, surrogate: str, kept: str) -> str:
    """Take a large table back to its first rows, without foreign key checks."""
    return f"""
        SET session_replication_role = replica;
        DELETE FROM {table} WHERE {surrogate} > {kept};
        SELECT setval(pg_get_serial_sequence('{table}', '{surrogate}'), {kept});
        VACUUM {table};"""


DIM_FIRST = Row(
    name="dim-first",
    work="1M members into an empty dimension",
    reset=[EMPTY_CUSTOMERS],
    ours=load_customers("stg.customer"),
    rivals=[
        *dimension_rivals("stg.customer", NO_NESTED_LOOP),
        Rival("drop indexes, insert, add indexes", f"""
            ALTER TABLE dw.sales DROP CONSTRAINT sales_customer_sk_fkey;
            ALTER TABLE dw.customer DROP CONSTRAINT customer_pkey, DROP CONSTRAINT customer_customer_id_key;
            INSERT INTO dw.customer (customer_sk, {COLUMNS}) SELECT row_number() OVER (), * FROM stg.customer;
            ALTER TABLE dw.customer ADD PRIMARY KEY (customer_sk), ADD UNIQUE (customer_id);
            ALTER TABLE dw.sales ADD FOREIGN KEY (customer_sk) REFERENCES dw.customer;
            SELECT setval('dw.customer_customer_sk_seq', max(customer_sk)) FROM dw.customer"""),
    ],
    check=SAME_MEMBERS,
    target=2.3,
)

DIM_DAILY = Row(
    name="dim-daily",
    work="1.1M staged, 100k of them new",
    setup=["""CREATE TABLE stg.daily (LIKE stg.customer);
              INSERT INTO stg.daily SELECT * FROM stg.make_customers(1, :customers + :customers / 10);
              VACUUM ANALYZE stg.daily"""],
    reset=[f"""{EMPTY_CUSTOMERS}
               INSERT INTO dw.customer ({COLUMNS}) SELECT * FROM stg.customer;
               VACUUM ANALYZE dw.customer"""],
    ours=load_customers("stg.daily"),
    rivals=dimension_rivals("stg.daily"),
    check=SAME_MEMBERS,
    target=2.5,
)

DIM_FROM_FACT = Row(
    name="dim-from-fact",
    work="members taken from 2M staged facts",
    setup=[f"""CREATE TABLE stg.wide_sales AS
               SELECT sales.*, {", ".join(ATTRIBUTES)}
               FROM stg.sales JOIN stg.customer USING (customer_id) ORDER BY ticket;
               VACUUM ANALYZE stg.wide_sales"""],
    reset=[EMPTY_CUSTOMERS],
    ours=load_customers("stg.wide_sales"),
    rivals=[
        Rival(f"DISTINCT + ROW_NUMBER, {plan}",
              NO_NESTED_LOOP + max_plus_row_number(f"(SELECT DISTINCT {COLUMNS} FROM stg.wide_sales {order})"))
        for plan, order in [("hashed", ""), ("sorted", "ORDER BY customer_id")]
    ],
    check=SAME_MEMBERS,
    target=2.5,
)

IS_OPEN_VERSION = "h.customer_id = s.customer_id AND h.valid_to IS NULL"
CHANGED = " OR ".join(f"h.{column} IS DISTINCT FROM s.{column}" for column in ATTRIBUTES)

HISTORY = Row(
    name="history",
    work="1M staged, 5% changed, type 2",
    setup=["""
        CREATE TABLE dw.history (
            customer_sk int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, LIKE stg.customer,
            valid_from timestamptz NOT NULL, valid_to timestamptz);
        CREATE UNIQUE INDEX ON dw.history (customer_id) WHERE valid_to IS NULL;
        CREATE TABLE stg.changed AS
        SELECT customer_id, first_name, last_name,
               CASE WHEN row_number() OVER () % 20 = 0 THEN 'new.' || email ELSE email END AS email,
               birth_year, country
        FROM stg.customer;
        VACUUM ANALYZE stg.changed"""],
    reset=[f"""TRUNCATE dw.history RESTART IDENTITY;
               INSERT INTO dw.history ({COLUMNS}, valid_from) SELECT *, '2024-01-01' FROM stg.customer;
               VACUUM ANALYZE dw.history"""],
    ours="""SELECT * FROM starload.load_dimension('dw.history', 'stg.changed', key => 'customer_id',
                                                  track => '*', as_of => '2025-01-01')""",
    rivals=[
        Rival("UPDATE + INSERT", f"""
            UPDATE dw.history AS h SET valid_to = '2025-01-01'
            FROM stg.changed AS s WHERE {IS_OPEN_VERSION} AND ({CHANGED});
            INSERT INTO dw.history ({COLUMNS}, valid_from)
            SELECT {STAGED}, '2025-01-01' FROM stg.changed AS s
            WHERE NOT EXISTS (SELECT FROM dw.history AS h WHERE {IS_OPEN_VERSION})"""),
        Rival("staged changes, UPDATE + INSERT", f"""
            CREATE TEMP TABLE changes AS
            SELECT h.customer_sk, {STAGED} FROM stg.changed AS s LEFT JOIN dw.history AS h ON {IS_OPEN_VERSION}
            WHERE h.customer_sk IS NULL OR {CHANGED};
            ANALYZE changes;
            UPDATE dw.history AS h SET valid_to = '2025-01-01' FROM changes WHERE h.customer_sk = changes.customer_sk;
            INSERT INTO dw.history ({COLUMNS}, valid_from) SELECT {COLUMNS}, '2025-01-01' FROM changes"""),
    ],
    check=digest(f"SELECT {COLUMNS}, valid_from, valid_to FROM dw.history"),
    target=2.5,
)

# A twentieth of the customers changed halfway through the sales, and nobody knew.
STALE = "s.sold_at < was.valid_from OR s.sold_at >= was.valid_to"
HOLDS = "h.customer_id = was.customer_id AND s.sold_at >= h.valid_from AND s.sold_at < h.valid_to"

REKEY = Row(
    name="rekey",
    work="2M facts, after a late change to 5% of the members",
    setup=["""
        CREATE TABLE dw.versions (
            customer_sk int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, customer_id char(16),
            valid_from timestamp, valid_to timestamp, UNIQUE (customer_id, valid_from));
        INSERT INTO dw.versions (customer_id, valid_from, valid_to)
        SELECT customer_id, '1900-01-01', 'infinity' FROM stg.customer;
        CREATE TABLE stg.keyed AS SELECT customer_sk, ticket, paid, sold_at
        FROM stg.sales JOIN dw.versions USING (customer_id);
        WITH ended AS (
            UPDATE dw.versions SET valid_to = (SELECT min(sold_at) + (max(sold_at) - min(sold_at)) / 2 FROM stg.sales)
            WHERE customer_sk % 20 = 0 RETURNING customer_id, valid_to)
        INSERT INTO dw.versions (customer_id, valid_from, valid_to) SELECT customer_id, valid_to, 'infinity' FROM ended;
        VACUUM ANALYZE dw.versions"""],
    reset=["""DROP TABLE IF EXISTS dw.late;
              CREATE TABLE dw.late AS TABLE stg.keyed;
              ALTER TABLE dw.late ADD FOREIGN KEY (customer_sk) REFERENCES dw.versions;
              VACUUM ANALYZE dw.late"""],
    ours="SELECT * FROM starload.rekey('dw.late', 'sold_at')",
    rivals=[
        Rival(name, f"""
            UPDATE dw.late AS s SET customer_sk = h.customer_sk FROM dw.versions AS was, dw.versions AS h
            WHERE was.customer_sk = s.customer_sk AND ({STALE}) AND {HOLDS} {shortcut}""")
        for name, shortcut in [("UPDATE", ""), ("UPDATE, from ended versions only", "AND was.valid_to < 'infinity'")]
    ],
    check=digest("TABLE dw.late"),
    target=1,
)

FACT = Row(
    name="fact",
    work="2M facts, 4 lookups, foreign keys on",
    data=["star", "customers"],
    reset=["TRUNCATE dw.sales RESTART IDENTITY"],
    ours="SELECT * FROM starload.load_fact('dw.sales', 'stg.sales')",
    rivals=[Rival("INSERT … SELECT", insert_facts("stg.sales"))],
    check=SAME_FACTS,
    target=15,
)

FACT_EXPERT = replace(
    FACT,
    name="fact-expert",
    rivals=[Rival("drop keys, insert, add keys", without_foreign_keys("sales", insert_facts("stg.sales")))],
    target=5,
)

# The small rows share one 10M-row dimension; half of the staged members are new.
LARGE = "10 * :customers"

SMALL_DIMENSION = Row(
    name="small-dimension",
    work="100 members against 10M",
    data=["star", "large"],
    setup=[f"""CREATE TABLE stg.few (LIKE stg.customer);
               INSERT INTO stg.few SELECT * FROM stg.make_customers({LARGE} - 49, {LARGE} + 50);
               ANALYZE stg.few"""],
    reset=[forget_rows("dw.customer", "customer_sk", LARGE)],
    ours=load_customers("stg.few"),
    rivals=dimension_rivals("stg.few"),
    check=digest(f"SELECT {COLUMNS} FROM dw.customer WHERE customer_sk > {LARGE} - 100"),
    target=SMALL_TARGET,
    small=True,
)

SMALL_FACT = Row(
    name="small-fact",
    work="100 facts against 10M, 10M members",
    data=["star", "large"],
    setup=["CREATE TABLE stg.few AS SELECT * FROM stg.sales WHERE ticket <= 100; ANALYZE stg.few"],
    reset=[forget_rows("dw.sales", "sale_sk", LARGE)],
    ours="SELECT * FROM starload.load_fact('dw.sales', 'stg.few')",
    rivals=[Rival("INSERT … SELECT", insert_facts("stg.few"))],
    check=digest(f"SELECT customer_sk, item_sk, store_sk, day_sk, {MEASURES} FROM dw.sales WHERE sale_sk > {LARGE}"),
    target=SMALL_TARGET,
    small=True,
)

ROWS: list[Benchmark] = [
    DIM_FIRST, DIM_DAILY, DIM_FROM_FACT, HISTORY, REKEY, FACT, FACT_EXPERT, SMALL_DIMENSION, SMALL_FACT,
    Growth(DIM_FIRST), Growth(DIM_DAILY), Growth(HISTORY), Memory(DIM_FIRST), Memory(HISTORY),
    Growth(FACT), Memory(FACT),
]
