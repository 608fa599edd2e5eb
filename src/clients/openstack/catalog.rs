//! Where a service is: at its override, or in the token's catalogue by region and interface.

use std::fmt;
use std::sync::{Arc, LazyLock};

use openstack::EndpointFilters;
use openstack::auth::AuthType;
use openstack::session::ServiceType;
use osauth::{ApiVersion, ErrorKind};
use regex::Regex;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;

use super::config::Config;
use super::{Service, login};
use crate::base::error::Result;
use crate::http_client;

static VERSIONED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^/]/v\d+(\.\d+)?(/|$)").expect("a valid pattern"));

const SERVICES: [Service; 6] = {
    use Service::{BlockStorage, Compute, Identity, Image, Network, Placement};
    [Compute, Network, Image, BlockStorage, Identity, Placement]
};

/// What a login gives.
pub struct Token {
    pub value: String,
    /// Keystone's description of it, with the catalogue.
    pub about: Value,
    pub config: Arc<Config>,
}

/// A service as the session asks for it.
#[derive(Clone, Copy)]
pub struct Api {
    service: Service,
    is_overridden: bool,
}

impl Service {
    /// Its types in a catalogue, the best first.
    fn types(self) -> &'static [&'static str] {
        match self {
            Self::Compute => &["compute"],
            Self::Network => &["network"],
            Self::Image => &["image"],
            Self::BlockStorage => &["block-storage", "volumev3", "volume", "block-store"],
            Self::Identity => &["identity"],
            Self::Placement => &["placement"],
        }
    }

    /// Placement has none in its paths, and its version document has an empty link.
    fn version(self) -> Option<&'static str> {
        match self {
            Self::Compute => Some("v2.1"),
            Self::Network => Some("v2.0"),
            Self::Image => Some("v2"),
            Self::BlockStorage | Self::Identity => Some("v3"),
            Self::Placement => None,
        }
    }
}

impl Config {
    pub fn api(&self, service: Service) -> Api {
        Api { service, is_overridden: self.endpoint_override(service).is_some() }
    }

    /// The values of the first of such as `compute_interface` that is set.
    fn of_service(&self, service: Service, options: &[&str]) -> Vec<String> {
        let names = options
            .iter()
            .flat_map(|option| service.types().iter().map(move |name| format!("{name}_{option}")));
        self.first_set(names)
    }

    fn first_set(&self, names: impl IntoIterator<Item = String>) -> Vec<String> {
        let mut values = names.into_iter().map(|name| self.options.all(&name.replace('-', "_")));
        values.find(|values| !values.is_empty()).unwrap_or_default()
    }

    /// The service's own, else the cloud's.
    fn selecting(&self, service: Service, options: &[&str]) -> Vec<String> {
        let own = self.of_service(service, options);
        if own.is_empty() { self.first_set(options.iter().map(ToString::to_string)) } else { own }
    }

    fn endpoint_override(&self, service: Service) -> Option<String> {
        let url = self.of_service(service, &["endpoint_override", "endpoint"]).pop()?;
        Some(self.options.filled_in(&url).trim_end_matches('/').into())
    }
}

impl Token {
    fn endpoint(&self, service: Service) -> Result<Option<Url>> {
        let is_switched_off =
            |name: &&str| self.config.options.is(&format!("has_{}", name.replace('-', "_")), false);
        let url = match (self.overridden(service).or_else(|| self.listed(service)), service) {
            _ if service.types().iter().any(is_switched_off) => return Ok(None),
            (Some(url), _) => url,
            // A token without a scope has no catalogue.
            (None, Service::Identity) if self.about["catalog"].is_null() => {
                login::identity_root(&self.config.auth_url)?
            }
            (None, _) => return Ok(None),
        };
        let url = http_client::parse_url(&url)?;
        http_client::require_dialable(&url).map(|()| Some(url))
    }

    /// It is not asked for its versions: their links may lead to the address that it replaces.
    fn overridden(&self, service: Service) -> Option<String> {
        let fill = |url: String, of: &str| {
            url.replace(&format!("%({of}_id)s"), self.about[of]["id"].as_str().unwrap_or_default())
        };
        let url = ["project", "user"].into_iter().fold(self.config.endpoint_override(service)?, fill);
        Some(match service.version().filter(|_| !VERSIONED.is_match(&url)) {
            Some(version) => format!("{url}/{version}"),
            None => url,
        })
    }

    fn listed(&self, service: Service) -> Option<String> {
        let or = |given: Vec<String>, usual: &[&str]| match given.is_empty() {
            true => usual.iter().map(ToString::to_string).collect(),
            false => given,
        };
        let types = or(self.config.of_service(service, &["service_type"]), service.types());
        let interfaces = or(self.config.selecting(service, &["endpoint_type", "interface"]), &["public"]);
        let region = self.config.selecting(service, &["region_name"]).pop();
        let name = self.config.of_service(service, &["service_name"]).pop();
        let is =
            |wanted: &Option<String>, value: &Value| wanted.as_ref().is_none_or(|wanted| value == wanted);
        let find = |service_type: &str, interface: &str| {
            let entries = self.about["catalog"].as_array()?.iter();
            entries
                .filter(|entry| entry["type"] == service_type && is(&name, &entry["name"]))
                .flat_map(|entry| entry["endpoints"].as_array().into_iter().flatten())
                .filter(|end| end["interface"] == interface.trim_end_matches("URL"))
                .filter(|end| is(&region, &end["region"]) || is(&region, &end["region_id"]))
                .find_map(|end| end["url"].as_str().filter(|url| !url.is_empty()).map(String::from))
        };
        types
            .iter()
            .find_map(|service_type| interfaces.iter().find_map(|interface| find(service_type, interface)))
    }
}

#[async_trait::async_trait]
impl AuthType for Token {
    async fn authenticate(
        &self,
        _: &Client,
        request: RequestBuilder,
    ) -> Result<RequestBuilder, osauth::Error> {
        Ok(request.header("X-Auth-Token", &self.value))
    }

    async fn get_endpoint(&self, _: &Client, name: &str, _: &EndpointFilters) -> Result<Url, osauth::Error> {
        let service = SERVICES.into_iter().find(|service| service.types()[0] == name);
        match service.map_or(Ok(None), |service| self.endpoint(service)) {
            Ok(Some(url)) => Ok(url),
            Ok(None) => {
                let lack = format!("the catalogue has no {name} in the cloud's region and interface");
                Err(osauth::Error::new(ErrorKind::EndpointNotFound, lack))
            }
            Err(error) => Err(osauth::Error::new(ErrorKind::InvalidConfig, error.message)),
        }
    }

    /// A new login makes a new session.
    async fn refresh(&self, _: &Client) -> Result<(), osauth::Error> {
        Ok(())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a token")
    }
}

impl ServiceType for Api {
    fn catalog_type(&self) -> &'static str {
        self.service.types()[0]
    }

    fn major_version_supported(&self, version: ApiVersion) -> bool {
        self.service.version().is_some_and(|own| own.starts_with(&format!("v{}", version.0)))
    }

    fn version_discovery_supported(&self) -> bool {
        !self.is_overridden && self.service.version().is_some()
    }
}
