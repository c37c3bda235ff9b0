"""load_star from files, beside COPY to staging tables and the best SQL from there."""

from bench.row import NO_NESTED_LOOP, Benchmark, Rival, Row, digest, without_foreign_keys
from bench.rows.keys import ATTRIBUTES, COLUMNS, EMPTY_CUSTOMERS, MEASURES, SAME_MEMBERS, STAGED, insert_facts

FACT_COLUMNS = ["customer_sk", "item_sk", "store_sk", "day_sk", *MEASURES.split(", ")]
SAME_STAR = SAME_MEMBERS + digest(
    f"SELECT customer_id, item_sk, store_sk, day_sk, {MEASURES} FROM dw.sales JOIN dw.customer USING (customer_sk)")
LOAD_STAR = "SELECT * FROM starload.load_star('dw.sales', ':keep/')"

STAGING = """CREATE UNLOGGED TABLE new_customer (LIKE stg.customer); CREATE UNLOGGED TABLE new_sales (LIKE stg.sales)"""
EMPTY_STAGING = "TRUNCATE new_customer, new_sales;"
STAGE = """COPY new_customer FROM ':keep/customer.csv' (FORMAT csv, HEADER);
           COPY new_sales FROM ':keep/sales.csv' (FORMAT csv, HEADER);
           ANALYZE new_customer, new_sales;"""


def files(customers: str, sales: str) -> str:
    return f"""COPY ({customers}) TO ':keep/customer.csv' (FORMAT csv, HEADER);
               COPY ({sales}) TO ':keep/sales.csv' (FORMAT csv, HEADER)"""


def update_if_changed(columns: list[str]) -> str:
    old, new = (", ".join(f"{alias}.{column}" for column in columns) for alias in "ts")
    return f"WHEN MATCHED AND ({old}) IS DISTINCT FROM ({new}) THEN UPDATE SET ({', '.join(columns)}) = ({new})"


FILES = Row(
    name="star-files",
    work="two CSV files into an empty star",
    setup=[STAGING, files("TABLE stg.customer", "TABLE stg.sales")],
    reset=[EMPTY_CUSTOMERS + EMPTY_STAGING],
    ours=LOAD_STAR,
    rivals=[Rival("COPY, drop keys, insert, add keys", NO_NESTED_LOOP + STAGE + without_foreign_keys("sales", f"""
        ALTER TABLE dw.sales DROP CONSTRAINT sales_pkey;
        ALTER TABLE dw.customer DROP CONSTRAINT customer_pkey, DROP CONSTRAINT customer_customer_id_key;
        INSERT INTO dw.customer (customer_sk, {COLUMNS}) SELECT row_number() OVER (), * FROM new_customer;
        SELECT setval('dw.customer_customer_sk_seq', max(customer_sk)) FROM dw.customer;
        {insert_facts("new_sales")}
        ALTER TABLE dw.customer ADD PRIMARY KEY (customer_sk), ADD UNIQUE (customer_id);
        ALTER TABLE dw.sales ADD PRIMARY KEY (sale_sk)"""))],
    check=SAME_STAR,
    target=4.5,
)

DAILY = Row(
    name="star-daily",
    work="a star's next night: 10% new facts, and some changes",
    data=["star", "customers", "sales"],
    setup=[
        STAGING,
        "CREATE TABLE old_customer AS TABLE dw.customer; CREATE TABLE old_sales AS TABLE dw.sales",
        files("""SELECT customer_id, first_name, last_name, email, birth_year,
                        CASE WHEN birth_year % 20 = 0 THEN 'Moved' ELSE country END AS country FROM stg.customer""",
              """SELECT customer_id, item_id, store_id, day, ticket, quantity, price, paid + 1 AS paid, sold_at
                 FROM stg.sales WHERE ticket % 100 = 0
                 UNION ALL
                 SELECT customer_id, item_id, store_id, day, ticket + :sales, quantity, price, paid, sold_at
                 FROM stg.sales WHERE ticket > :sales - :sales / 10"""),
        "ALTER TABLE dw.sales ADD UNIQUE (ticket)"],
    reset=[f"""{EMPTY_CUSTOMERS} {EMPTY_STAGING}
               SET session_replication_role = replica;
               INSERT INTO dw.customer TABLE old_customer; INSERT INTO dw.sales TABLE old_sales;
               SELECT setval('dw.customer_customer_sk_seq', :customers), setval('dw.sales_sale_sk_seq', :sales);
               VACUUM ANALYZE dw.customer, dw.sales"""],
    ours=LOAD_STAR,
    rivals=[Rival("COPY + MERGE", f"""{STAGE}
        MERGE INTO dw.customer AS t USING new_customer AS s ON t.customer_id = s.customer_id
        {update_if_changed(ATTRIBUTES)}
        WHEN NOT MATCHED THEN INSERT ({COLUMNS}) VALUES ({STAGED});
        MERGE INTO dw.sales AS t
        USING (SELECT {", ".join(FACT_COLUMNS)} FROM new_sales
               JOIN dw.customer USING (customer_id) JOIN dw.item USING (item_id)
               JOIN dw.store USING (store_id) JOIN dw.day USING (day)) AS s ON t.ticket = s.ticket
        {update_if_changed([column for column in FACT_COLUMNS if column != "ticket"])}
        WHEN NOT MATCHED THEN INSERT ({", ".join(FACT_COLUMNS)})
            VALUES ({", ".join(f"s.{column}" for column in FACT_COLUMNS)})""")],
    check=SAME_STAR,
    target=3,
)

ROWS: list[Benchmark] = [FILES, DAILY]
