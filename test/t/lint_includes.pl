# The checks of includes pass a sound tree, and fail on each kind of fault.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use File::Path qw(make_path);
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

sub header
{
	my ($guard, $body) = @_;

	return "#ifndef ${guard}_H\n#define ${guard}_H\n$body\n#endif\n";
}

# The copy of the server that tests run on has no headers, and these need none.
my $include = PostgreSQL::Test::Utils::tempdir();
append_to_file("$include/postgres.h", '');
local $ENV{CPATH} = $include;

my %sound = (
	'base/a.h' => header('A', 'typedef struct Apple Apple;'),
	'base/a.c' => qq{#include "base/a.h"\n},
	'base/b.h' => header('B', qq{#include "base/a.h"\nApple *pick(void);}),
	'api/c.c' => qq{#include "base/b.h"\n});

# Whether a script passes the sound tree with these files changed, or else
# what it says.
sub verdict
{
	my ($script, %changed) = @_;
	my %files = (%sound, %changed);
	my $folder = PostgreSQL::Test::Utils::tempdir();
	my $output;

	for my $name (keys %files)
	{
		make_path(dirname("$folder/$name"));
		append_to_file("$folder/$name", $files{$name});
	}
	return IPC::Run::run([ "scripts/check-$script", $folder ], '>&', \$output)
	  ? 'passes'
	  : $output;
}

is(verdict($_), 'passes', "sound $_ pass") for qw(layers headers);

for my $case (
	[ 'layers', 'not in the list', 'misc/d.c', '' ],
	[ 'layers', 'a layer above', 'base/d.c', '#include "api/c.h"' ],
	[ 'layers', 'in a circle', 'base/a.c', '#include "base/b.h"' ],
	[ 'layers', 'version differences', 'api/c.c', '#if PG_VERSION_NUM' ],
	[ 'headers', 'lacks an include', 'base/d.h', header('D', 'Apple *d;') ],
	[ 'headers', 'share a guard', 'base/d.h', header('A', '') ],
	[
		'headers', 'the name of a type',
		'base/d.h', header('D', 'typedef struct Apple Apple;')
	],
	[
		'headers', 'included together',
		'base/d.h', header('D', 'typedef int Apple;')
	])
{
	my ($script, $message, %changed) = @{$case};

	like(verdict($script, %changed), qr/$message/, "$script: $message");
}

done_testing();
