# Relays redirected connections to where they were bound, and holds each answer back by $ARGV[0] seconds.
# It prints its port, and ends with its stdin.
use strict;
use IO::Select;
use IO::Socket::INET;

my $SO_ORIGINAL_DST = 80;
my $listener = IO::Socket::INET->new(Listen => 64) or die "listen: $!";
$SIG{CHLD} = 'IGNORE';
$| = 1;
print $listener->sockport, "\n";

while (my @readable = IO::Select->new($listener, \*STDIN)->can_read) {
  exit if grep { $_ != $listener } @readable;
  my $client = $listener->accept or next;
  next if fork;
  my ($port, $address) = unpack('x2 n a4', getsockopt($client, 0, $SO_ORIGINAL_DST));
  my $server = IO::Socket::INET->new(inet_ntoa($address) . ":$port") or exit;
  while (my ($from) = IO::Select->new($client, $server, \*STDIN)->can_read) {
    sysread($from, my $bytes, 1 << 20) or exit;
    select(undef, undef, undef, $ARGV[0]) if $from == $server;
    print { $from == $server ? $client : $server } $bytes;
  }
}
