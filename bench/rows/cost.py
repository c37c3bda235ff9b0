"""Cost follows the load: small calls on large tables of common designs, long chains, and many calls."""

from dataclasses import replace

from bench.row import SMALL_TARGET, Benchmark, Growth, Memory, Rival, Row, digest

HUNDRED = "generate_series(1, 100) AS n"


def small(name: str, work: str, setup: list[str], reset: str, ours: str, rival: str, check: str) -> Row:
    return Row(name=f"small-{name}", work=work, data=[], setup=[*setup, "VACUUM ANALYZE"], reset=[reset],
               ours=f"SELECT * FROM starload.{ours}", rivals=[Rival("plain SQL", rival)], check=digest(check),
               target=SMALL_TARGET, small=True)


def for_each(count: str, statement: str) -> str:
    """Run a format() string for each number. Committing keeps the locks few."""
    return f"DO $$BEGIN FOR n IN 1..{count} LOOP EXECUTE format('{statement}', n); COMMIT; END LOOP; END$$"


def upsert(name: str, work: str, days: str, staged: int, surrogate: str = "") -> Row:
    """The last day's facts, a third of them corrections, into a partition for each day."""
    return small(
        name, work,
        [f"CREATE TABLE f (day int, ticket int, v int, {surrogate} UNIQUE (day, ticket)) PARTITION BY LIST (day)",
         for_each(days, "CREATE TABLE f%1$s PARTITION OF f FOR VALUES IN (%1$s); "
                        f"INSERT INTO f%1$s SELECT %1$s, generate_series(1, {staged}), 0"),
         f"""CREATE TABLE s AS
             SELECT {days} AS day, {staged} * 2 / 3 + n AS ticket, 1 AS v FROM generate_series(1, {staged}) AS n"""],
        f"DELETE FROM f WHERE day = {days} AND ticket > {staged}; UPDATE f SET v = 0 WHERE day = {days} AND v = 1",
        "load_fact('f', 's', key => 'day, ticket', overwrite => 'v')",
        "INSERT INTO f TABLE s ON CONFLICT (day, ticket) DO UPDATE SET v = excluded.v WHERE f.v <> excluded.v",
        f"SELECT ticket, v FROM f WHERE day = {days}")


def history(name: str, work: str, members: str, versions: str, index: str, newest: str) -> list[Row]:
    """Changes to up to 100 members, and facts of theirs. `newest` is SQL for the key of the version of s.id."""
    setup = [f"""
        CREATE TABLE h (sk serial, id int, name text, valid_from timestamp, valid_to timestamp, is_current bool);
        INSERT INTO h (id, name, valid_from, valid_to, is_current)
        SELECT id, 'old', start, CASE WHEN n < {versions} THEN start + interval '1 h' END, n = {versions}
        FROM generate_series(1, {versions}) AS n, generate_series(1, {members}) AS id,
            LATERAL (SELECT timestamp '2000-01-01' + n * interval '1 h') AS t (start);
        ALTER TABLE h ADD PRIMARY KEY (sk); CREATE UNIQUE INDEX ON h {index};
        CREATE TABLE f (h_sk int REFERENCES h);
        CREATE TABLE s AS
        SELECT n AS id, 'new' AS name, timestamp '2030-01-01' AS at FROM {HUNDRED} WHERE n <= {members}"""]
    undo = """DELETE FROM h WHERE name = 'new';
              UPDATE h SET valid_to = NULL, is_current = true WHERE valid_to = '2030-01-01'; VACUUM h"""
    change = f"""UPDATE h SET valid_to = at, is_current = false FROM s WHERE sk = ({newest}) AND h.name <> s.name;
                 INSERT INTO h (id, name, valid_from, is_current) SELECT *, true FROM s"""
    changed = "SELECT id, name, valid_from, valid_to, is_current FROM h WHERE id <= 100"
    return [
        small(f"{name}-track", f"track, {work}", setup, undo,
              "load_dimension('h', 's', track => 'name', as_of => '2030-01-01')", change, changed),
        small(f"{name}-log", f"changed_at, {work}", setup, undo,
              "load_dimension('h', 's', changed_at => 'at')", change, changed),
        small(f"{name}-lookup", f"facts by event time, {work}", setup, "TRUNCATE f",
              "load_fact('f', 's', event_time => 'at')", f"INSERT INTO f SELECT ({newest}) FROM s", "TABLE f"),
    ]


def chain(name: str, work: str, setup: str, arguments: str, walk: str) -> Row:
    """A subset of table a along a chain. `walk` is a recursive query for the same rows."""
    return Row(name=f"chain-{name}", work=work, data=[], setup=[f"{setup}; ANALYZE"],
               reset=["DROP SCHEMA IF EXISTS o CASCADE; CREATE SCHEMA o"],
               ours=f"SELECT * FROM starload.copy_tables('a', 'o', {arguments})",
               rivals=[Rival("WITH RECURSIVE", f"CREATE TABLE o.a AS WITH RECURSIVE r AS ({walk}) TABLE r;"
                                               "ALTER TABLE o.a ADD PRIMARY KEY (id)")],
               check=digest("TABLE o.a"), target=1)


def only_ours(name: str, work: str, setup: list[str], reset: str, ours: str, check: str) -> Row:
    """A job for a line on growth or memory."""
    return Row(name=name, work=work, data=[], setup=setup, reset=[reset], ours=ours, rivals=[],
               check=digest(check), target=1)


DEPTH = "(:customers / 10)"
CHAIN_DOWN = chain(
    "down", "a chain of 2,000 among 100k rows, with no index on the link",
    f"""CREATE TABLE a (id int PRIMARY KEY, prev int REFERENCES a);
        INSERT INTO a SELECT n, CASE WHEN n % 2000 <> 1 THEN n - 1 END FROM generate_series(1, {DEPTH}) AS n""",
    "follow => 'descendants', filter => 'id = 1'",
    "SELECT * FROM a WHERE id = 1 UNION ALL SELECT a.* FROM r JOIN a ON a.prev = r.id")
CHAIN_UP = chain(
    "up", "a chain 100k deep",
    f"""CREATE TABLE a (id int PRIMARY KEY, prev int REFERENCES a);
        INSERT INTO a SELECT n, nullif(n - 1, 0) FROM generate_series(1, {DEPTH}) AS n""",
    f"filter => 'id = {DEPTH}'", f"SELECT * FROM a WHERE id = {DEPTH} UNION SELECT a.* FROM r JOIN a ON a.id = r.prev")
CHAIN_TWO = replace(
    CHAIN_UP, name="chain-two-tables", work="a chain that alternates between two tables", rivals=[],
    setup=[f"""CREATE TABLE a (id int PRIMARY KEY, b_id int); CREATE TABLE b (id int PRIMARY KEY, a_id int);
               INSERT INTO a SELECT n, nullif(n - 1, 0) FROM generate_series(1, {DEPTH}) AS n;
               INSERT INTO b SELECT id, id FROM a;
               ALTER TABLE a ADD FOREIGN KEY (b_id) REFERENCES b; ALTER TABLE b ADD FOREIGN KEY (a_id) REFERENCES a;
               ANALYZE"""])

MANY_PERIODS = only_ours(
    "many-periods", "3,000 periods in one transaction",
    ["CREATE TABLE p (sk serial PRIMARY KEY, q int, id int); CREATE INDEX ON p (q)",
     f"CREATE TABLE s AS SELECT n AS id FROM {HUNDRED}"],
    "TRUNCATE p RESTART IDENTITY",
    """DO $$BEGIN FOR n IN 1..1 + :customers / 333 LOOP
           PERFORM starload.refresh_period('{"p": "s"}', 'q', n);
       END LOOP; END$$""",
    "TABLE p")
MANY_TABLES = only_ours(
    "reload-tables", "reload 200 small tables",
    ["CREATE SCHEMA a; CREATE TABLE a.t0 AS SELECT generate_series(1, 10) AS id; ALTER TABLE a.t0 ADD PRIMARY KEY (id)",
     for_each("1 + :customers / 5000", "CREATE TABLE a.t%1$s (id serial PRIMARY KEY, p int REFERENCES a.t0); "
                                       "INSERT INTO a.t%1$s (p) TABLE a.t0"),
     "SELECT FROM starload.copy_tables('a.*', 'o')"],
    "SELECT", "SELECT count(*) FROM starload.copy_tables('a.*', 'o', if_exists => 'reload')", "TABLE o.t1")
LARGE_KEYS = only_ours(
    "large-keys", "500 keys of 1 MB",
    ["""CREATE TABLE d (sk serial PRIMARY KEY, doc text);
        CREATE TABLE s AS SELECT repeat(md5(n::text), 32768) AS doc FROM generate_series(1, :customers / 2000) AS n"""],
    "TRUNCATE d RESTART IDENTITY", "SELECT * FROM starload.load_dimension('d', 's', key => 'doc')",
    "SELECT md5(doc) FROM d")
ONE_MEMBER = only_ours(
    "one-member", "1M changes of one member",
    ["""CREATE TABLE h (sk serial, id int, v text, valid_from timestamp, valid_to timestamp);
        CREATE TABLE s AS SELECT 1 AS id, timestamp '2000-01-01' + n * interval '1 s' AS at, repeat('x', 200) AS v
        FROM generate_series(1, :customers) AS n"""],
    "TRUNCATE h RESTART IDENTITY", "SELECT * FROM starload.load_dimension('h', 's', key => 'id', changed_at => 'at')",
    "TABLE h")

PARTITIONS = "(2 + :customers / 334)"

ROWS: list[Benchmark] = [
    upsert("one-partition", "100 facts into one of 3,000 partitions", PARTITIONS, 100),
    upsert("one-partition-numbered", "the same with a surrogate", PARTITIONS, 100, "sk bigserial,"),
    upsert("one-day", "a day's 3,000 facts into 365 partitions", "(2 + :customers / 2750)", 3000),
    *history("partial", "1M members, partial index", ":customers", "1", "(id) WHERE is_current",
             "SELECT sk FROM h WHERE id = s.id AND is_current"),
    *history("versions", "25 members of 20,000 versions", "25", "(1 + :customers / 50)", "(id, valid_from)",
             "SELECT sk FROM h WHERE id = s.id AND valid_from <= at ORDER BY valid_from DESC LIMIT 1"),
    CHAIN_DOWN, Growth(CHAIN_UP), Memory(CHAIN_UP), Growth(CHAIN_TWO),
    Growth(MANY_PERIODS), Growth(MANY_TABLES), Memory(MANY_TABLES),
    Memory(LARGE_KEYS, scale=1), Memory(ONE_MEMBER, scale=1),
]
