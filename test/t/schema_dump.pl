# The statements of ddl() build what pg_dump cannot tell from the source.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(create_database load_fixture dump_schema literal);
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;

sub ddl_script
{
	my ($database, $arguments) = @_;

	return $node->safe_psql($database,
		"SELECT statement || ';' FROM starload.ddl($arguments) ORDER BY step");
}

# Pull the tables into another database, and then again over the first copy.
sub check_pull
{
	my ($source, $tables) = @_;
	my $call = "SELECT statement FROM starload.ddl('$tables', with_drop => true, server => "
	  . literal($node->connstr($source)) . ') \gexec';
	my $expected = dump_schema($node, $source);

	create_database($node, "${source}_pulled", "$call\n$call");
	is_deeply(dump_schema($node, "${source}_pulled"), $expected, "$source: pulled twice");
	return;
}

# Copy one schema twice, and give the copy the source's name to compare them.
sub check_local
{
	my ($database, $schema) = @_;
	my $call = "SELECT statement FROM starload.ddl('$schema.*', 'copied', with_drop => true) \\gexec";
	my @options = ('--table', "$schema.*");
	my $expected = dump_schema($node, $database, @options);

	$node->safe_psql($database,
		"$call\n$call\nDROP SCHEMA $schema CASCADE; ALTER SCHEMA copied RENAME TO $schema");
	is_deeply(dump_schema($node, $database, @options), $expected, "$database: $schema copied twice");
	return;
}

my @schemas = ('hostile', '"123a"', $node->pg_version >= 18 ? 'newer' : ());
my $tables = join ', ', map { "$_.*" } @schemas;

# A function of a row type cannot precede its table, nor follow the index on it.
create_database($node, 'late', <<'SQL');
CREATE TABLE z (n int);
CREATE FUNCTION twice(z) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1.n * 2;
CREATE INDEX ON z (twice(z));
CREATE FUNCTION how_many() RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM z);
CREATE TABLE a (whole z[], n bigint DEFAULT how_many());
SQL
create_database($node, 'late_piped', ddl_script('late', q{'a, z'}));
is_deeply(dump_schema($node, 'late_piped'), dump_schema($node, 'late'), 'objects that need a table');

create_database($node, 'hostile', load_fixture($node));
check_pull('hostile', $tables);

# The script means the same whatever the settings where it is made and run.
my $odd_settings = q{SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard;
	SET extra_float_digits = -3; SET standard_conforming_strings = off;};
$node->safe_psql('hostile', $odd_settings =~ s/SET/ALTER DATABASE hostile SET/gr);
my $script = ddl_script('hostile', "'$tables'");
$node->safe_psql('hostile', 'ALTER DATABASE hostile RESET ALL');
create_database($node, 'piped', "SET DateStyle = 'SQL, MDY';\n$script");
is_deeply(dump_schema($node, 'piped'), dump_schema($node, 'hostile'), 'piped into another database');

check_local('hostile', $_) for @schemas;

SKIP:
{
	skip 'STARLOAD_CORPUS is not set', 6 if !$ENV{STARLOAD_CORPUS};
	for my $name (qw(chinook northwind omop))
	{
		create_database($node, $name, slurp_file("$ENV{STARLOAD_CORPUS}/$name/$name.sql"));
		check_pull($name, 'public.*');
		check_local($name, 'public');
	}
}

done_testing();
