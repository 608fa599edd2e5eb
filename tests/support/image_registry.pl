#!/usr/bin/perl
# A stand-in for an image registry, on a node's loopback. It serves the files below a directory by their paths.
use strict;
use warnings;
use IO::Socket::INET;

my $root   = shift;
my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1:5000', Listen => 16, ReuseAddr => 1) or die $!;
$| = 1;
print "listening\n";
while (my $client = $server->accept) {
    # containerd tries TLS first.
    my $first;
    next unless read($client, $first, 1) && $first ne "\x16";
    my ($method, $path) = split ' ', $first . <$client>;
    while (<$client>) { last if /^\r?$/ }
    my $found = open my $file, '<', "$root$path";
    my $body  = $found ? do { local $/; <$file> } : '';
    print $client 'HTTP/1.1 ', ($found ? '200 OK' : '404 Not Found'), "\r\nConnection: close\r\n",
      "Content-Type: application/vnd.docker.distribution.manifest.v2+json\r\n",
      'Content-Length: ', length $body, "\r\n\r\n", $method eq 'HEAD' ? '' : $body;
}
