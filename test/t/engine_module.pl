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
	  . join(q{}, map { "CREATE TABLE stored.$_ (LIKE $_ INCLUDING ALL);" } qw(customer shop sale visit)),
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

done_testing();
