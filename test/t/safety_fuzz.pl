# Valid calls, damaged at random.  An error is fine; a crash, an internal
# error or a warning about a leaked resource is not.
use strict;
use warnings;

use JSON::PP;
use SafetyTest qw(short_or_long seed pick start_node create_warehouse functions_of);
use SchemaTest qw(literal);
use Test::More;

seed();
my $node = start_node('fuzz');
my $exports = create_warehouse($node, 'fuzz', 48);
my $json = JSON::PP->new->canonical->allow_nonref;

my $lookups = {
	customer_sk => {
		dimension => 'dw.version',
		match => { customer_id => 'customer_id' },
		surrogate => 'version_sk',
		validity => 'valid_from, valid_to',
		event_time => 'current',
		on_missing => 'null',
		unknown_key => 1 } };
my $loads = {
	'rpt.customer' => { source => 'app.customer', key => 'customer_id', surrogate => 'customer_sk' },
	'rpt.sale' => { source => 'TABLE app.sale', lookups => { customer_sk => 'customer_id' } } };
my $mask = { 'app.customer' => { name => 'md5(name)', city => 'NULL' } };
my $dated = q{SELECT *, date '2021-01-01' + customer_id % 3 AS at FROM app.customer};

my $links = [ { from => 'dw.version(customer_id)', to => 'app.customer' }, { from => 'app.sale(customer_id)', to => undef } ];

my @seeds = (
	[ load_order => tables => 'app.sale, dw.*', follow => 'children', exclude => 'dw.quote', links => $links ],
	[ diagram => tables => '"app"."sale", dw.version', format => 'dot', exclude => 'dw.quote', links => $links ],
	[ ddl => tables => 'dw.sale, app.customer', target_schema => 'other', follow => 'none', links => $links ],
	[ copy_tables => tables => 'app.*', target_schema => 'mart', if_exists => 'reload', mask => $mask, triggers => 'fire' ],
	[ copy_tables => tables => 'app.*', target_schema => 'other', mask => { q{*} => { name => 'name' } },
	  unmasked => 'copy', owner => 'loader' ],
	[ copy_tables => tables => 'app.sale', target_schema => 'other', filter => 'amount < 9', whole => 'dw.version' ],
	[ copy_tables => tables => 'app.customer', target_schema => 'other', follow => 'children', exclude => 'dw.sale',
	  filter => '{"customer": "customer_id < 9"}',
	  links => [ { from => 'dw.version(customer_id)', to => 'app.customer', where => 'true' },
				 { from => 'app.sale(customer_id)', to => undef } ] ],
	[ load_dimension => target => 'dw.customer', source => 'app.customer', overwrite => 'name, city',
	  order_by => 'name::text DESC NULLS LAST, city' ],
	[ load_dimension => target => 'dw.version', source => $dated, key => 'customer_id', track => '*', changed_at => 'at' ],
	[ load_dimension => target => 'dw.version', source => $dated, key => 'customer_id', track => 'city',
	  validity => 'valid_from, valid_to', on_absent => 'close' ],
	[ load_fact => target => 'dw.sale', source => 'app.sale', key => 'sale_id', overwrite => '*', on_missing => 'infer' ],
	[ load_fact => target => 'dw.sale', source => 'app.sale', key => 'sale_id', overwrite => '*', on_missing => 'infer',
	  on_absent => 'delete', scope => 'sale_id < 99', deleted_when => 'amount = 5', newer => 'amount', ignore_nulls => 'customer_sk' ],
	[ load_fact => target => 'dw.sale', source => 'SELECT * FROM app.sale WHERE customer_id < 9', lookups => $lookups ],
	[ load_fact => target => 'dw.sale', source => 'app.sale', lookups => { customer_sk => 'customer_id' },
	  on_missing => 'reject', rejects => 'dw.rejects' ],
	[ load_fact => target => 'dw.sale', source => 'app.sale', columns => { sale_id => 'sale_id', '*' => undef },
	  stamp => { amount => 'amount + 1' }, on_missing => 'infer' ],
	[ load_fact => target => 'dw.sale', source => q{SELECT '1' AS customer_id, '2' AS sale_id, '1.234,5' AS amount},
	  parse => { date_order => 'dmy', decimal => ',', thousands => '.', null => 'n/a', trim => 'true' },
	  rejects => 'dw.rejects', max_rejects => 1 ],
	[ load_dimension => target => 'dw.version', source => $dated, key => 'customer_id', track => 'city',
	  history => { inclusive => '1 second', first_from => '1900-01-01', current => undef } ],
	[ load_star => tables => 'dw.sale, dw.version', source => 'app.*',
	  options => { sale => { key => 'sale_id', kind => 'fact' }, 'dw.version' => { source => $dated, key => 'customer_id' },
				   q{*} => { changed_at => 'at', on_missing => 'infer', stamp => { amount => 'amount + 1' } } } ],
	[ load_star => tables => 'dw.sale', source => 'SELECT * FROM app.sale JOIN app.customer USING (customer_id)',
	  options => { sale => { key => q{} }, customer => { columns => { name => 'name' } } } ],
	[ load_star => tables => 'dw.customer', source => "$exports/in.csv", options => { q{*} => { parse => { null => 'n/a' } } } ],
	[ load_fact => target => 'dw.daily_quote', source => 'dw.quote', partitions => 'day', server => 'loopback' ],
	[ load_dimension => target => 'dw.version', source => $dated, key => 'customer_id', track => 'city', on_absent => 'close',
	  scope => 'customer_id < 9', deleted_when => q{city = 'moved'}, ignore_nulls => 'city' ],
	[ calendar => first_day => '2009-03-26', last_day => '2009-04-02', first_month => 4 ],
	[ rekey => target => 'dw.quote', event_time => 'day',
	  lookups => { rate_sk => { match => { code => 'code' }, closed => 'last', history => { inclusive => 'false' } } } ],
	[ reserve_keys => target => 'dw.sale', count => 5, surrogate => 'sale_sk' ],
	[ period_key => at => '2009-03-26', grain => 'week', time_zone => 'Europe/Oslo' ],
	[ reseed => tables => 'rpt.*, dw.sale' ],
	[ clear_period => tables => 'rpt.*', period_column => 'quarter', period => 2 ],
	[ refresh_period => loads => $loads, period_column => 'quarter', period => 2, allow_empty => 'rpt.sale' ],
	[ clear_period => tables => 'rpt.*', period_column => 'quarter', period => 200902, grain => 'week', time_zone => 'CET' ],
	[ snapshot => tables => 'app.*', target_schema => 'history', period => 1, exclude => 'app.sale, customer.name' ],
	[ snapshot => tables => 'app.*', target_schema => 'history', period => 1, allow_empty => '*' ],
	[ import => target => 'dw.arrived', path => 'in*.csv', if_exists => 'reload', columns => { name => '_file' },
	  parse => { delimiter => ',', header => 1, footer => 0, encoding => 'latin1' } ],
	[ import => target => 'dw.fresh', path => 'in_0001.parquet' ],
	[ import => target => 'dw.arrived', path => 'in_0001.jsonl.gz', if_exists => 'append', rejects => 'dw.bad_rows', max_rejects => 1 ],
	[ read_file => path => 'in.parquet.manifest.json' ],
	[ read_file => path => 'in.csv', parse => { quote => '"', null => ['NA'], decimal => ',' } ],
	[ export => source => 'app.sale', path => 'a.csv', if_exists => 'replace', delimiter => ';', null_as => '\N' ],
	[ export => source => 'app.sale', path => 'd.parquet', if_exists => 'replace', compression => 'zstd', server => 'loopback' ],
	[ download => source => 'app.*', name => '*.csv', max_bytes => 900, checksum => 'sha256' ],
	[ export => source => 'app.*', path => 'c_*.tsv', if_exists => 'replace' ],
	[ export => source => $dated, path => 'b.jsonl.gz', if_exists => 'replace', format => 'jsonl', max_rows => 9 ]);

my @relations = qw(app.sale app.customer dw.customer dw.version dw.sale dw.new_customer dw.rejects rpt.sale
  dw.sale_pkey dw.customer_customer_sk_seq dw.bare dw.parted dw.shown dw.stored dw.pair dw.daily_quote pg_class pg_stat_activity);
my @words = (
	@relations,
	qw(* app.* public.* pg_temp pg_temp.* pg_catalog pg_toast customer_id customer_sk sale_id sale_sk version_sk
	  name city amount quarter valid_from valid_to at ctid xmin tableoid source key lookups match dimension
	  surrogate validity event_time on_missing unknown_key current error null unknown reject infer replace reload
	  close skip parents children none csv text jsonl excel gzip zstd sha256 parquet snappy fire descendants year month day ASC DESC NULLS FIRST
	  SELECT TABLE VALUES DEFAULT count(*) $1 .gz .zst .csv .parquet é 日本語));
my @marks = (split(//, q{,."'()[]{}*;:\\/$%-=0 }), "\n", "\t", "\r", q{""}, qw(-- /* */ %s %n :: U& $$), 'x' x 64, 'é' x 200);
my @queries = ('SELECT', 'SELECT FROM app.sale', 'VALUES (1)', 'SELECT NULL AS customer_id, NULL AS sale_id',
	'SELECT s, ROW(1, s) AS customer_id FROM app.sale s', 'SELECT *, * FROM app.sale', 'TABLE app.customer LIMIT 0',
	q{SELECT '' AS customer_id, pg_sleep(0) AS name});

# Only names reach "server", so that no call can connect anywhere else.
my %absurd = (
	server => [qw(loopback LOOPBACK "loopback" missing)],
	regclass => [ @relations, 0, 1, 4_294_967_295 ],
	boolean => [qw(true false)],
	integer => [ -2_147_483_648, -1, 0, 1, 2, 13, 300, 2_147_483_647 ],
	bigint => [qw(-9223372036854775808 -1 0 1 2 2147483648 9223372036854775807)],
	date => [ 'infinity', '-infinity', '4714-11-24 BC', '10000-01-01', '2009-04-01' ],
	timestamptz => [ 'infinity', '-infinity', '4714-11-24 00:00Z BC', '294276-12-31 23:59Z', '2020-01-01' ]);

sub damage_text
{
	my ($text) = @_;
	my @tokens = $text =~ /[\w\x80-\xff]+|./gs;
	my $at = int rand(@tokens + 1);
	my $damage = pick(
		sub { pick(@words, @queries, q{}) },
		sub { join ', ', map { pick(@words) } 0 .. rand 3 },
		sub { splice @tokens, $at, 1, pick(@words); join q{}, @tokens },
		sub { splice @tokens, $at, rand 2, pick(@marks); join q{}, @tokens },
		sub { splice @tokens, $at, 1 + rand 9; join q{}, @tokens },
		sub { join ', ', ($text) x pick(2, 40) });

	return $damage->();
}

sub damage_json
{
	my ($value) = @_;

	return [ map { rand() < 0.5 ? damage_json($_) : $_ } @{$value} ] if ref $value eq 'ARRAY' && rand() < 0.8;
	if (ref $value ne 'HASH' || !%{$value} || rand() < 0.1)
	{
		return damage_text($value) if defined $value && !ref $value && rand() < 0.6;
		return pick(undef, JSON::PP::true, 1.5, -1e30, [], {}, [$value], { pick(@words) => $value });
	}

	my %copy = %{$value};
	my $key = pick(sort keys %copy);
	my $damage = pick(
		(sub { $copy{$key} = damage_json($copy{$key}) }) x 4,
		sub { $copy{ damage_text($key) } = delete $copy{$key} },
		sub { $copy{ pick(uc $key, @words) } = $copy{$key} },
		sub { delete $copy{$key} });

	$damage->();
	return \%copy;
}

sub damage
{
	my ($name, $type, $value) = @_;
	my $choices = $absurd{$name} // $absurd{$type};

	return if rand() < 0.08;
	return pick(@{$choices}) if $choices;
	return damage_json($value // pick($lookups, $mask)) if $type =~ /json/;
	return damage_text($value // q{});
}

# The type of each argument of each function.
my %types;
for (split /\n/, $node->safe_psql(
		'fuzz', q{
		SELECT proname, name, replace(type::regtype::text, 'timestamp with time zone', 'timestamptz')
		FROM pg_proc, unnest(proargnames[:pronargs], proargtypes::oid[]) AS a (name, type)
		WHERE pronamespace = 'starload'::regnamespace
		  AND (proname <> 'period_key' OR proargtypes[0] = 'timestamptz'::regtype)}))
{
	my ($function, $name, $type) = split /[|]/;

	$types{$function}{$name} = $type;
}

# Under a CALL that returns no row, download may send its files.
sub attempt_call
{
	my ($call) = @_;

	return 'CALL attempt(' . literal($call) . ") \\g /dev/null\nSHOW fuzz.outcome;\n";
}

sub attempt
{
	my ($faults, $function, %arguments) = @_;
	my $types = $types{$function};
	my @list;

	for (1 .. $faults)
	{
		my $name = pick(sort(keys %arguments), sort keys %{$types});

		$arguments{$name} = damage($name, $types->{$name}, $arguments{$name});
	}
	for my $name (sort keys %arguments)
	{
		my $value = $arguments{$name};

		$value = $json->encode($value) if defined $value && $types->{$name} =~ /json/;
		$value = "$exports/$value" if defined $value && $name eq 'path';
		push @list, "$name => " . (defined $value ? literal($value) : 'NULL') . "::$types->{$name}";
	}
	my $columns = $function eq 'read_file' ? ' AS t(customer_id int, _line int)' : q{};

	return attempt_call("$function(" . join(', ', @list) . ")$columns");
}

$node->safe_psql(
	'fuzz', q{
	CREATE PROCEDURE attempt(call text) LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE CASE WHEN call ~ '^download' THEN 'CALL' ELSE 'SELECT FROM' END || ' starload.' || call;
		RAISE SQLSTATE 'UNDO0';
	EXCEPTION WHEN OTHERS THEN
		PERFORM set_config('fuzz.outcome', CASE WHEN SQLSTATE = 'UNDO0' THEN 'accepted'
		                                        WHEN SQLSTATE LIKE 'XX%' THEN translate(SQLERRM || ' in ' || call, E'\n', ' ')
		                                        ELSE 'refused' END, false);
	END $$;
	SET ROLE loader;
	CREATE TABLE dw.bad_rows (reason text, source_row jsonb);
	CREATE TABLE dw.bare ();
	CREATE TABLE dw.parted (LIKE rpt.sale) PARTITION BY LIST (quarter);
	CREATE VIEW dw.shown AS TABLE dw.customer;
	CREATE MATERIALIZED VIEW dw.stored AS TABLE dw.customer;
	CREATE TYPE dw.pair AS (customer_sk int, customer_id int)});

$node->safe_psql('fuzz', "COPY app.customer TO '$exports/in.csv' (FORMAT csv, HEADER)");
$node->safe_psql('fuzz', "SELECT starload.export('app.customer', '$exports/in.$_')") for qw(parquet jsonl.gz);

# The role has no rights outside its database and its directory.
sub outcomes
{
	my @attempts = @_;
	my %count;

	$node->psql(
		'fuzz', "SET starload.export_directory = '$exports'; SET starload.import_directory = '$exports'; SET ROLE loader;"
		  . join(q{}, @attempts),
		stdout => \my $output, stderr => \my $messages, on_error_die => 1);
	$count{$_}++ for split(/\n+/, $output =~ s/^\n+//r), $messages =~ /WARNING: \s+ (.*(?:leak|not\ closed|still\ active|non-empty).*)/gx;
	return \%count;
}

my %seeded = map { $_->[0] => 1 } @seeds;
is(join(q{ }, grep { !$seeded{$_} } functions_of($node, 'fuzz')), q{}, 'every function has a seed');
is_deeply(outcomes(map { attempt(0, @{$_}) } @seeds), { accepted => scalar @seeds }, 'the seeds are valid calls');
for my $seed (@seeds)
{
	my $count = outcomes(map { attempt(pick(1, 1, 1, 2, 3), @{$seed}) } 1 .. short_or_long(100, 3000));

	is(join("\n", sort keys %{$count}), "accepted\nrefused", "$seed->[0] accepts or refuses");
}

# Depth, in JSON and in SQL, ends at PostgreSQL's own stack check.
my $deep = q{(repeat('{"customer_sk":', 5000) || 1 || repeat('}', 5000))::jsonb};
my $sum = q{'1' || repeat('+1', 100000)};
is_deeply(
	outcomes(
		map { attempt_call($_) } "load_fact('dw.sale', 'app.sale', lookups => $deep)",
		"refresh_period($deep, 'quarter')",
		"copy_tables('app.sale', 'other', mask => $deep)",
		"copy_tables('app.sale', 'other', filter => $sum || '= 1')",
		"copy_tables('app.sale', 'other', mask => jsonb_build_object('app.sale', jsonb_build_object('amount', $sum)))",
		"export('SELECT ' || $sum, '$exports/deep.csv')"),
	{ refused => 6 },
	'deep input is refused');

done_testing();
