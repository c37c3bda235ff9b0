# Helpers for the tests of load_order, diagram and ddl.
package SchemaTest;

use strict;
use warnings;

use Exporter qw(import);
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(create_database load_fixture dump_schema literal);

# Create a database with the extension and, if given, the objects of a script.
sub create_database
{
	my ($node, $name, $script) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $name STRATEGY file_copy");
	$node->safe_psql($name, 'CREATE EXTENSION pg_starload;' . ($script // q{}));
	return;
}

# The text of the hostile schema, with all that the node's version can hold.
sub load_fixture
{
	my ($node) = @_;
	my $script = slurp_file('test/fixtures/hostile.sql');

	$script .= slurp_file('test/fixtures/hostile_18.sql') if $node->pg_version >= 18;
	return $script;
}

# The lines of pg_dump --schema-only, without those that differ in every run.
sub dump_schema
{
	my ($node, $database, @options) = @_;
	my ($dump, $errors) = run_command(
		[ $node->installed_command('pg_dump'), '--schema-only', @options, $node->connstr($database) ]);

	die "pg_dump failed: $errors" if $dump !~ /dump complete/;
	return [ grep { !/^\\(?:un)?restrict /x } split /\n/, $dump ];
}

sub literal
{
	my ($text) = @_;

	$text =~ s/'/''/g;
	return "'$text'";
}

1;
