# With a planner hook loaded, tables are planned to see whether an extension has
# taken them over.  That must run no function of the owner's as a superuser.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('node');
$node->init;
$node->append_conf('postgresql.conf', q{shared_preload_libraries = 'pg_stat_statements'});
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pg_starload;
CREATE ROLE author;
CREATE SCHEMA dw AUTHORIZATION author;
SET ROLE author;
CREATE FUNCTION dw.who() RETURNS int LANGUAGE plpgsql IMMUTABLE
    AS $$ BEGIN RAISE WARNING 'called by %', current_user; RETURN 1; END $$;
CREATE TABLE dw.parent (n int);
CREATE TABLE dw.child () INHERITS (dw.parent);
CREATE INDEX ON dw.parent (n) WHERE n > dw.who();
SQL

for my $call (q{load_order('dw.parent')}, q{ddl('dw.parent')}, q{copy_tables('dw.parent', 'copied')})
{
	my (undef, undef, $messages) = $node->psql('postgres', "SELECT starload.$call", on_error_die => 1);
	my %roles = map { $_ => 1 } $messages =~ /called by (\w+)/g;

	is(join(q{ }, sort keys %roles), 'author', "$call calls the function as its owner");
}

done_testing();
