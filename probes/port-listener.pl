# Arguments: SECONDS PORTS. Listens on each port, and tries one that is taken once a second for SECONDS.
# Prints `bind-failed PORT REASON` for those that are left, then `listening`.
use strict;
use warnings;
use Socket;

$| = 1;
$SIG{TERM} = sub { exit 0 };
my ($retries, $ports) = @ARGV;
my %unbound = map { $_ => '' } map { my ($first, $last) = split /-/; $first .. $last // $first } split ' ', $ports;
my @sockets;

while (1) {
    for my $port (keys %unbound) {
        my $socket;
        my $listens = socket($socket, PF_INET, SOCK_STREAM, 0)
            && setsockopt($socket, SOL_SOCKET, SO_REUSEADDR, 1)
            && bind($socket, pack_sockaddr_in($port, INADDR_ANY))
            && listen($socket, SOMAXCONN);
        if ($listens) {
            push @sockets, $socket;
            delete $unbound{$port};
        } else {
            $unbound{$port} = "$!";
        }
    }
    last if !%unbound || $retries-- == 0;
    sleep 1;
}
print "bind-failed $_ $unbound{$_}\n" for sort { $a <=> $b } keys %unbound;
print "listening\n";
# The kernel completes a handshake without an accept.
sleep;
