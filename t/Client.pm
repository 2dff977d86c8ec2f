# A connection that speaks the wire protocol over a node's socket. Unlike psql, it shows the bytes
# that the server sent, can leave them unread, and stays open between statements.
package Client;

use strict;
use warnings;

use Carp;
use Exporter 'import';
use IO::Select;
use IO::Socket::UNIX;
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(query_message parse_message bind_message describe_message execute_message
  sync_message);

sub message
{
	my ($type, $body) = @_;
	return $type . pack('N', 4 + length $body) . $body;
}

sub query_message { return message('Q', pack('Z*', shift)); }
sub describe_message { return message('D', pack('a Z*', 'P', shift)); }
sub sync_message { return message('S', ''); }

sub parse_message
{
	my ($statement, $sql, @types) = @_;
	return message('P', pack('Z* Z* n/N*', $statement, $sql, @types));
}

# Options: "values", and the format codes "value_formats" and "formats" (of the result).
sub bind_message
{
	my ($portal, $statement, %options) = @_;
	my ($value_formats, $values, $formats) = map { $_ // [] } @options{qw(value_formats values formats)};

	return message('B',
			pack('Z* Z* n/n*', $portal, $statement, @$value_formats)
		  . pack('n', scalar @$values)
		  . join('', map { defined $_ ? pack('N/a*', $_) : pack('l>', -1) } @$values)
		  . pack('n/n*', @$formats));
}

sub execute_message
{
	my ($portal, $fetch_size) = @_;
	return message('E', pack('Z* N', $portal, $fetch_size // 0));
}

sub new
{
	my ($class, $node, $database) = @_;
	my $socket = IO::Socket::UNIX->new(Peer => $node->host . '/.s.PGSQL.' . $node->port)
	  or croak "could not connect: $!";
	my $self = bless { socket => $socket, unread => '' }, $class;
	my $user = $ENV{PGUSER} // getpwuid $>;

	$self->put(
		message('', pack('N (Z*)*', 3 << 16, user => $user, database => $database // 'postgres', '')));
	$self->receive;
	return $self;
}

sub put
{
	my ($self, @messages) = @_;
	$self->{socket}->print(@messages) or croak "could not send: $!";
	return;
}

sub take
{
	my ($self, $size) = @_;

	while (length $self->{unread} < $size)
	{
		IO::Select->new($self->{socket})->can_read($PostgreSQL::Test::Utils::timeout_default)
		  or croak 'the server did not answer';
		sysread($self->{socket}, $self->{unread}, 65536, length $self->{unread})
		  or croak 'the server closed the connection';
	}
	return substr($self->{unread}, 0, $size, '');
}

# Returns the messages up to ReadyForQuery, each as its type byte and its body.
sub receive
{
	my ($self) = @_;
	my @messages;

	until (@messages && $messages[-1] =~ /^Z/)
	{
		my ($type, $length) = unpack('a N', $self->take(5));
		push @messages, $type . $self->take($length - 4);
	}
	return @messages;
}

# The same, after sending; dies on an error.
sub exchange
{
	my ($self, @messages) = @_;

	$self->put(@messages);
	my @answer = $self->receive;
	croak $_ =~ tr/\0/ /r for grep { /^E/ } @answer;
	return @answer;
}

# Returns the rows as psql -At prints them.
sub query
{
	my ($self, $sql) = @_;
	return join "\n", map { row_text($_) } grep { /^D/ } $self->exchange(query_message($sql));
}

sub row_text
{
	my ($row) = @_;
	my @fields;

	for (my $offset = 3; $offset < length $row;)
	{
		my $length = unpack("x$offset l>", $row);
		push @fields, $length < 0 ? '' : substr($row, $offset + 4, $length);
		$offset += 4 + length $fields[-1];
	}
	return join '|', @fields;
}

# Returns a column of cachemgr_stats.
sub statistic
{
	my ($self, $column) = @_;
	return $self->query("SELECT $column FROM cachemgr_stats");
}

# Runs a query with the cache and without. Returns "WRONG" if the bytes differ, and otherwise "hit",
# "miss", "bypass" or "plain" (it matched nothing). The counters are the server's, so only "WRONG"
# can be relied on while others are reading.
sub probe
{
	my ($self, $sql) = @_;
	my @outcomes = qw(hit miss bypass);

	my @before = split /\|/, $self->statistic('hits, misses, bypasses');
	my $cached = join '', $self->exchange(query_message($sql));
	my @after = split /\|/, $self->statistic('hits, misses, bypasses');
	$self->query('SET cachemgr.enabled = off');
	my $plain = join '', $self->exchange(query_message($sql));
	$self->query('RESET cachemgr.enabled');

	return 'WRONG' if $cached ne $plain;
	for my $i (0 .. $#outcomes)
	{
		return $outcomes[$i] if $after[$i] > $before[$i];
	}
	return 'plain';
}

# Probes twice: "miss hit" is a refill.
sub probe_twice
{
	my ($self, $sql) = @_;
	return join ' ', map { $self->probe($sql) } 1 .. 2;
}

1;
