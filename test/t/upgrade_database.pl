# A database that uses the extension survives pg_dump and pg_upgrade: its
# objects still call the functions, and loads go on from the keys given so far.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

# pg_upgrade needs both clusters to agree on checksums, whose default changed.
sub new_node
{
	my ($name, $install_path) = @_;
	my $node =
	  PostgreSQL::Test::Cluster->new($name, install_path => $install_path);

	$node->init(extra => ['--data-checksums']);
	return $node;
}

sub create_warehouse
{
	my ($node) = @_;

	$node->safe_psql('postgres', 'CREATE DATABASE warehouse');
	$node->safe_psql(
		'warehouse', q{
		CREATE EXTENSION pg_starload;
		CREATE ROLE analyst;
		CREATE TABLE staged (code text, since date);
		CREATE TABLE member (
			member_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
			code text UNIQUE,
			since date,
			loaded_in int DEFAULT starload.period_key(date '2009-03-26'));
		CREATE VIEW by_quarter AS
			SELECT member_sk, code, loaded_in, starload.period_key(since) FROM member;
		GRANT SELECT ON by_quarter TO analyst;
		CREATE FUNCTION nightly() RETURNS bigint
			RETURN (SELECT inserted FROM starload.load_dimension('member', 'staged'));
		INSERT INTO staged VALUES ('a', '2009-01-01'), ('b', '2009-04-02');
		SELECT nightly();
	});
	return;
}

sub check_warehouse
{
	my ($node, $database, $after) = @_;

	is( $node->safe_psql(
			$database,
			"INSERT INTO staged VALUES ('c', '2010-12-31'); SELECT nightly()"),
		'1',
		"after $after, a load adds only the new member");
	is( $node->safe_psql(
			$database, 'SET ROLE analyst; SELECT * FROM by_quarter ORDER BY 1'),
		"1|a|200901|200901\n2|b|200901|200902\n3|c|200901|201004",
		"after $after, keys continue, and the view and the default work");
	is( $node->safe_psql(
			$database,
			"SET ROLE analyst; SELECT starload.period_key(date '2009-04-02')"),
		'200902',
		"after $after, any role may call the functions");
	return;
}

sub dump_and_restore
{
	my $node = new_node('dumped');
	my $dump = $node->basedir . '/warehouse.dump';

	$node->start;
	create_warehouse($node);
	$node->safe_psql('postgres', 'CREATE DATABASE restored');
	$node->command_ok([ 'pg_dump', '-Fc', '-f', $dump, 'warehouse' ],
		'pg_dump runs');
	$node->command_ok(
		[ 'pg_restore', '--exit-on-error', '-d', 'restored', $dump ],
		'pg_restore runs');
	check_warehouse($node, 'restored', 'pg_restore');
	$node->stop;
	return;
}

sub bindir
{
	my ($node) = @_;
	my ($bindir) =
	  run_command([ $node->installed_command('pg_config'), '--bindir' ]);

	return $bindir;
}

sub upgrade
{
	my ($old, $new) = sort { $a->pg_version <=> $b->pg_version } @_;

	$old->start;
	create_warehouse($old);

	# 15.20 stamps each column with an option that 18.6 refuses, so no table
	# at all would pass from the one to the other.
	$old->safe_psql(
		'warehouse', q{
		UPDATE pg_attribute SET attoptions = NULL
		WHERE starts_with(attoptions[1], 'pg_attver=')
			AND attrelid IN (SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace)
	});
	$old->stop;

	# pg_upgrade writes scripts into the current folder.
	chdir $new->basedir or die "could not enter the node's folder: $!";
	command_ok(
		[
			bindir($new) . '/pg_upgrade', '--no-sync',
			'--old-bindir' => bindir($old),
			'--old-datadir' => $old->data_dir,
			'--new-datadir' => $new->data_dir,
			'--socketdir' => $new->host
		],
		'pg_upgrade runs from ' . $old->pg_version . ' to ' . $new->pg_version);

	# It removes its logs when it succeeds.
	note slurp_file($_)
	  for glob $new->data_dir . '/pg_upgrade_output.d/*/log/*.log';
	chdir '/' or die "could not leave the node's folder: $!";

	$new->start;
	check_warehouse($new, 'warehouse', 'pg_upgrade');
	$new->stop;
	return;
}

dump_and_restore();

SKIP:
{
	skip 'STARLOAD_OTHER_INSTALL is not set', 4
	  unless $ENV{STARLOAD_OTHER_INSTALL};
	upgrade(new_node('this'), new_node('other', $ENV{STARLOAD_OTHER_INSTALL}));
}

done_testing();
