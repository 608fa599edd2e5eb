//! Which proxy leads to the API server, by the rules of Go's `httpproxy`.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use crate::base::error::{Result, bail};
use crate::http_client;

/// `named` is the cluster's `proxy-url`, to which no exemption applies.
pub fn choose(named: Option<&str>, server: &Url) -> Result<Option<Url>> {
    let from_environment = format!("{}_PROXY", server.scheme().to_uppercase());
    let (origin, written) = match (named, variable(&from_environment)) {
        (Some(named), _) => ("proxy-url", named.into()),
        (None, Some(written)) if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) => {
            (from_environment.as_str(), written)
        }
        _ => return Ok(None),
    };
    let written = if written.contains("://") { written } else { format!("http://{written}") };
    match http_client::parse_url(&written) {
        Ok(proxy) if proxy.has_host() && ["http", "https", "socks5", "socks5h"].contains(&proxy.scheme()) => {
            Ok(Some(proxy))
        }
        _ => bail!("{origin} is not the URL of an HTTP, HTTPS or SOCKS5 proxy"),
    }
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn is_exempt(server: &Url, no_proxy: &str) -> bool {
    let address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let host = server.host_str().unwrap_or_default();
    let matches = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address(host).is_some_and(|host| network.contains(&host));
        }
        let (name, port) = entry.rsplit_once(':').filter(|_| address(entry).is_none()).unwrap_or((entry, ""));
        let is_host = match (address(host), name.trim_start_matches('*')) {
            (Some(host), _) => address(name) == Some(host),
            (None, "") => false,
            (None, below) if below.starts_with('.') => host.ends_with(below),
            (None, _) => host == name || host.ends_with(&format!(".{name}")),
        };
        entry == "*" || (is_host && (port.is_empty() || port.parse().ok() == server.port_or_known_default()))
    };
    http_client::is_local(server) || no_proxy.to_lowercase().split(',').map(str::trim).any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, exempting, others) in [
            (
                "https://API.lab.test:6443",
                &["*", "LAB.test", ".lab.test", "*.lab.test", "a, ,api.lab.test:6443,"][..],
                &["", ",", "b.test", ".api.lab.test", "lab.test:443", "10.0.0.0/8", ":6443"][..],
            ),
            (
                "https://10.1.2.3",
                &["10.1.2.3", "10.1.2.3:443", "10.9.9.9/8"],
                &["2.3", "10.1.2.3:80", "11.0.0.0/8"],
            ),
            ("http://[fd00::1]", &["fd00::1", "[fd00:0::1]:80", "fd00::/8"], &["fd00::2", "[fd00::1]:81"]),
            ("https://localhost", &[""], &[]),
        ] {
            let server = Url::parse(server).unwrap();
            exempting.iter().for_each(|list| assert!(is_exempt(&server, list), "{server} by {list:?}"));
            others.iter().for_each(|list| assert!(!is_exempt(&server, list), "{server} by {list:?}"));
        }
    }
}
