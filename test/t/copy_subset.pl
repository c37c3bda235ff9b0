# Subsets through a server: the plain SQL model, long chains, and the count of rows left out.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(literal);
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('subset');
$node->init;
$node->append_conf('postgresql.conf', 'jit = off');
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION pg_starload');
my $server = literal($node->connstr('postgres'));

my @seeds = (101 .. ($ENV{STARLOAD_LONG} ? 600 : 120));
my @differences = split /\n/, $node->safe_psql(
	'postgres',
	join "\n",
	'SET client_min_messages = warning;',
	slurp_file('test/fixtures/subset_model.sql'),
	map { "CALL pg_temp.make_graph($_); SELECT coalesce(pg_temp.subset_difference($_, $server), 'none');" } @seeds);
is(shift @differences, 'none', "seed $_") for @seeds;

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE a (id int PRIMARY KEY, b_id int);
CREATE TABLE b (id int PRIMARY KEY, a_id int REFERENCES a);
INSERT INTO a SELECT n, nullif(n - 1, 0) FROM generate_series(1, 3000) AS n;
INSERT INTO b SELECT n, n FROM generate_series(1, 3000) AS n;
ALTER TABLE a ADD FOREIGN KEY (b_id) REFERENCES b;
CREATE TABLE org (id int PRIMARY KEY);
CREATE TABLE usr (id int PRIMARY KEY, org int NOT NULL REFERENCES org);
CREATE TABLE project (id int PRIMARY KEY, org int NOT NULL REFERENCES org);
CREATE TABLE task (project int REFERENCES project, assignee int REFERENCES usr);
INSERT INTO org VALUES (1), (2), (3);
INSERT INTO usr VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO project VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO task VALUES (1, 1), (2, 1), (2, 1), (3, 3), (3, NULL);
SQL

for my $from ('NULL', $server)
{
	my $where = $from eq 'NULL' ? 'here' : 'on a server';
	my $count = sub {
		my ($follow) = @_;
		my (undef, $rows, $messages) = $node->psql('postgres', <<"SQL");
SET client_min_messages = debug1;
SELECT string_agg(rows || '+' || pulled_in, ' ' ORDER BY step)
FROM starload.copy_tables('a', 'part', '$follow', filter => 'id = 1000', server => $from, dry_run => true);
SQL
		return ($rows, $messages);
	};

	my ($rows, $messages) = $count->('descendants');
	is($rows, '3000+999 3000+999', "a chain through two tables, down and up, $where");
	like($messages, qr/reading all pairs/, 'takes no query for each row');

	($rows, $messages) = $count->('children');
	is($rows, '1000+999 1000+999', "children stop at a row that fails the filter, $where");
	like($messages, qr/NOTICE:  left out 1 row .*\nDETAIL:.* 1 in public\.a\./, 'which a notice counts');

	my $tenant = "SELECT FROM starload.copy_tables('org', 'part', 'children', server => $from, dry_run => true, filter =>";
	like(
		($node->psql('postgres', "$tenant 'id = 1')"))[2],
		qr/equally near key\nDETAIL:.*: 1 in public[.]project [(]from public[.]task[)][.]\n/,
		'a notice tells of our tasks in their project');
	is(($node->psql('postgres', "$tenant 'id = 3')"))[2], q{}, 'and there is none if all keys agree');
}

done_testing();
