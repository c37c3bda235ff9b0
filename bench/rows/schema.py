"""load_order and ddl on a large graph of tables."""

from bench.row import DATABASE, Benchmark, Growth, Rival, Row, Shell, digest

# UNION, unlike UNION ALL, keeps the number of rows from following the number of paths.
LEVELS_BY_RECURSION = """
    WITH RECURSIVE edge AS MATERIALIZED (
        SELECT DISTINCT conrelid AS child, confrelid AS parent FROM pg_constraint
        WHERE contype = 'f' AND conrelid <> confrelid
    ), reached (oid, level) AS (
        SELECT oid, 0 FROM pg_class
        WHERE relnamespace = 'graph'::regnamespace AND relkind = 'r'
          AND oid NOT IN (SELECT child FROM edge)
        UNION
        SELECT child, level + 1 FROM reached JOIN edge ON parent = oid
    )
    SELECT oid::regclass::text, max(level) FROM reached GROUP BY oid ORDER BY 2, 1"""

ORDER = Row(
    name="order",
    work="order 5,000 tables with 15,000 foreign keys",
    data=["graph"],
    setup=["CREATE UNLOGGED TABLE levels (table_name text, level int)"],
    reset=["TRUNCATE levels"],
    ours="INSERT INTO levels SELECT table_name, level FROM starload.load_order('graph.*')",
    rivals=[Rival("recursive CTE", f"INSERT INTO levels {LEVELS_BY_RECURSION}")],
    check=digest("TABLE levels"),
    target=20,
    brief=True,
)

DDL = Row(
    name="ddl",
    work="the DDL of 5,000 tables",
    data=["graph"],
    ours=Shell(f"""psql -XAt -d {DATABASE} -o :dir/graph.sql \\
                   -c "SELECT statement || ';' FROM starload.ddl('graph.*')" """),
    rivals=[Rival("pg_dump --schema-only", Shell(f"pg_dump --schema-only -n graph -f :dir/graph.sql {DATABASE}"))],
    # The two lay their statements out differently, so compare what they name.
    check=Shell(r"grep -oE 'CREATE TABLE \S+|ADD CONSTRAINT \S+|REFERENCES [a-z0-9.]+' :dir/graph.sql | sort | cksum"),
    target=3,
    brief=True,
)

DIAGRAM = Row(
    name="diagram",
    work="a diagram of the same tables",
    data=["graph"],
    setup=["CREATE UNLOGGED TABLE drawing (dot text)"],
    reset=["TRUNCATE drawing"],
    ours="INSERT INTO drawing SELECT starload.diagram('graph.*', format => 'dot')",
    rivals=[Rival("string_agg over pg_constraint", """
        INSERT INTO drawing
        SELECT string_agg(edge, ' ' ORDER BY edge) FROM (
            SELECT DISTINCT format('"%s" -> "%s";', conrelid::regclass, confrelid::regclass) AS edge
            FROM pg_constraint WHERE contype = 'f' AND connamespace = 'graph'::regnamespace) AS edges""")],
    check=digest(r"""SELECT regexp_matches(dot, '\S+ -> \S+', 'g') FROM drawing"""),
    target=1,
)

ROWS: list[Benchmark] = [ORDER, DDL, DIAGRAM, Growth(ORDER), Growth(DDL)]
