# A server that holds the Northwind sample database.
package NorthwindTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(start_northwind);

# Returns the node, with the extension.  Without the sample, the whole test is skipped.
sub start_northwind
{
	plan skip_all => 'STARLOAD_CORPUS is not set' if !$ENV{STARLOAD_CORPUS};

	my $node = PostgreSQL::Test::Cluster->new('northwind');
	$node->init;
	$node->start;
	$node->safe_psql('postgres', slurp_file("$ENV{STARLOAD_CORPUS}/northwind/northwind.sql"));
	$node->safe_psql('postgres', 'CREATE EXTENSION pg_starload');
	return $node;
}

1;
