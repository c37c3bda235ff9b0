# ALTER EXTENSION UPDATE gives what a new installation has, and keeps what an
# administrator has made of the old one.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;

my $update = 'ALTER EXTENSION pg_starload UPDATE';

# The extension and each of its members: name, comment, definition, owner,
# grants and dependencies.  A change is made first, and rolled back.
sub members
{
	my ($database, $change) = @_;

	return [
		split /\n/,
		$node->safe_psql(
			$database, 'BEGIN;' . ($change // '') . q{;
		SELECT pg_describe_object(d.classid, d.objid, 0) AS member, c.description,
			pg_get_functiondef(p.oid), p.proowner::regrole, p.proacl,
			(SELECT initprivs FROM pg_init_privs WHERE (classoid, objoid) = (d.classid, d.objid)),
			ARRAY(SELECT pg_describe_object(refclassid, refobjid, 0) FROM pg_depend
				  WHERE (classid, objid) = (d.classid, d.objid) ORDER BY 1),
			to_jsonb(t) - '{oid,typnamespace,typarray,typelem,typrelid,typbasetype}'::text[],
			format_type(t.typbasetype, t.typtypmod),
			ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid = t.oid ORDER BY 1),
			ARRAY(SELECT (attname, format_type(atttypid, atttypmod))::text FROM pg_attribute
				  WHERE attrelid = t.typrelid ORDER BY attnum),
			k.castfunc::regprocedure, k.castcontext, k.castmethod
		FROM pg_extension AS e
		JOIN pg_depend AS d ON d.refobjid = e.oid AND d.deptype = 'e'
		LEFT JOIN pg_description AS c ON (c.classoid, c.objoid) = (d.classid, d.objid)
		LEFT JOIN pg_proc AS p ON (p.tableoid, p.oid) = (d.classid, d.objid)
		LEFT JOIN pg_type AS t ON (t.tableoid, t.oid) = (d.classid, d.objid)
		LEFT JOIN pg_cast AS k ON (k.tableoid, k.oid) = (d.classid, d.objid)
		WHERE e.extname = 'pg_starload' ORDER BY member;
		SELECT extversion, obj_description(e.oid, 'pg_extension'), nspacl
		FROM pg_extension AS e JOIN pg_namespace AS n ON n.oid = extnamespace
		WHERE extname = 'pg_starload';
		SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
		WHERE refclassid = 'pg_namespace'::regclass AND refobjid = 'starload'::regnamespace ORDER BY 1})
	];
}

$node->safe_psql('postgres', "CREATE DATABASE $_") for qw(fresh plain used);
$node->safe_psql('fresh', 'CREATE EXTENSION pg_starload');
$node->safe_psql($_, "CREATE EXTENSION pg_starload VERSION '0.1'")
  for qw(plain used);

my $fresh = members('fresh');
isnt("@{ members('fresh', $_) }", "@{$fresh}", 'the comparison sees: ' . s/\n.*//sr)
  for q{COMMENT ON PROCEDURE starload.download IS 'other'},
  'REVOKE ALL ON FUNCTION starload.import FROM PUBLIC',
  'REVOKE ALL ON TYPE starload.strict_json FROM PUBLIC',
  q{UPDATE pg_cast SET castcontext = 'a' WHERE casttarget = 'starload.strict_json'::regtype},
  q{CREATE OR REPLACE FUNCTION starload.reseed(tables text, dry_run bool DEFAULT true)
	RETURNS TABLE (table_name text, column_name text, sequence_name text, old_next bigint, new_next bigint)
	AS '$libdir/pg_starload', 'starload_reseed' LANGUAGE c};

# Calls pass arguments by position, and logs take results by position.
sub signatures
{
	my ($database) = @_;

	return map { [ split /\|/ ] } split /\n/, $node->safe_psql(
		$database, q{
		SELECT proname, replace(pg_get_function_arguments(oid), 'starload.strict_json', 'jsonb'), pg_get_function_result(oid)
		FROM pg_proc WHERE pronamespace = 'starload'::regnamespace});
}

my @new = signatures('fresh');
for (signatures('plain'))
{
	my ($name, $arguments, $result) = @$_;

	$arguments =~ s/format text DEFAULT 'csv'/format text DEFAULT NULL/ if $name eq 'export';
	$result =~ s/\)$/, deleted bigint)/ if $name eq 'load_fact';
	is( scalar(grep { $_->[0] eq $name && index("$_->[1],", "$arguments,") == 0 && $_->[2] eq $result } @new),
		1, "$name keeps its arguments, their defaults and its result");
}

# The new library is loaded before anyone updates the declarations.  A call
# then gives what it gives under the new ones, or says what to do.
my $folder = PostgreSQL::Test::Utils::tempdir();
$node->safe_psql(
	$_, q{
	CREATE TABLE dim (sk serial PRIMARY KEY, code text UNIQUE);
	CREATE TABLE fact (id serial PRIMARY KEY, sk int REFERENCES dim, period int);
	INSERT INTO dim (code) VALUES ('a');
	INSERT INTO fact (sk, period) VALUES (1, 200901)}) for qw(fresh plain);
for my $call (
	q{* FROM starload.load_order('fact')},
	q{starload.diagram('fact')},
	q{* FROM starload.ddl('fact', 'dev')},
	q{target_table, rows FROM starload.copy_tables('fact', 'dev', mask => '{"dim": {"code": "md5(code)"}}')},
	q{* FROM starload.load_dimension('dim', $$SELECT 'b' AS code$$)},
	q{staged, inserted, first_key FROM starload.load_fact('fact', $$SELECT 'a' AS code, 200902 AS period$$)},
	q{* FROM starload.reserve_keys('dim', 5)},
	q{starload.period_key(date '2009-04-02')},
	q{* FROM starload.reseed('dim')},
	q{* FROM starload.clear_period('fact', 'period', 200902)},
	q{* FROM starload.refresh_period('{"fact": "SELECT 1 AS sk"}', 'period', 200903)},
	q{* FROM starload.snapshot('dim', 'history', 200901)},
	qq{rows, digest FROM starload.export('dim', '$folder/dim.csv', if_exists => 'replace')}
  )
{
	my ($function) = $call =~ /starload\.(\w+)/;
	my $sql = "BEGIN; SELECT $call; ROLLBACK";
	my ($failed, $rows, $message) = $node->psql('plain', $sql);
	my $expected = $node->safe_psql('fresh', $sql);

	if ($failed)
	{
		like($message, qr/$update/, "$function asks for the update");
	}
	else
	{
		is($rows, $expected, "$function works before the update");
	}
}

# The previous release's control file had another comment.
$node->safe_psql('plain', q{COMMENT ON EXTENSION pg_starload IS 'older'});
is( $node->safe_psql('plain', "BEGIN; $update; SHOW search_path; COMMIT"),
	'"$user", public',
	'the update leaves the search path alone');
is_deeply(members('plain'), $fresh, 'an updated installation equals a new one');

$node->safe_psql(
	'used', q{
	CREATE ROLE keeper; CREATE ROLE "Night Shift"; CREATE ROLE intern; CREATE ROLE stranger;
	REVOKE ALL ON FUNCTION starload.export, starload.copy_tables, starload.reseed FROM PUBLIC;
	GRANT EXECUTE ON FUNCTION starload.export TO "Night Shift" WITH GRANT OPTION;
	SET ROLE "Night Shift";
	GRANT EXECUTE ON FUNCTION starload.export TO intern;
	RESET ROLE;
	ALTER FUNCTION starload.load_fact OWNER TO keeper;
	ALTER FUNCTION starload.reserve_keys OWNER TO keeper;
	REVOKE USAGE ON SCHEMA starload FROM PUBLIC;
	CREATE FUNCTION starload.echo(mine int) RETURNS int RETURN mine;
	ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO stranger;

	CREATE TABLE sale (day date, period int DEFAULT starload.period_key(date '2009-03-26'));
	CREATE INDEX ON sale (starload.period_key(day));
	CREATE VIEW quarters AS SELECT period, starload.period_key(day) FROM sale;
	CREATE VIEW steps AS SELECT table_name FROM starload.load_order('sale');
	CREATE FUNCTION picture() RETURNS text RETURN starload.diagram('sale');
});

my $old_functions = $node->safe_psql('used',
	"SELECT array_agg(proname) FROM pg_proc WHERE pronamespace = 'starload'::regnamespace"
);

sub rights
{
	return $node->safe_psql(
		'used', qq{
		SELECT proname, proowner::regrole, proacl,
			ARRAY(SELECT (refobjid::regrole, deptype)::text FROM pg_shdepend
				  WHERE (classid, objid) = (p.tableoid, p.oid) ORDER BY 1)
		FROM pg_proc AS p
		WHERE pronamespace = 'starload'::regnamespace AND proname = ANY ('$old_functions')
		ORDER BY 1, pronargs;
		SELECT nspacl FROM pg_namespace WHERE nspname = 'starload'});
}

my $rights = rights();
my $before = members('used');
my (undef, undef, $error) = $node->psql('used', $update);

like($error, qr/cannot update pg_starload/, 'dependent objects stop the update');
like($error, qr/view public\.steps depends on starload\.load_order\./,
	'the view is named');
like($error, qr/function public\.picture\(\) depends on starload\.diagram\./,
	'so is the function');
unlike($error, qr/quarters/, 'a view of an unchanged function is no obstacle');
is_deeply(members('used'), $before, 'the failed update changes nothing');

is( $node->safe_psql(
		'used', qq{
		BEGIN;
		DROP VIEW steps; DROP FUNCTION picture;
		$update;
		CREATE VIEW steps AS SELECT table_name FROM starload.load_order('sale');
		COMMIT;
		INSERT INTO sale VALUES ('2009-04-02');
		SELECT *, starload.echo(7) FROM steps, quarters}),
	'public.sale|200901|200902|7',
	'the hint works, and the other objects are still there');
is(rights(), $rights, 'owners, grants, grantors and revokes are kept');

my ($dump) = run_command([ 'pg_dump', '-d', $node->connstr('used') ]);
like($dump, qr/^REVOKE ALL ON FUNCTION starload\.export\(.* FROM PUBLIC;/m,
	'a dump still has the revoke');
like($dump, qr/^GRANT ALL ON FUNCTION starload\.export\(.* TO intern;/m,
	'and the grant');

done_testing();
