"""load_star from tables, and calendar, beside plain SQL."""

from dataclasses import replace

from bench.row import NO_NESTED_LOOP, Benchmark, Rival, Row, digest

STAR = """
    CREATE SCHEMA dw; CREATE SCHEMA stg;
    CREATE TABLE dw.customer (customer_sk serial PRIMARY KEY, email text NOT NULL UNIQUE, city text);
    CREATE TABLE dw.item (item_sk serial PRIMARY KEY, item_no int NOT NULL UNIQUE, title text);
    CREATE TABLE dw.sale (ticket int PRIMARY KEY, customer_sk int REFERENCES dw.customer,
                          item_sk int REFERENCES dw.item, paid numeric);
    CREATE TABLE extract AS
    SELECT n AS ticket, 'User.' || who || '@example.com' AS email, 'City ' || who % 90 AS city,
           what AS item_no, 'Item ' || what AS title, n % 997 * 1.25 AS paid
    FROM generate_series(1, :sales / 4) AS n,
         LATERAL (SELECT abs(hashint4(n) % (:sales / 40)) AS who, n % (:sales / 200) AS what) AS picked;
    CREATE TABLE stg.customer AS SELECT DISTINCT email, city FROM extract;
    CREATE TABLE stg.item AS SELECT DISTINCT item_no, title FROM extract;
    CREATE TABLE stg.sale AS SELECT ticket, email, item_no, paid FROM extract;
    VACUUM ANALYZE extract, stg.customer, stg.item, stg.sale"""


def upserts(customers: str, items: str, sales: str) -> list[Rival]:
    """With the foreign keys in place, and with them added afterwards."""
    work = f"""{NO_NESTED_LOOP}
        INSERT INTO dw.customer AS t (email, city) {customers}
        ON CONFLICT (email) DO UPDATE SET city = excluded.city WHERE t.city IS DISTINCT FROM excluded.city;
        INSERT INTO dw.item AS t (item_no, title) {items}
        ON CONFLICT (item_no) DO UPDATE SET title = excluded.title WHERE t.title IS DISTINCT FROM excluded.title;
        INSERT INTO dw.sale AS t
        SELECT ticket, customer_sk, item_sk, paid FROM {sales}
        JOIN dw.customer USING (email) JOIN dw.item USING (item_no)
        ON CONFLICT (ticket) DO UPDATE
        SET (customer_sk, item_sk, paid) = (excluded.customer_sk, excluded.item_sk, excluded.paid)
        WHERE t IS DISTINCT FROM excluded"""
    return [Rival("ON CONFLICT", work), Rival("drop keys, ON CONFLICT, add keys", f"""
        ALTER TABLE dw.sale DROP CONSTRAINT sale_customer_sk_fkey, DROP CONSTRAINT sale_item_sk_fkey; {work};
        ALTER TABLE dw.sale ADD FOREIGN KEY (customer_sk) REFERENCES dw.customer,
                            ADD FOREIGN KEY (item_sk) REFERENCES dw.item""")]


STAGING = Row(
    name="star-staging",
    work="a star from a staging schema",
    data=[],
    setup=[STAR],
    reset=["TRUNCATE dw.customer, dw.item, dw.sale RESTART IDENTITY"],
    ours="SELECT * FROM starload.load_star('dw.sale', 'stg.*')",
    rivals=upserts("TABLE stg.customer", "TABLE stg.item", "stg.sale"),
    check=digest("""SELECT ticket, email, city, item_no, title, paid
                    FROM dw.sale JOIN dw.customer USING (customer_sk) JOIN dw.item USING (item_sk)"""),
    target=1,
)

WIDE = replace(
    STAGING,
    name="star-wide",
    work="a star from one wide table",
    ours="SELECT * FROM starload.load_star('dw.sale', 'extract')",
    rivals=upserts("SELECT DISTINCT email, city FROM extract", "SELECT DISTINCT item_no, title FROM extract",
                   "extract"),
)

RERUN = replace(STAGING, name="star-rerun", work="a star that is loaded already",
                setup=[STAR, STAGING.ours, "VACUUM ANALYZE"], reset=[])

DAYS = "date '2000-01-01', date '2000-01-01' + :sales / 50"
CALENDAR = Row(
    name="calendar",
    work="the days of a date dimension",
    data=[],
    setup=["CREATE TABLE days AS SELECT * FROM starload.calendar(current_date, current_date)"],
    reset=["TRUNCATE days"],
    ours=f"INSERT INTO days SELECT * FROM starload.calendar({DAYS})",
    rivals=[Rival("generate_series", """
        INSERT INTO days
        SELECT to_char(d, 'YYYYMMDD')::int, d, date_part('year', d), date_part('quarter', d), date_part('month', d),
               to_char(d, 'FMMonth'), date_part('week', d), date_part('isodow', d), to_char(d, 'FMDay'),
               date_part('isodow', d) > 5, date_part('year', d), date_part('quarter', d)
        FROM generate_series(timestamp '2000-01-01', date '2000-01-01' + :sales / 50, '1 day') AS d""")],
    check=digest("TABLE days"),
    target=1,
)

ROWS: list[Benchmark] = [STAGING, WIDE, RERUN, CALENDAR]
