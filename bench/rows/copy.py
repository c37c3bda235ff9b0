"""copy_tables beside pg_dump, pgcopydb and hand-written semi-joins."""

from dataclasses import replace

from bench.row import DATABASE, OTHER_DATABASE, Benchmark, Growth, Memory, Rival, Row, Shell, Sql

STAR = ["star", "customers", "sales"]
DIMENSIONS = {"customer": "customer_id", "item": "item_id", "store": "store_id", "day": "day"}
ONE_PERCENT = "ticket % 100 = 0"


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


def semi_joins() -> str:
    """CREATE TABLE AS can scan in parallel, which INSERT cannot."""
    statements = ["CREATE SCHEMA mart", f"CREATE TABLE mart.sales AS SELECT * FROM dw.sales WHERE {ONE_PERCENT}",
                  "ANALYZE mart.sales", "ALTER TABLE mart.sales ADD PRIMARY KEY (sale_sk)"]
    for table, key in DIMENSIONS.items():
        statements += [
            f"""CREATE TABLE mart.{table} AS SELECT * FROM dw.{table}
                WHERE {table}_sk IN (SELECT {table}_sk FROM mart.sales)""",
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
    rivals=dump_rivals("dw"),
    check=summary("mart"),
    target=3,
)


def shape(name: str, work: str, tables: str) -> Row:
    """A copy of the schema that some PL/pgSQL statements fill."""
    return replace(
        COPY, name=name, work=work, data=[], target=1,
        setup=[f"CREATE SCHEMA shape; DO $$ BEGIN {tables} END $$; VACUUM ANALYZE"],
        ours=copy_tables("'shape.*', 'mart'"), rivals=dump_rivals("shape"))


ROWS: list[Benchmark] = [
    replace(COPY, name="copy-serial", work="copy the star, one process", target=1.7,
            ours=copy_tables("'dw.sales', 'mart', jobs => 1")),
    COPY,
    replace(COPY, name="copy-remote", work="copy the star from another database", target=2,
            ours=Sql(copy_tables(f"'dw.sales', server => 'host=:host dbname={DATABASE}'"), OTHER_DATABASE),
            check=Sql(summary("dw"), OTHER_DATABASE)),
    replace(COPY, name="subset", work="1% of sales with the rows they need", target=2, other_database=False,
            ours=copy_tables(f"'dw.sales', 'mart', filter => '{ONE_PERCENT}'"),
            rivals=[Rival("semi-joins", semi_joins())]),
    shape("copy-small-tables", "copy 300 tables of 100 rows", """
        FOR n IN 0 .. 299 LOOP
            EXECUTE format('CREATE TABLE shape.t%1$s (id int PRIMARY KEY, name text, up int REFERENCES shape.t%2$s);
                INSERT INTO shape.t%1$s SELECT g, md5(g::text), g FROM generate_series(1, 100) g', n, n / 2);
        END LOOP;"""),
    shape("copy-partitions", "copy a table of 200 partitions", """
        CREATE TABLE shape.t (id int, part int, name text, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
        FOR n IN 0 .. 199 LOOP
            EXECUTE format('CREATE TABLE shape.t%1$s PARTITION OF shape.t FOR VALUES IN (%1$s)', n);
        END LOOP;
        INSERT INTO shape.t SELECT g, g % 200, md5(g::text) FROM generate_series(1, :sales) g;"""),
    shape("copy-toast", "copy values of 16 kB", """
        CREATE TABLE shape.t (id int PRIMARY KEY, body text);
        INSERT INTO shape.t SELECT g, (SELECT string_agg(md5((g + h)::text), '') FROM generate_series(1, 500) h)
        FROM generate_series(1, :sales / 200) g;"""),
    Growth(COPY),
    Memory(COPY, scale=10),
]
