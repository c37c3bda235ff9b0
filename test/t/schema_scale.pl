# A chain of 20,000 tables needs neither a deep stack nor a lock for each.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $length = 20_000;
my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf', "autovacuum = off\nshared_buffers = 64MB\nlog_statement = none");
$node->start;

# Partitioned tables have no files, so they are the quickest to create.  A
# check makes ddl() open its table.
$node->safe_psql('postgres', <<"SQL");
CREATE EXTENSION pg_starload;
CREATE SCHEMA chain;
DO \$\$
BEGIN
    FOR n IN 1 .. $length LOOP
        EXECUTE format('CREATE TABLE chain.t%s (id int PRIMARY KEY REFERENCES chain.t%s CHECK (id > 0))
                        PARTITION BY LIST (id)', n, greatest(n - 1, 1));
        COMMIT;
    END LOOP;
END
\$\$;
SQL

is( $node->safe_psql(
		'postgres', qq{SET max_stack_depth = '100kB';
		SELECT count(*) FROM starload.load_order('chain.t$length')
		WHERE table_name = 'chain.t' || step AND level = step - 1}),
	$length,
	'the chain is in order');

is( $node->safe_psql(
		'postgres', q{BEGIN;
		SELECT count(*) FROM starload.ddl('chain.t1', 'copy', 'children') WHERE statement LIKE 'CREATE TABLE%';
		SELECT count(*) FROM pg_locks WHERE relation >= 16384}),
	"$length\n0",
	'ddl covers it and keeps no lock');

done_testing();
