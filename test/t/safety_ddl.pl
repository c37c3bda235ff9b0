# Calls race with statements that alter, rewrite, drop and recreate their
# tables.  They may fail, but the server stays up and the warehouse sound.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SafetyTest qw(short_or_long seed start_node create_warehouse);
use Test::More;

my $seed = seed();
my $node = start_node('ddl');

# PostgreSQL cannot see a deadlock that runs through the loopback connection.
$node->append_conf('postgresql.conf', "autovacuum = on\nautovacuum_naptime = 5s\ndeadlock_timeout = 20ms\nlock_timeout = 500ms");
$node->restart;
create_warehouse($node, 'ddl', 80);
$node->safe_psql(
	'ddl', q{
	CREATE TABLE outcomes (sqlstate text, message text, statement text);
	CREATE FUNCTION attempt(statement text) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE statement;
		INSERT INTO outcomes VALUES ('00000', NULL, statement);
	EXCEPTION WHEN OTHERS THEN
		INSERT INTO outcomes VALUES (SQLSTATE, SQLERRM, statement);
	END $$;

	CREATE TABLE jobs AS
	SELECT 'SELECT FROM starload.' || call AS statement FROM (TABLE calls UNION ALL TABLE reading_calls) AS every_call
	WHERE name <> 'download';

	CREATE TABLE changes AS
	SELECT format(change, relation) AS statement FROM unnest(ARRAY[
		'ALTER TABLE %s ADD extra int DEFAULT 1 CHECK (extra > 0)',
		'ALTER TABLE %s ALTER extra TYPE bigint',
		'ALTER TABLE %s DROP extra',
		'CREATE INDEX ON %s (extra)',
		'REINDEX TABLE %s',
		'CREATE TABLE %1$s_child () INHERITS (%1$s)',
		'DROP TABLE %s_child',
		'ALTER TABLE %s ADD counter serial',
		'ALTER TABLE %s DROP counter']) AS change,
		unnest('{app.customer, app.sale, dw.customer, dw.sale, rpt.customer, rpt.sale, history.sale, mart.sale}'::text[]) AS relation
	UNION ALL
	SELECT unnest(ARRAY['DROP TABLE mart.sale', 'DROP TABLE history.sale', 'DROP SCHEMA history CASCADE',
	                    'TRUNCATE dw.customer, dw.sale', 'TRUNCATE rpt.sale', 'TRUNCATE dw.new_customer'])});

my $script = 'SELECT attempt(statement) FROM (SELECT * FROM %s ORDER BY random() LIMIT 1) AS chosen';

local $ENV{PGDATABASE} = 'ddl';
$node->pgbench(
	"--no-vacuum --client=6 --random-seed=$seed --time=" . short_or_long(3, 40),
	0, [qr/actually processed: [1-9]/], [], 'no session is lost',
	{ map { $_ => "\\set seed random(0, 1000000)\nSELECT setseed(:seed / 1e6);\n" . sprintf $script, $_ } qw(jobs changes) });

note $node->safe_psql('ddl', q{SELECT sqlstate, count(*), min(message) FROM outcomes WHERE statement ~ 'starload' GROUP BY 1 ORDER BY 1});

# PostgreSQL's own catalog functions give these two when they race with a DROP.
is( $node->safe_psql(
		'ddl', q{
		SELECT DISTINCT message, statement FROM outcomes WHERE sqlstate ~ '^XX' AND statement ~ 'starload'
		AND message !~ '^(could not open relation with OID|cache lookup failed)'}),
	q{}, 'no call meets another internal error');
is($node->safe_psql('ddl', 'SELECT damage()'), q{}, 'the warehouse is sound');

done_testing();
