// IPv4 addresses as numbers, and networks as their `first` and `last` address.

// `()` if the text is no address. A leading zero is none, since some readers take it for octal.
fn address(text) {
    if !text.matches(#"^((0|[1-9][0-9]{0,2})\.){3}(0|[1-9][0-9]{0,2})$"#) {
        return;
    }
    let octets = text.split(".").map(|octet| parse_int(octet));
    if octets.all(|octet| octet < 256) { octets.reduce(|sum, octet| sum * 256 + octet, 0) }
}

// `()` if the text is no CIDR, or has bits set behind its prefix.
fn network(text) {
    let parts = text.captures("^([0-9.]+)/([0-9]|[12][0-9]|3[0-2])$") ?? ["", "0"];
    let first = address(parts[0]);
    let size = 1 << (32 - parse_int(parts[1]));
    if first != () && first % size == 0 { #{ first: first, last: first + size - 1 } }
}

// Whether the networks together hold every address that the internet can send from.
fn cover_the_internet(cidrs) {
    let not_routed = [
        "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
        "192.0.2.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
    ];
    let networks = (cidrs + not_routed).map(|cidr| network(cidr));
    networks.sort(|one, other| one.first - other.first);
    let first_gap = 0;
    for next in networks {
        if next.first > first_gap {
            return false;
        }
        first_gap = max(first_gap, next.last + 1);
    }
    true
}
