# Tables that an extension has taken over, here test/modules/take_over, give what plain tables give.
use strict;
use warnings;

use EngineTest qw(start_engine compare_with_plain);
use Test::More;

my $node = start_engine('main', q{shared_preload_libraries = 'take_over'});

$node->safe_psql('postgres', 'CREATE DATABASE engine');
compare_with_plain(
	$node,
	take_over => 'CREATE SCHEMA stored; CREATE TABLE sale_chunk () INHERITS (sale);'
	  . q{CREATE FUNCTION stored.truncate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN TRUNCATE stored.sale; RETURN NULL; END';
		CREATE TRIGGER truncate AFTER TRUNCATE ON sale EXECUTE FUNCTION stored.truncate();}
	  . join(q{}, map { "CREATE TABLE stored.$_ (LIKE $_ INCLUDING ALL);" } qw(customer shop sale visit trip)),
	local_only => 1,
	before_step => q{});

$node->safe_psql('engine', q{INSERT INTO shop (shop, wing, size) VALUES (99, 'east', 1), (99, 'east', 2)});
my (undef, undef, $error) = $node->psql(
	'engine', q{
	SELECT starload.load_fact('shop', $$SELECT 99 AS shop, 'east' AS wing, 2 AS size$$, key => 'shop, wing', overwrite => 'size')});
like($error, qr/cannot tell apart rows of public[.]shop/, 'rows that no key tells apart are refused');

is($node->safe_psql('engine', <<'SQL'), 1, 'rows are found by a key whose type is a domain over an enum');
CREATE TYPE side AS ENUM ('left', 'right');
CREATE DOMAIN aisle AS side;
CREATE TABLE shelf (aisle aisle NOT NULL, size int);
CREATE TABLE stored.shelf (LIKE shelf);
INSERT INTO shelf VALUES ('left', 1);
SELECT updated FROM starload.load_fact('shelf', $$SELECT 'left' AS aisle, 2 AS size$$, key => 'aisle', overwrite => 'size');
SQL

is($node->safe_psql('engine', <<'SQL'), "2\n1:1 2:1", 'facts are deleted by key');
CREATE TABLE line (ord int, line int, PRIMARY KEY (ord, line));
CREATE TABLE stored.line (LIKE line);
INSERT INTO line VALUES (1, 1), (1, 2), (1, 3), (2, 1);
SELECT deleted FROM starload.load_fact('line', 'SELECT 1 AS ord, generate_series(1, 2) AS line', key => 'ord, line',
                                       deleted_when => 'line = 2', on_absent => 'delete', scope => 'ord');
SELECT string_agg(ord || ':' || line, ' ' ORDER BY ord) FROM stored.line;
SQL

is($node->safe_psql('engine', <<'SQL'), "3\n1,2,2,2", 'rekey finds rows without TIDs, identical ones too');
CREATE TABLE rate (sk int PRIMARY KEY, code text, valid_from date, valid_to date, UNIQUE (code, valid_from));
CREATE TABLE quote (sk int, day date);
CREATE TABLE stored.rate (LIKE rate);
CREATE TABLE stored.quote (LIKE quote);
INSERT INTO rate VALUES (1, 'NOK', '2020-01-01', '2020-02-01'), (2, 'NOK', '2020-02-01', NULL);
INSERT INTO quote VALUES (1, '2020-01-05'), (1, '2020-02-05'), (1, '2020-02-05'), (1, '2020-02-06');
SELECT updated FROM starload.rekey('quote', 'day', '{"sk": {"dimension": "rate"}}');
SELECT string_agg(sk::text, ',' ORDER BY day) FROM quote;
SQL

done_testing();
