# ddl and copy_tables between two major versions, in both directions.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(create_database load_fixture dump_schema literal);
use Test::More;

plan skip_all => 'STARLOAD_OTHER_INSTALL is not set' if !$ENV{STARLOAD_OTHER_INSTALL};

my ($older, $newer) = sort { $a->pg_version <=> $b->pg_version } (
	PostgreSQL::Test::Cluster->new('this'),
	PostgreSQL::Test::Cluster->new('other', install_path => $ENV{STARLOAD_OTHER_INSTALL}));

# The word is reserved from PostgreSQL 16 on.
my $keyword = 'CREATE TABLE hostile.keyword ("system_user" text CHECK ("system_user" IS NULL));';
for my $node ($older, $newer)
{
	$node->init;
	$node->start;
	create_database($node, 'source', load_fixture($node) . $keyword);
}

sub pull
{
	my ($tables, $from) = @_;

	return "SELECT statement FROM starload.ddl('$tables', server => " . literal($from->connstr('source')) . ') \gexec';
}

# PostgreSQL 18 names NOT NULL constraints, and older versions cannot pass the names on.
sub definitions
{
	my ($node, $database) = @_;

	return [
		map { s/CONSTRAINT [ ] \S+ [ ] (?=NOT[ ]NULL)//xr }
		  @{ dump_schema($node, $database, '--exclude-schema', 'newer') }
	];
}

for my $pair ([ $older, $newer ], [ $newer, $older ])
{
	my ($from, $to) = @{$pair};

	create_database($to, 'pulled', pull('hostile.*, "123a".*', $from));
	is_deeply(definitions($to, 'pulled'), definitions($to, 'source'),
		$to->pg_version . ' pulls from ' . $from->pg_version);
}

# An older source quotes every name in what it writes.
my $application = <<'SQL';
CREATE SCHEMA app; CREATE SCHEMA util; CREATE SCHEMA ops;
CREATE SEQUENCE app.number;
CREATE FUNCTION util.helper() RETURNS int LANGUAGE sql RETURN 7;
CREATE OPERATOR ops.+ (function = int4mul, leftarg = int, rightarg = int);
CREATE FUNCTION app.score() RETURNS int LANGUAGE sql SET search_path = util AS 'SELECT helper() OPERATOR(ops.+) 2';
CREATE TABLE app.item (id int DEFAULT nextval('app.number'::text), score int DEFAULT app.score());
INSERT INTO app.item DEFAULT VALUES;
SQL
my $trigger = 'CREATE TRIGGER same BEFORE INSERT OR UPDATE ON app.item EXECUTE FUNCTION suppress_redundant_updates_trigger();';
my $copy = q{SELECT rows FROM starload.copy_tables('app.item', if_exists => 'reload', server => }
  . literal($older->connstr('application')) . ');';

create_database($older, 'application', $application . $trigger);
create_database($newer, 'copied', $copy);
is(($newer->psql('copied', q{SELECT nextval('app.number')}))[1], 2, 'a sequence that is named as text comes along');
is(($newer->psql('copied', 'SELECT app.score()'))[1], 14, 'and so does what a function body names');
is(($newer->psql('copied', $trigger . $copy))[1], 1, 'a reload knows the source\'s triggers');

SKIP:
{
	my %refused = (
		virtual => 'a virtual generated column',
		unenforced_key => 'a NOT ENFORCED constraint',
		unenforced_check => 'a NOT ENFORCED constraint',
		temporal => 'a temporal constraint',
		unchecked => 'a NOT VALID not-null constraint',
		unchecked_key => 'a NOT VALID foreign key on a partitioned table');

	skip 'needs PostgreSQL 18 and an older version', 1 + keys %refused
	  if $newer->pg_version < 18 || $older->pg_version >= 18;
	for my $table (sort keys %refused)
	{
		my (undef, undef, $errors) = $older->psql('pulled', pull("newer.$table", $newer));

		like($errors, qr/of table newer.$table is $refused{$table}, which/, "$table is refused by name");
	}
	is( $older->safe_psql(
			'pulled', pull('newer.named', $newer) . q{
			SELECT string_agg(attrelid::regclass || '.' || attname, ' ' ORDER BY attrelid, attname) FROM pg_attribute
			WHERE attrelid IN ('newer.named'::regclass, 'newer.named_child'::regclass) AND attnum > 0 AND attnotnull}),
		'newer.named.a newer.named.b newer.named_child.a newer.named_child.c',
		'named NOT NULL constraints become plain ones');
}

done_testing();
