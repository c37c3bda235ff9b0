# Graphviz draws every table under its own name, whatever that is.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my @names = ('node', 'a"b', 'ends in \\', '\\N \\l', '<b>&amp;</b>', '} -> {;', '/* // #', "bell\a", "two\nlines");

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION pg_starload; CREATE TABLE hub (id int PRIMARY KEY)');
$node->safe_psql('postgres', join q{}, map { 'CREATE TABLE "' . s/"/""/gr . '" (id int REFERENCES hub);' } @names);

my $diagram = $node->safe_psql('postgres', q{SELECT starload.diagram('public.*', format => 'dot')});
my ($svg, $errors);
ok(IPC::Run::run([ 'dot', '-Tsvg' ], \$diagram, \$svg, \$errors), 'dot succeeds');
is($errors, q{}, 'without a warning');
is(scalar(() = $svg =~ /class="edge"/g), scalar @names, 'an arrow for each key');

sub xml_text
{
	my ($xml) = @_;
	my %entities = (quot => q{"}, lt => '<', gt => '>', amp => q{&}, '#45' => q{-});

	return $xml =~ s/&([#\w]+);/$entities{$1}/gr;
}

# Control characters are drawn as their Unicode pictures.
my @labels = map { xml_text($_) =~ s/\xE2\x90(.)/chr(ord($1) - 0x80)/ger } $svg =~ m{>([^<]*)</text>}g;
is( join("\n", sort @labels),
	$node->safe_psql('postgres', q{SELECT table_name FROM starload.load_order('public.*') ORDER BY table_name COLLATE "C"}),
	'the labels are the names');

done_testing();
