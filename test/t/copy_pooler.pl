# A source behind PgBouncer in transaction mode.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(create_database literal);
use Test::More;
use Time::HiRes qw(usleep);

my ($pgbouncer) = grep { -x } map { "$_/pgbouncer" } split(/:/, $ENV{PATH}), '/usr/sbin';
plan skip_all => 'pgbouncer is not installed' if !$pgbouncer;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;
create_database($node, 'dst');
$node->safe_psql('postgres', <<'SQL');
CREATE ROLE reader LOGIN;
ALTER ROLE reader SET statement_timeout = '170s';
ALTER ROLE reader SET extra_float_digits = -5;
CREATE TABLE open AS SELECT '[1, 2]'::jsonb AS j, lseg '((0.1234567890123, 0), (1, 1))' AS l;
CREATE TABLE guarded AS SELECT generate_series(1, 3) AS id;
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
CREATE POLICY one ON guarded USING (id = 1);
GRANT SELECT ON open, guarded TO reader;
SQL

# With one session in the pool, each client gets what the last one left.  The
# second pool forgets all between transactions, as another session would.
my $folder = PostgreSQL::Test::Utils::tempdir_short();
my @poolers;
END { local $? = 0; $_->kill_kill for @poolers; }

sub start_pooler
{
	my ($port, $resets) = @_;
	my $via = "host=$folder port=$port dbname=postgres user=reader";

	append_to_file("$folder/$port.ini", <<"INI");
[databases]
postgres = host=@{[ $node->host ]} port=@{[ $node->port ]}
[pgbouncer]
listen_addr =
listen_port = $port
unix_socket_dir = $folder
auth_type = trust
auth_file = $folder/users
pool_mode = transaction
default_pool_size = 1
server_reset_query_always = $resets
INI
	push @poolers, IPC::Run::start([ $pgbouncer, '--quiet', "$folder/$port.ini" ]);
	for (1 .. 100 * $PostgreSQL::Test::Utils::timeout_default)
	{
		last if -S "$folder/.s.PGSQL.$port";
		usleep(10_000);
	}
	return $via;
}

append_to_file("$folder/users", qq{"reader" ""\n});
for my $resets (0, 1)
{
	my $via = start_pooler(6432 + $resets, $resets);
	my $pull = "SELECT rows FROM starload.copy_tables('%s', if_exists => 'replace', server => " . literal($via) . ')';

	is($node->safe_psql('dst', sprintf($pull, 'open') . '; TABLE open'),
		"1\n[1, 2]|[(0.1234567890123,0),(1,1)]", "resets $resets: the copy is exact");
	like(($node->psql('dst', sprintf($pull, 'guarded')))[2], qr/row-level security/, "resets $resets: none is partial");
	is( $node->safe_psql(
			'postgres',
			'SHOW search_path; SHOW statement_timeout; SHOW extra_float_digits; SELECT count(*) FROM guarded',
			connstr => $via),
		qq{"\$user", public\n170s\n-5\n1},
		"resets $resets: the next client has its own settings");
}

done_testing();
