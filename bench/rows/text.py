"""Loads of a file that is staged as text, none of which may lose to plain SQL."""

from bench.row import Benchmark, Rival, Row, digest

PLAIN = {
    "id": "'C' || n % 1000",
    "ticket": "n",
    "paid": "round(n * 1.01, 2)",
    "day": "date '2009-01-01' + n % 700",
    "at": "timestamp '2009-01-01' + n * interval '1 s'",
    "ok": "n % 2 = 0",
}
CASTS = {"ticket": "ticket::bigint", "paid": "paid::numeric", "day": "day::date",
         "at": "at::timestamp", "ok": "ok::bool"}
LOOKUPS = """lookups => '{"dim_sk": {"dimension": "dim"}}'"""


def insert(casts: dict[str, str], key: str = "staged.id", rest: str = "") -> str:
    return f"""INSERT INTO fact SELECT sk, {", ".join({**CASTS, **casts}.values())}
               FROM staged JOIN dim ON dim.id = {key} {rest};"""


def text(name: str, work: str, spelling: dict[str, str], options: str, rival: str) -> Row:
    columns = ", ".join(f"({value})::text AS {column}" for column, value in {**PLAIN, **spelling}.items())
    return Row(
        name=f"text-{name}",
        work=f"facts staged as text, {work}",
        data=[],
        setup=[f"""CREATE TABLE staged AS SELECT {columns} FROM generate_series(1, :customers / 5) AS n;
                   CREATE TABLE dim (sk serial PRIMARY KEY, id text UNIQUE);
                   INSERT INTO dim (id) SELECT 'C' || generate_series(0, 999);
                   CREATE TABLE fact (dim_sk int, ticket bigint, paid numeric(12, 2), day date, at timestamp, ok bool);
                   CREATE TABLE rejects (LIKE staged, reason text);
                   VACUUM ANALYZE staged, dim"""],
        reset=["TRUNCATE fact, rejects"],
        ours=f"SELECT * FROM starload.load_fact('fact', 'staged', {LOOKUPS}{options})",
        rivals=[Rival("INSERT … SELECT", rival)],
        check=digest("TABLE fact"),
        target=1,
    )


def parse(options: str) -> str:
    return f", parse => '{{{options}}}'"


IS_NUMBER = "ticket ~ '^[0-9]+$'"
SET_ASIDE = f"INSERT INTO rejects SELECT *, 'bad' FROM staged WHERE NOT {IS_NUMBER}"

ROWS: list[Benchmark] = [
    text("plain", "in ISO form", {}, "", insert({})),
    text("offset", "with offsets", {"at": f"{PLAIN['at']} || '+02'"}, "", insert({"at": "at::timestamptz"})),
    text("date-order", "with the day first", {"day": f"to_char({PLAIN['day']}, 'DD/MM/YYYY')"},
         parse('"date_order": "dmy"'), "SET datestyle = 'ISO, DMY';" + insert({})),
    text("separators", "with a decimal comma",
         {"paid": f"translate(to_char({PLAIN['paid']}, 'FM999,999,990.00'), ',.', '.,')"},
         parse('"decimal": ",", "thousands": "."'), insert({"paid": "translate(paid, ',.', '.')::numeric"})),
    text("null", "with a spelling of null", {"paid": "CASE WHEN n % 10 = 0 THEN 'n/a' ELSE n::text END"},
         parse('"null": ["n/a"]'), insert({"paid": "nullif(paid, 'n/a')::numeric"})),
    text("trim", "with padded keys", {"id": f"{PLAIN['id']} || ' '"}, parse('"trim": true'),
         insert({}, key="trim(staged.id)")),
    text("rejects", "one in a hundred bad", {"ticket": "CASE WHEN n % 100 = 0 THEN 'x' ELSE n::text END"},
         ", rejects => 'rejects', max_rejects => 1000000000",
         insert({}, rest=f"WHERE {IS_NUMBER}") + SET_ASIDE),
]
