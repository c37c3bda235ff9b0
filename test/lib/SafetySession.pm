# A psql session that can be left running a statement, and that may die.
package SafetySession;

use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;

sub new
{
	my ($class, $node, $database) = @_;
	my $self = bless { input => q{}, output => q{} }, $class;

	$self->{psql} = IPC::Run::start(
		[ 'psql', '-XAtq', '--set=VERBOSITY=verbose', $node->connstr($database) ],
		\$self->{input}, '>&', \$self->{output},
		$self->{timer} = IPC::Run::timeout(10 * $PostgreSQL::Test::Utils::timeout_default));
	$self->{pid} = $self->query('SELECT pg_backend_pid()');
	return $self;
}

sub pid
{
	my ($self) = @_;

	return $self->{pid};
}

sub begin
{
	my ($self, $sql) = @_;

	$self->{output} = q{};
	$self->{timer}->start;
	$self->{input} .= "$sql;\n\\echo <done>\n";
	$self->{psql}->pump_nb while length $self->{input};
	return;
}

sub is_busy
{
	my ($self) = @_;

	$self->{psql}->pump_nb;
	return $self->{output} !~ /<done>\n/ && $self->{psql}->pumpable;
}

# Wait for the statement, and return its rows and messages.
sub result
{
	my ($self) = @_;

	$self->{psql}->pump while $self->{output} !~ /<done>\n/ && $self->{psql}->pumpable;
	return $self->{output} =~ s/\n?<done>\n//r;
}

sub query
{
	my ($self, $sql) = @_;

	$self->begin($sql);
	return $self->result;
}

sub quit
{
	my ($self) = @_;

	# A server that was started since has inherited its input, and holds that open.
	$self->{psql}->kill_kill;
	return;
}

1;
