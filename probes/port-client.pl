# Arguments: SECONDS AT_ONCE PORTS ADDRESS... Connects to each port of each address, AT_ONCE at a time.
# Prints `open ADDRESS PORT` or `closed ADDRESS PORT REASON` for each.
use strict;
use warnings;
use Errno;
use Fcntl;
use Socket;

$| = 1;
$SIG{TERM} = sub { exit 0 };
my ($seconds, $at_once, $ports, @addresses) = @ARGV;
my @ports = map { my ($first, $last) = split /-/; $first .. $last // $first } split ' ', $ports;
my @queue = map { my $address = $_; map { [$address, $_] } @ports } @addresses;

sub report {
    my ($target, $error) = @_;
    print $error ? "closed @$target $error\n" : "open @$target\n";
}

while (@queue) {
    my %pending;
    while (@queue && keys %pending < $at_once && socket(my $socket, PF_INET, SOCK_STREAM, 0)) {
        my $target = shift @queue;
        fcntl($socket, F_SETFL, O_NONBLOCK) or die "fcntl: $!\n";
        # Ends with a reset. In TIME_WAIT, the local port could be one that the next check has to bind.
        setsockopt($socket, SOL_SOCKET, SO_LINGER, pack('ii', 1, 0));
        if (connect($socket, pack_sockaddr_in($target->[1], inet_aton($target->[0]))) || $!{EINPROGRESS}) {
            $pending{fileno $socket} = [$socket, $target];
        } else {
            report($target, "$!");
        }
    }
    die "socket: $!\n" if @queue && !%pending;

    my $left = $seconds;
    while (%pending && $left > 0) {
        my $decided = '';
        vec($decided, $_, 1) = 1 for keys %pending;
        (my $count, $left) = select(undef, $decided, undef, $left);
        next if $count <= 0;
        for my $number (grep { vec($decided, $_, 1) } keys %pending) {
            my ($socket, $target) = @{ delete $pending{$number} };
            local $! = unpack('i', getsockopt($socket, SOL_SOCKET, SO_ERROR));
            report($target, $! ? "$!" : '');
        }
    }
    report($_->[1], "no answer in $seconds s") for values %pending;
}
