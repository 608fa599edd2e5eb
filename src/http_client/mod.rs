//! The HTTP client for everything but the API server. It never dials the metadata address: on a cloud
//! runner that is the provider's own service, and only a guest may ask it.

mod tls;

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::redirect::Policy;
use url::{Host, Url};

pub use tls::Tls;

use crate::base::error::{Context, Result, bail};

const MOST_REDIRECTS: usize = 10;
const REFUSAL: &str = "labrig does not dial link-local addresses: only a guest asks for metadata";

/// A client for requests to `url`.
pub fn builder(url: &Url, timeout: Duration) -> Result<reqwest::ClientBuilder> {
    require_dialable(url)?;
    let redirects = Policy::custom(|attempt| match attempt.previous().len() {
        _ if address(attempt.url()).is_some_and(is_link_local) => attempt.error(REFUSAL),
        MOST_REDIRECTS.. => attempt.error("too many redirects"),
        _ => attempt.follow(),
    });
    let builder =
        reqwest::Client::builder().timeout(timeout).redirect(redirects).dns_resolver(Arc::new(Guarded));
    Ok(if is_local(url) { builder.no_proxy() } else { builder })
}

/// Trusts the authorities in `pem` besides the usual ones.
pub fn trusting(client: reqwest::ClientBuilder, pem: &str) -> reqwest::Result<reqwest::ClientBuilder> {
    let authorities = reqwest::Certificate::from_pem_bundle(pem.as_bytes())?;
    Ok(authorities.into_iter().fold(client, reqwest::ClientBuilder::add_root_certificate))
}

/// For a URL that a client is to ask besides the one that it was built for.
pub fn require_dialable(url: &Url) -> Result<()> {
    if address(url).is_some_and(is_link_local) {
        bail!("{REFUSAL}");
    }
    Ok(())
}

pub fn is_local(url: &Url) -> bool {
    url.host_str() == Some("localhost") || address(url).is_some_and(|address| address.is_loopback())
}

/// A password in it is masked from now on.
pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).context(format!("{text:?} is not a URL"))?;
    if let Some(password) = url.password() {
        crate::event::secrets::register(password);
    }
    Ok(url)
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(IpAddr::from(address).to_canonical()),
        Host::Domain(_) => None,
    }
}

fn is_link_local(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// The system's resolver, for names that do not lead to a link-local address.
struct Guarded;

impl Resolve for Guarded {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::task::spawn_blocking(move || (name.as_str(), 0).to_socket_addrs()).await??;
            let addresses: Vec<SocketAddr> = found.filter(|address| !is_link_local(address.ip())).collect();
            if addresses.is_empty() { Err(REFUSAL.into()) } else { Ok(Box::new(addresses.into_iter()) as _) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No client is built here, so nothing could be sent even if the guard were gone.
    #[test]
    fn the_metadata_address_is_refused_however_it_is_spelled() {
        let is_refused = |url: &str| builder(&parse_url(url).unwrap(), Duration::ZERO).is_err();
        for url in [
            "http://169.254.169.254/",
            "http://2852039166/",
            "http://[::ffff:169.254.169.254]/",
            "http://[fe80::a9fe:a9fe]/",
        ] {
            assert!(is_refused(url), "{url}");
        }
        assert!(!is_refused("http://127.0.0.1:8775/"));
    }
}
