"""copy_tables beside pg_dump, pgcopydb and CREATE TABLE AS."""

from dataclasses import replace

from bench.row import DATABASE, OTHER_DATABASE, Benchmark, Growth, Memory, Rival, Row, Shell, Sql, counting
from bench.shape import SHAPES, TABLES, Shape, names, stage

STAR = ["star", "customers", "sales"]
DIMENSIONS = {"customer": "customer_id", "item": "item_id", "store": "store_id", "day": "day"}
ONE_PERCENT = "ticket % 100 = 0"
FIRST_QUARTER = "day_sk <= 500"


def summary(schema: str) -> str:
    """The rows of each table in a schema, and its numbers of indexes, keys and statistics."""
    return f"""
        SELECT md5(string_agg(relname || query_to_xml(format(
                   'SELECT count(*), sum(hashtext(t::text)) FROM %s t', oid::regclass), false, true, ''),
                   '' ORDER BY relname)),
               sum((SELECT count(*) FROM pg_index WHERE indrelid = c.oid AND indisvalid)),
               sum((SELECT count(*) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND convalidated)),
               sum((SELECT count(*) FROM pg_statistic WHERE starelid = c.oid))
        FROM pg_class AS c WHERE relnamespace = '{schema}'::regnamespace AND relkind = 'r'"""


def dump_rivals(schema: str) -> list[Rival]:
    """These tools can only copy to another database. The result includes statistics."""
    analyze = f"""psql -XAtc "SELECT 'ANALYZE ' || string_agg(oid::regclass::text, ', ') FROM pg_class
        WHERE relnamespace = '{schema}'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition" \
        {OTHER_DATABASE} | psql -Xq {OTHER_DATABASE}"""
    commands = {
        "pg_dump | psql": f"""
            pg_dump -n {schema} {DATABASE} | psql -Xq -v ON_ERROR_STOP=1 {OTHER_DATABASE}
            {analyze}""",
        "pg_dump -j2, pg_restore -j2": f"""
            pg_dump -Fd -Z0 -j2 -n {schema} -f :dir/dump {DATABASE}
            pg_restore -j2 -d {OTHER_DATABASE} :dir/dump
            {analyze}""",
        "pgcopydb": f"""
            printf '[exclude-schema]\\nstg\\nstarload\\npublic\\n' > :dir/filter.ini
            pgcopydb clone --dir :dir/work --filters :dir/filter.ini --skip-extensions \
                --table-jobs 2 --index-jobs 2 \
                --source postgres:///{DATABASE} --target postgres:///{OTHER_DATABASE}""",
    }
    return [Rival(name, Shell(command), check=Sql(summary(schema), OTHER_DATABASE))
            for name, command in commands.items()]


def copy_tables(arguments: str) -> str:
    return f"SELECT * FROM starload.copy_tables({arguments})"


def star_by_hand(condition: str | None = None) -> str:
    """The whole star, or some sales and the rows they need. CREATE TABLE AS can scan in parallel, unlike INSERT."""
    statements = ["CREATE SCHEMA mart",
                  f"CREATE TABLE mart.sales AS SELECT * FROM dw.sales WHERE {condition or 'true'}",
                  "ANALYZE mart.sales", "ALTER TABLE mart.sales ADD PRIMARY KEY (sale_sk)"]
    for table, key in DIMENSIONS.items():
        needed = f"{table}_sk IN (SELECT {table}_sk FROM mart.sales)" if condition else "true"
        statements += [
            f"CREATE TABLE mart.{table} AS SELECT * FROM dw.{table} WHERE {needed}",
            f"ALTER TABLE mart.{table} ADD PRIMARY KEY ({table}_sk), ADD UNIQUE ({key})",
            f"ANALYZE mart.{table}",
            f"ALTER TABLE mart.sales ADD FOREIGN KEY ({table}_sk) REFERENCES mart.{table}",
        ]
    return ";\n".join(statements)


COPY = Row(
    name="copy",
    work="copy the star",
    data=STAR,
    reset=["DROP SCHEMA IF EXISTS mart CASCADE"],
    other_database=True,
    ours=copy_tables("'dw.sales', 'mart'"),
    rivals=[*dump_rivals("dw"), Rival("CREATE TABLE AS, then keys", star_by_hand())],
    check=summary("mart"),
    target=4,
)


def copy_of(name: str, work: str, *setup: str) -> Row:
    """A copy of the schema "shape", which the steps fill."""
    return replace(
        COPY, name=f"copy-{name}", work=work, data=[], target=1,
        setup=["CREATE SCHEMA shape", *setup, "VACUUM ANALYZE"],
        ours=copy_tables("'shape.*', 'mart'"), rivals=dump_rivals("shape")[:2])


def copy_shape(shape: Shape) -> Row:
    """Beside the dump, what one would write for a single table."""
    key = f"PRIMARY KEY ({names(shape.key)})"
    row = copy_of(shape.name, f"copy a table with {shape.about}", stage("staged", shape.columns, shape.rows),
                  shape.create("shape.t", constraints=key), "INSERT INTO shape.t TABLE staged")
    by_hand = f"""CREATE SCHEMA mart; {replace(shape, extra="").create("mart.t")} INSERT INTO mart.t TABLE shape.t;
                  ALTER TABLE mart.t ADD {key}; {shape.extra.format(table="mart.t")} ANALYZE mart.t"""
    return replace(row, rivals=[*row.rivals, Rival("INSERT, then indexes", by_hand)])


MANY_TABLES = f"""DO $$ BEGIN FOR n IN 0 .. {TABLES} - 1 LOOP
    EXECUTE format('CREATE TABLE shape.t%1$s (id int PRIMARY KEY, name text, up int REFERENCES shape.t%2$s);
        INSERT INTO shape.t%1$s SELECT g, md5(g::text), g FROM generate_series(1, 100) g', n, n / 2);
    COMMIT;
END LOOP; END $$"""

ORDERS = """
    CREATE TABLE shape.customer (id int PRIMARY KEY, email text);
    CREATE TABLE shape.sale (id int PRIMARY KEY, customer_id int, amount numeric);
    INSERT INTO shape.customer SELECT n, n || '@example.com' FROM generate_series(1, :customers / 10) AS n;
    INSERT INTO shape.sale
    SELECT n, 1 + abs(hashint4(n)::bigint) % (:customers / 10), n / 100.0 FROM generate_series(1, :sales / 4) AS n;
    ALTER TABLE shape.sale ADD FOREIGN KEY (customer_id) REFERENCES shape.customer"""
ORDER_KEYS = """
    ALTER TABLE mart.customer ADD PRIMARY KEY (id); ALTER TABLE mart.sale ADD PRIMARY KEY (id);
    ANALYZE mart.customer, mart.sale; ALTER TABLE mart.sale ADD FOREIGN KEY (customer_id) REFERENCES mart.customer"""


def option(name: str, work: str, arguments: str, customers: str, sales: str) -> Row:
    return replace(
        copy_of(name, work, ORDERS), other_database=False, ours=copy_tables(arguments),
        rivals=[Rival("CREATE TABLE AS, then keys", f"""CREATE SCHEMA mart; CREATE TABLE mart.customer AS {customers};
                                                        CREATE TABLE mart.sale AS {sales}; {ORDER_KEYS}""")])


RELOAD = replace(
    copy_of("reload", "reload two tables", ORDERS, copy_tables("'shape.*', 'mart'")), other_database=False, reset=[],
    ours=copy_tables("'shape.*', 'mart', if_exists => 'reload'"),
    rivals=[Rival("TRUNCATE, INSERT without the foreign key", """
        TRUNCATE mart.customer, mart.sale; ALTER TABLE mart.sale DROP CONSTRAINT sale_customer_id_fkey;
        INSERT INTO mart.customer TABLE shape.customer; INSERT INTO mart.sale TABLE shape.sale;
        ANALYZE mart.customer, mart.sale;
        ALTER TABLE mart.sale ADD FOREIGN KEY (customer_id) REFERENCES mart.customer""")])

DRY_RUN = counting(
    replace(copy_of("dry-run", "count what a subset would hold", ORDERS), other_database=False,
            check="SELECT to_regnamespace('mart') IS NULL"),
    "SELECT sum(rows) FROM starload.copy_tables('shape.sale', 'mart', filter => 'id % 10 = 0', dry_run => true)",
    Rival("counts", "SELECT count(*) + count(DISTINCT customer_id) FROM shape.sale WHERE id % 10 = 0"))

TREE = replace(
    copy_of("tree", "a hundredth of a tree, with its ancestors", """
        CREATE TABLE shape.node (id int PRIMARY KEY, up int, name text);
        INSERT INTO shape.node SELECT n, nullif(n / 3, 0), md5(n::text) FROM generate_series(1, :sales / 4) AS n;
        ALTER TABLE shape.node ADD FOREIGN KEY (up) REFERENCES shape.node"""),
    other_database=False,
    ours=copy_tables("'shape.node', 'mart', filter => 'id % 100 = 0'"),
    rivals=[Rival("recursive CTE, then keys", """
        CREATE SCHEMA mart;
        CREATE TABLE mart.node AS WITH RECURSIVE kept AS (
            SELECT * FROM shape.node WHERE id % 100 = 0
            UNION SELECT node.* FROM kept JOIN shape.node ON node.id = kept.up) TABLE kept;
        ALTER TABLE mart.node ADD PRIMARY KEY (id); ANALYZE mart.node;
        ALTER TABLE mart.node ADD FOREIGN KEY (up) REFERENCES mart.node""")])

SERIAL = replace(COPY, name="copy-serial", work="copy the star, one process", target=1.7,
                 ours=copy_tables("'dw.sales', 'mart', jobs => 1"), rivals=dump_rivals("dw"))
REMOTE = replace(COPY, name="copy-remote", work="copy the star from another database", target=3,
                 ours=Sql(copy_tables(f"'dw.sales', server => 'host=:host dbname={DATABASE}'"), OTHER_DATABASE),
                 rivals=dump_rivals("dw"), check=Sql(summary("dw"), OTHER_DATABASE))
NIGHTLY = replace(
    REMOTE, name="copy-nightly", work="dump the star's schema, then reload *.*", target=2, rivals=dump_rivals("dw")[1:],
    ours=Shell(f"""
        pg_dump --schema-only -n dw {DATABASE} | psql -Xq -v ON_ERROR_STOP=1 {OTHER_DATABASE}
        psql -Xq -v ON_ERROR_STOP=1 {OTHER_DATABASE} -c "SELECT sum(rows) FROM starload.copy_tables('*.*',
            exclude => 'stg.*', if_exists => 'reload', server => 'host=:host dbname={DATABASE}')" """))
SUBSET = replace(COPY, name="subset", work="1% of sales with the rows they need", target=1, other_database=False,
                 ours=copy_tables(f"'dw.sales', 'mart', filter => '{ONE_PERCENT}'"),
                 rivals=[Rival("semi-joins", star_by_hand(ONE_PERCENT))], brief=True)

ROWS: list[Benchmark] = [
    SERIAL, COPY, REMOTE, NIGHTLY, SUBSET,
    replace(SUBSET, name="subset-quarter", work="a quarter of sales with the rows they need", brief=False,
            ours=copy_tables(f"'dw.sales', 'mart', filter => '{FIRST_QUARTER}'"),
            rivals=[Rival("semi-joins", star_by_hand(FIRST_QUARTER))]),
    *(copy_shape(shape) for shape in SHAPES if shape.name != "trigger"),
    copy_of("tables", "copy many tables of 100 rows", MANY_TABLES),
    option("children", "a tenth of the customers with their sales",
           "'shape.customer', 'mart', follow => 'children', filter => 'id % 10 = 0'",
           "SELECT * FROM shape.customer WHERE id % 10 = 0",
           "SELECT * FROM shape.sale WHERE customer_id IN (SELECT id FROM mart.customer)"),
    option("mask", "copy two tables, with a mask",
           """'shape.*', 'mart', mask => '{"shape.customer": {"email": "md5(email)"}}'""",
           "SELECT id, md5(email) AS email FROM shape.customer", "TABLE shape.sale"),
    TREE, RELOAD, DRY_RUN,
    Growth(COPY), Growth(SUBSET), Memory(COPY),
]
