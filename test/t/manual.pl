# The README and the pages that have no pg_regress test say what really happens.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use FindBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $root = "$FindBin::RealBin/../..";
my $node = PostgreSQL::Test::Cluster->new('manual');

$node->init;
$node->start;

# Columns are as wide as their values, and the export folder's name varies.
sub cells
{
	my ($table) = @_;

	$table =~ s/^[-+]+$//gm;
	return join ' ', split ' ', $table;
}

# Run each SQL block, and compare its output with the block right after it.
sub run_examples
{
	my ($page, $database) = @_;
	my $text = slurp_file("$root/$page");
	my $folder = PostgreSQL::Test::Utils::tempdir();
	my $compared = 0;

	while ($text =~ /^```sql\n(.*?)^```\n(?:```\n(.*?)^```\n)?/gms)
	{
		my ($sql, $expected) = ($1, $2 // '');
		my $output = $node->safe_psql(
			$database,
			$sql =~ s{/tmp/}{$folder/}gr,
			extra_params =>
			  [ '-P', 'format=aligned', '-P', 'tuples_only=off', '-P', 'footer=off' ]);

		is( cells($output =~ s{\Q$folder\E/}{/tmp/}gr),
			cells($expected),
			"$page: " . ($sql =~ s/\n.*//sr));
		$compared++ if $expected ne '';
	}
	cmp_ok($compared, '>=', 4, "$page shows the output of each job");
	return;
}

$node->safe_psql('postgres', "CREATE DATABASE $_") for qw(empty demo);
$node->safe_psql('demo',
	"CREATE EXTENSION pg_starload;\n" . slurp_file("$root/demo/00_warehouse.sql"));

run_examples('README.md', 'empty');
run_examples('docs/text.md', 'empty');
run_examples('docs/files.md', 'empty');
run_examples('docs/masks.md', 'empty');
my ($diagram) = slurp_file("$root/README.md") =~ /^```mermaid\n(.*?)\n```/ms;
is( $node->safe_psql('demo', q{SELECT rtrim(starload.diagram('dw.sales'), E'\n')}),
	$diagram,
	'the diagram in the README is the one that is drawn');
run_examples('docs/replacing.md', 'demo');

my $reference = slurp_file("$root/docs/reference.md");
my $type = qr/(?:text|int|bigint|bool|jsonb|strict_json|regclass|date|timestamptz|interval)\b/;
my $functions = $node->safe_psql(
	'empty', q{
	SELECT DISTINCT proname, array_to_string(proargnames, ' ')
	FROM pg_proc WHERE pronamespace = 'starload'::regnamespace AND proargnames IS NOT NULL});

for (split /\n/, $functions)
{
	my ($name, $names) = split /\|/;
	my ($signature) = $reference =~ /^```\n$name\((.*?)^```/ms;
	my @listed = $signature =~ /(\w+) $type/g;

	is("@listed", $names, "the reference has the arguments and columns of $name");

	my ($tasks) = $reference =~ /^The common call is `$name\((.*?)^```/ms or next;
	my (undef, undef, @optional) = ($signature =~ s/→.*//sr) =~ /(\w+) $type/g;

	is_deeply([ sort $tasks =~ /`(\w+)`/g ], [ sort @optional ], "each option of $name is under one task");
}

is( $node->safe_psql(
		'empty', q{
		SELECT string_agg(proname, ', ') FROM pg_proc
		WHERE pronamespace = 'starload'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL}),
	'',
	'every function has a comment');

# A heading's anchor, as GitHub makes it.
sub has_heading
{
	my ($file, $anchor) = @_;

	return grep { $anchor eq lc(s/\]\(.*?\)|[^\w -]//gr =~ tr/ /-/r) } slurp_file($file) =~ /^#+ (.*)/gm;
}

my @broken;
for my $page (glob "$root/*.md $root/*/*.md")
{
	for my $link (slurp_file($page) =~ /\]\(([\w.\/#-]+)\)/g)
	{
		my ($name, $anchor) = split /#/, $link;
		my $file = $name eq '' ? $page : dirname($page) . "/$name";

		push @broken, "$page: $link" if !-e $file || (defined $anchor && !has_heading($file, $anchor));
	}
}
is("@broken", '', 'every link leads to a file, and to a heading that it has');

done_testing();
