# Northwind becomes a star with history over three nights, with one call each.
use strict;
use warnings FATAL => 'all';

use NorthwindTest qw(start_northwind);
use Test::More;

my $node = start_northwind();
$node->safe_psql(
	'postgres', q{
	CREATE SCHEMA dw;
	CREATE TABLE dw.day (day_sk int PRIMARY KEY, day date UNIQUE, quarter int);
	CREATE TABLE dw.categories (category_sk serial PRIMARY KEY, category_id int UNIQUE, category_name text);
	CREATE TABLE dw.employees (employee_sk serial PRIMARY KEY, employee_id int UNIQUE, last_name text,
	    boss_sk int REFERENCES dw.employees);
	CREATE TABLE dw.products (product_sk serial PRIMARY KEY, product_id int, product_name text, unit_price real,
	    category_sk int REFERENCES dw.categories, valid_from date, valid_to date, UNIQUE (product_id, valid_from));
	CREATE TABLE dw.customers (customer_sk serial PRIMARY KEY, customer_id text, company_name text, city text,
	    valid_from date, valid_to date, is_current bool, UNIQUE (customer_id, valid_from));
	CREATE TABLE dw.sales (order_id int, product_id int, product_sk int NOT NULL REFERENCES dw.products,
	    customer_sk int NOT NULL REFERENCES dw.customers, employee_sk int NOT NULL REFERENCES dw.employees,
	    order_day_sk int NOT NULL REFERENCES dw.day, ship_day_sk int REFERENCES dw.day, quantity int,
	    PRIMARY KEY (order_id, product_id));
});

my $options = q{{
	"day": "SELECT * FROM starload.calendar('1996-01-01', '1998-12-31')",
	"employees": {"lookups": {"boss_sk": "reports_to"}},
	"sales": {"source": "SELECT * FROM order_details JOIN orders USING (order_id)", "event_time": "order_date",
	          "lookups": {"order_day_sk": "order_date", "ship_day_sk": "shipped_date"}}}};

sub query
{
	my ($sql) = @_;

	return $node->safe_psql('postgres', $sql);
}

# The tables that change, each with inserted/updated/versioned/rekeyed.
sub night
{
	my ($day) = @_;

	return query(
		qq{SELECT string_agg(format('%s %s/%s/%s/%s', table_name, inserted, updated, versioned, rekeyed), ', ')
		FROM starload.load_star('dw.sales', 'public.*', \$\$$options\$\$, '$day')
		WHERE inserted + updated + versioned + rekeyed > 0});
}

sub lines
{
	my ($condition) = @_;

	return query("SELECT count(*) FROM order_details JOIN orders USING (order_id) WHERE $condition");
}

is( night('1996-07-01'),
	'dw.categories 8/0/0/0, dw.customers 91/0/0/0, dw.day 1096/0/0/0, dw.employees 9/0/0/0, '
	  . 'dw.products 77/0/0/0, dw.sales 2155/0/0/0',
	'the first night loads everything');

query(
	q{UPDATE customers SET city = 'Bonn' WHERE customer_id = 'ALFKI';
	UPDATE employees SET reports_to = 5 WHERE employee_id = 1;
	UPDATE orders SET shipped_date = '1998-05-07' WHERE order_id = 11077});
is( night('1998-01-01'),
	sprintf(
		'dw.customers 0/0/1/0, dw.employees 0/1/0/0, dw.sales 0/%d/0/%d',
		lines('order_id = 11077'), lines(q{customer_id = 'ALFKI' AND order_date >= '1998-01-01'})),
	'the second has a late move, a new boss and a shipment');

query(
	q{UPDATE products SET unit_price = 20 WHERE product_id = 1;
	INSERT INTO customers (customer_id, company_name) VALUES ('NEWCO', 'New');
	INSERT INTO orders (order_id, customer_id, employee_id, order_date) VALUES (20000, 'NEWCO', 1, '1998-05-07');
	INSERT INTO order_details VALUES (20000, 1, 20, 3, 0)});
is(night('1998-05-07'), 'dw.customers 1/0/0/0, dw.products 0/0/1/0, dw.sales 1/0/0/0', 'the third a new price and customer');
is(night('1998-05-07'), '', 'a rerun changes nothing');

is( query(
		q{SELECT order_id, s.product_id, quantity, customer_id, c.city, p.unit_price, employee_id, day
		FROM dw.sales AS s JOIN dw.customers AS c USING (customer_sk) JOIN dw.products AS p USING (product_sk)
		JOIN dw.employees USING (employee_sk) JOIN dw.day ON day_sk = order_day_sk ORDER BY 1, 2}),
	query(
		q{SELECT order_id, product_id, quantity, customer_id,
		    CASE WHEN customer_id = 'ALFKI' AND order_date < '1998-01-01' THEN 'Berlin' ELSE city END,
		    CASE WHEN product_id = 1 AND order_id < 20000 THEN 18 ELSE p.unit_price END, employee_id, order_date
		FROM order_details JOIN orders USING (order_id) JOIN customers USING (customer_id)
		JOIN products AS p USING (product_id) ORDER BY 1, 2}),
	'each line has the city and the price of its day');

done_testing();
