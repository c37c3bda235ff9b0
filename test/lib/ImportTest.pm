# A server and a folder of files, for the tests of reading files.
package ImportTest;

use strict;
use warnings FATAL => 'all';

use Cwd qw(realpath);
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(start_server save outcome);

my ($node, $folder);

sub start_server
{
	$node = PostgreSQL::Test::Cluster->new('main');
	$node->init(extra => [ '--encoding=UTF8', '--locale=C' ]);
	$node->append_conf('postgresql.conf', "log_statement = none\ntimezone = 'Europe/Berlin'");
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION pg_starload');
	$folder = realpath(PostgreSQL::Test::Utils::tempdir());
	return ($node, $folder);
}

# Write a file, and return its path.
sub save
{
	my ($name, $bytes) = @_;

	open my $file, '>:raw', "$folder/$name" or die "cannot write $name: $!";
	print {$file} $bytes;
	close $file or die "cannot write $name: $!";
	return "$folder/$name";
}

# What the SQL prints, errors and notices last, without the folder's name.
sub outcome
{
	my ($sql) = @_;
	my (undef, $out, $err) = $node->psql('postgres', $sql);

	return substr("$out$err", 0, 5000) =~ s{\Q$folder/\E}{}gr;
}

1;
