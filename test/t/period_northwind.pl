# Ninety daily runs on Northwind, across a quarter's end, while its rows and
# columns change.
use strict;
use warnings;

use NorthwindTest qw(start_northwind);
use Test::More;

my $node = start_northwind();
$node->safe_psql(
	'postgres', q{
	CREATE SCHEMA rpt;
	CREATE TABLE rpt.customer (
	    sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, quarter int, customer_id text, company_name text,
	    UNIQUE (quarter, customer_id));
	CREATE TABLE rpt.orders (
	    sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, quarter int, order_id int, freight real,
	    customer_sk int NOT NULL REFERENCES rpt.customer);

	-- What each quarter's orders should be, kept by plain SQL.
	CREATE TABLE rpt.model (quarter int, order_row jsonb, company_name text);

	CREATE PROCEDURE rpt.change(n int) LANGUAGE plpgsql AS $$
	BEGIN
	    INSERT INTO customers (customer_id, company_name) VALUES ('N' || n, 'New ' || n);
	    INSERT INTO orders (order_id, customer_id) VALUES (20000 + n, 'N' || n);
	    UPDATE orders SET freight = freight + 1 WHERE order_id % 90 = n;
	    UPDATE customers SET company_name = 'Renamed ' || n WHERE customer_id = 'ALFKI';
	    DELETE FROM order_details WHERE order_id IN (10248 + n, 10500 + n);
	    DELETE FROM orders WHERE order_id IN (10248 + n, 10500 + n);
	    CASE n
	        WHEN 20 THEN ALTER TABLE orders ADD priority int DEFAULT 1;
	        WHEN 55 THEN ALTER TABLE orders DROP ship_region;
	        WHEN 60 THEN ALTER TABLE orders ALTER priority TYPE numeric USING 2.6;
	        WHEN 70 THEN ALTER TABLE orders ALTER ship_city TYPE text;
	        ELSE NULL;
	    END CASE;
	END $$;

	DO $$
	DECLARE
	    today int;
	BEGIN
	    FOR n IN 0..89 LOOP
	        today := starload.period_key(date '2009-02-15' + n);
	        CALL rpt.change(n);
	        PERFORM starload.snapshot('public.*', 'history', today);
	        PERFORM starload.refresh_period('{"rpt.customer": "customers", "rpt.orders": "orders"}', 'quarter', today);

	        IF today <> starload.period_key(date '2009-02-16' + n) OR n = 89 THEN
	            INSERT INTO rpt.model SELECT today, jsonb_strip_nulls(to_jsonb(orders)), company_name
	            FROM orders JOIN customers USING (customer_id);
	        END IF;
	        COMMIT;
	    END LOOP;
	END $$;
});

sub same_rows
{
	my ($actual, $expected, $name) = @_;

	return is(
		$node->safe_psql(
			'postgres',
			"SELECT count(*) FROM (($actual EXCEPT ALL $expected) UNION ALL ($expected EXCEPT ALL $actual)) AS d"),
		0, $name);
}

is($node->safe_psql('postgres', 'SELECT quarter, count(*) FROM rpt.model GROUP BY 1 ORDER BY 1'),
	"200901|785\n200902|740", 'the runs cross a quarter');
same_rows(
	q{SELECT snapshot_period, jsonb_strip_nulls(to_jsonb(o) - 'snapshot_sk' - 'snapshot_period')
	  FROM history.orders AS o},
	'SELECT quarter, order_row FROM rpt.model',
	'each quarter of the history is as its last run left it');
same_rows(
	q{SELECT o.quarter, order_id, company_name
	  FROM rpt.orders AS o JOIN rpt.customer AS c ON c.sk = o.customer_sk AND c.quarter = o.quarter},
	q{SELECT quarter, (order_row -> 'order_id')::int, company_name FROM rpt.model},
	'each order points at its own quarter\'s customer');
is($node->safe_psql('postgres', "SELECT min(sk) = 1 AND max(sk) = count(*) FROM rpt.$_"),
	't', "the keys of $_ have no gap")
  for qw(customer orders);

done_testing();
