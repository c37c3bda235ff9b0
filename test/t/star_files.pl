# load_star from a directory, from one wide file, and from another server.
use strict;
use warnings FATAL => 'all';

use IO::Compress::Gzip qw(gzip);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('star');
$node->init;
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE ROLE visitor;
	CREATE TABLE item (item_sk serial PRIMARY KEY, item_id text UNIQUE, name text);
	CREATE TABLE sales (ticket int PRIMARY KEY, item_sk int REFERENCES item);
	CREATE TABLE sales_item (line int PRIMARY KEY, item_sk int REFERENCES item);
	CREATE TABLE sales_2024 (LIKE sales);
});

sub folder
{
	my (%files) = @_;
	my $folder = PostgreSQL::Test::Utils::tempdir();

	append_to_file("$folder/$_", $files{$_}) for keys %files;
	return $folder;
}

# The result of a call on an empty star, or its error.
sub load
{
	my ($arguments, $first) = @_;
	my (undef, $rows, $error) = $node->psql(
		'postgres', qq{BEGIN; ${\ ($first // '')}
		SELECT string_agg(concat_ws(' ', table_name, regexp_replace(source, '.*/', ''), inserted), ', ')
		FROM starload.load_star($arguments)});

	return $error || $rows;
}

my %item = ('Item.csv' => "Item ID;Name\nA;Bell\nB;Pump\n");
my $sales = sub { "ticket,item_id\n$_[0],A\n" };
my $folder = folder(
	%item,
	'sales_0001.csv' => $sales->(1),
	'sales_0002.csv' => $sales->(2),
	'sales_item.csv' => "line,item_id\n1,B\n",
	'notes.txt' => 'for nobody');

is( load("'sales, sales_item', '$_'"),
	'public.item Item.csv 2, public.sales sales_000*.csv 2, public.sales_item sales_item.csv 1',
	'each table takes the files of its name')
  for "$folder/", $folder;
like(load("'sales', '$folder/'", 'SET ROLE visitor;'), qr/permission denied/, 'a directory needs the right to read files');

$folder = folder(%item, 'sales_1.csv' => $sales->(1), 'sales_2024.csv' => $sales->(2), 'sales_item.csv' => "line\n1\n");
is(load("'sales', '$folder/'"), 'public.item Item.csv 2, public.sales sales_*.csv 2', 'a series leaves out other names');
like(
	load("'sales, sales_2024', '$folder/'"),
	qr/sales_2024.csv could be the source of public.sales\w* or of public.sales/,
	'a file that two tables could claim');
like(load("'sales', '${\ folder(%item)}/'"), qr/there is no source for public.sales/, 'a fact without a file');
like(
	load("'sales', '${\ folder(%item, 'sales.csv' => $sales->(1), $_ => $sales->(1))}/'"),
	qr/the source of public.sales could be sales.csv or \Q$_\E/,
	"sales.csv beside $_")
  for qw(sales.csv.gz sales_1.csv);

like(
	load("'sales', '${\ folder(%item, 'sales_1.csv' => $sales->(1), $_ => $sales->(2))}/'"),
	qr{cannot tell whether file ".*/\Q$_\E" has rows for public.sales},
	"$_ is not passed over")
  for 'sales (1).csv', 'Sales_2_late.csv', 'sales_2009-03-26T10:00Z.csv', 'sales2.csv', 'salesLate.csv.gz';
$folder = folder(%item, 'sales.csv' => $sales->(1), 'sales_late.csv' => $sales->(2));
is( load(qq{'sales', '$folder/', '{"sales": "$folder/sales*.csv"}'}),
	'public.item Item.csv 2, public.sales sales*.csv 2',
	'a pattern takes such a file');
is( load(qq{'sales', '$folder/', '{"sales": "$folder/sales.csv"}'}),
	'public.item Item.csv 2, public.sales sales.csv 1',
	'and a name leaves it');
$folder = folder('sales_goods.csv' => $item{'Item.csv'}, 'sales.csv' => $sales->(1), 'salesmen.csv' => '', 'sales_item_late.csv' => '');
is( load(qq{'sales', '$folder/', '{"item": "$folder/sales_g*.csv"}'}),
	'public.item sales_g*.csv 2, public.sales sales.csv 1',
	'files of other tables, and of other words, are left alone');

$folder = folder('items.csv' => $item{'Item.csv'}, 'sales.csv' => "ticket,item_id\n1,\n");
like(
	load("'sales', '$folder/'"),
	qr/\A[^\n]*NOTICE:  found no file for public.item\n[^\n]* 1 file, "items.csv".\nHINT[^\n]*\z/,
	'one notice tells of a dimension without a file, beside a file without a table');
is(load(qq{'sales', '$folder/', '{"item": null}'}), 'public.item 0, public.sales sales.csv 1', 'unless it is to have none');

# The item of ticket 1, which each file corrects; or the error.
sub last_item
{
	my ($order, $older, $newer) = @_;
	my $in = folder(%item, $older => $sales->(1), $newer => "ticket,item_id\n1,B\n");
	my (undef, $rows, $error) = $node->psql(
		'postgres', qq{BEGIN;
		SELECT FROM starload.load_star('sales', '$in/', jsonb_build_object('sales', jsonb_build_object('order_by', \$o\$$order\$o\$)));
		SELECT item_id FROM sales JOIN item USING (item_sk)});

	return $error || $rows =~ s/\s//gr;
}

my $unpadded = last_item('_file, _line', 'sales_9.csv', 'sales_10.csv');
like($unpadded, qr/cannot tell how to order the files/, 'file 9 does not win over file 10');
is(last_item($unpadded =~ /number with (.*::bigint)/, 'sales_9.csv', 'sales_10.csv'), 'B', 'the hint orders them by number');
is(last_item('_file::text', 'sales_9.csv', 'sales_10.csv'), 'A', 'or as text');
is(last_item('_file, _line', 'sales_09.csv', 'sales_10.csv'), 'B', 'padded numbers need no cast');

$folder = folder(%item);
$node->safe_psql('postgres',
	qq{SELECT starload.export(\$\$SELECT generate_series(1, 5) AS ticket, 'B' AS item_id\$\$, '$folder/sales.csv.gz', max_rows => 2)});
is(load("'sales', '$folder/'"), 'public.item Item.csv 2, public.sales sales.csv.gz.manifest.json 5', 'an export');

$folder = folder(%item);
$node->safe_psql('postgres',
	qq{SELECT starload.export(\$\$SELECT generate_series(1, 3) AS ticket, 'B' AS item_id\$\$, '$folder/sales.parquet', max_rows => 2)});
unlink "$folder/sales.parquet.manifest.json" or die "cannot remove the manifest: $!";
is(load("'sales', '$folder/'"), 'public.item Item.csv 2, public.sales sales_000*.parquet 3', 'a series of Parquet files');

$folder = folder('wide.csv' => "ticket,item_id,name\n1,A,Bell\n2,A,Bell\n");
is(load("'sales', '$folder/wide.csv'"), 'public.item wide.csv 1, public.sales wide.csv 2', 'one wide file');

# What the call logs about files, and then the rows that the query gives; or its error.
sub readings
{
	my ($first, $arguments, $query) = @_;
	my ($status, $rows, $log) = $node->psql(
		'postgres', qq{BEGIN; $first; SET client_min_messages = debug1;
		DO \$do\$ BEGIN PERFORM starload.load_star($arguments); END \$do\$; RESET client_min_messages; $query});

	return $log if $status;
	return join ', ', (map { s{".*/(.*)"}{$1}r } $log =~ /DEBUG:  (parsing ".*|workers have read ahead.*)/g), $rows;
}

my $wide = q{
	CREATE TABLE kind (kind_sk serial PRIMARY KEY, size int UNIQUE, label varchar(4));
	CREATE TABLE parcel (id int PRIMARY KEY, kind_sk int REFERENCES kind, size numeric, day date);
	CREATE TABLE bad (reason text, source_row jsonb)};
my $parcels = q{SELECT string_agg(concat_ws(' ', id, p.size, day, k.size, label), '/' ORDER BY id)
	FROM parcel AS p JOIN kind AS k USING (kind_sk)};

# The second row is left to the input functions, and the third has a line end in it.
my $lines = qq{id,size,label,day\n1,7,tiny,2020-01-05\n2,+8,big,Jan 6 2020\n3,9,"a\nb",\n};
$folder = folder('wide.csv' => $lines, 'bad.csv' => "${lines}4,7,tiny,soon\n", 'short.csv' => "${lines}4,7\n");
is( readings($wide, "'parcel', '$folder/wide.csv'", $parcels),
	"parsing wide.csv, 1 7 2020-01-05 7 tiny/2 8 2020-01-06 8 big/3 9 9 a\nb",
	'a wide file is parsed once, and each table gets its own types');
like(readings($wide, "'parcel', '$folder/bad.csv'", ''), qr/"day" is "soon" in line 6 of/, 'a later table knows the line');
is( readings(
		$wide,
		qq{'parcel', '$folder/short.csv', '{"*": {"rejects": "bad", "max_rejects": 1}}'},
		q{SELECT count(*) FROM bad WHERE reason LIKE 'line 6 %too few fields%'}),
	'parsing short.csv, 2',
	'each table rejects a faulty row');

$folder = folder('wide.jsonl' => qq{{"id": 1, "size": 7, "label": "tiny"}\n});
is( readings("$wide; ALTER TABLE parcel ADD label jsonb", "'parcel', '$folder/wide.jsonl'", 'SELECT k.label, p.label FROM kind k, parcel p'),
	'parsing wide.jsonl, parsing wide.jsonl, tiny|"tiny"',
	'a string that is JSON for one table is text for another');

$folder = folder('team.csv' => "team_id,staff_id\n1,20\n", 'staff.csv' => "staff_id,team_id\n10,1\n20,1\n");
is( readings(
		q{CREATE TABLE team (team_sk serial PRIMARY KEY, team_id int UNIQUE, lead_sk int);
		CREATE TABLE staff (staff_sk serial PRIMARY KEY, staff_id int UNIQUE, team_sk int NOT NULL REFERENCES team);
		ALTER TABLE team ADD FOREIGN KEY (lead_sk) REFERENCES staff}, "'staff', '$folder/'", 'SELECT lead_sk FROM team'),
	'parsing team.csv, parsing staff.csv, 2',
	'a table in a cycle has its file parsed once');

# A file this large has a worker, which starts while the items are written.  Its backlog is less than the file.
SKIP:
{
	skip 'one processor leaves none for a worker', 3 if (run_command([ 'getconf', '_NPROCESSORS_ONLN' ]))[0] < 2;

	my $rows = "ticket,item_id,padding\n" . join '', map { "$_,A," . 'x' x 50 . "\n" } 1 .. 45_000;
	my $zipped = sub { gzip(\$_[0], \my $bytes, Level => 0) or die 'cannot compress'; return ('sales.csv.gz' => $bytes) };
	my $slow = q{SET maintenance_work_mem = '1MB'; ALTER TABLE item ADD CHECK (pg_sleep(0.05) IS NOT NULL)};

	is( readings($slow, "'sales', '${\ folder(%item, $zipped->($rows))}/'", 'SELECT count(*), sum(ticket) FROM sales'),
		'parsing Item.csv, workers have read ahead in sales.csv.gz, parsing sales.csv.gz, 45000|1012522500',
		'the next file is parsed ahead');
	like(
		readings($slow, "'sales', '${\ folder(%item, $zipped->($rows =~ s/^9000,A/9000,\"A\"B/mr))}/'", ''),
		qr/line 9001 .* has text after a closing quote/,
		'and its error waits for its turn');

	# These rows are more than the queue holds.  The cancel may come too late to matter.
	my $cancel = q{ALTER TABLE sales ADD padding text;
		CREATE FUNCTION cancel_reader() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			FOR attempt IN 1..6000 LOOP
				PERFORM pg_stat_clear_snapshot(), pg_sleep(0.01);
				PERFORM pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'MessageQueueSend';
				IF found THEN PERFORM pg_sleep(0.05); RETURN NULL; END IF;
			END LOOP;
		END $$;
		CREATE TRIGGER cancel AFTER INSERT ON item EXECUTE FUNCTION cancel_reader()};
	my $long = "ticket,item_id,padding\n" . join '', map { "$_,A," . 'x' x (100 + $_ % 200) . "\n" } 1 .. 30_000;

	like(
		readings($cancel, "'sales', '${\ folder(%item, $zipped->($long))}/'", 'SELECT count(*), sum(ticket) FROM sales'),
		qr/, 30000\|450015000$|canceling statement/,
		'a worker that is canceled in the middle of a message garbles no row');
}

like(
	load(
		"'shop', '${\ folder('shop.csv' => qq{code,boss\nS,Bo\nS,Cy\n})}/'",
		'CREATE TABLE shop (shop_sk serial, code text, boss text, valid_from date, valid_to date, UNIQUE (code, valid_from));'),
	qr/conflicting rows.*Pass changed_at to keep each row as a version/s,
	'rows that disagree may be a history');

$folder = folder('shop.csv' => "code,boss\nS,Bo\n", 'visit.csv' => "id,code,day\n1,S,2020-01-05\n");
is( load(
		"'visit', '$folder/'", q{
		CREATE TABLE shop (shop_sk serial PRIMARY KEY, code text, boss text, valid_from date, valid_to date, UNIQUE (code, valid_from));
		CREATE TABLE visit (id int PRIMARY KEY, shop_sk int REFERENCES shop, day date);}),
	'public.shop shop.csv 1, public.visit visit.csv 1',
	'a star with history needs no options');

$node->safe_psql('postgres', 'CREATE DATABASE shop');
$node->safe_psql(
	'shop', q{
	CREATE TABLE item AS SELECT 'A' AS item_id, 'Bell' AS name;
	CREATE VIEW sales AS SELECT generate_series(1, 3) AS ticket, item_id FROM item;
});
my $server = sprintf q{server => 'host=%s port=%d dbname=shop'}, $node->host, $node->port;
is(load("'sales', 'public.*', $server"), 'public.item public.item 1, public.sales public.sales 3', 'a schema on a server');
like(load("'sales', 'SELECT * FROM item NATURAL JOIN sales', $server"), qr/^public.item .* 1, public.sales .* 3$/, 'an extract on a server');

done_testing();
