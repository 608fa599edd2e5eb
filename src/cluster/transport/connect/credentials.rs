//! What a context presents to its server at one time, with client-go's order among a user's fields.

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use url::Url;

use super::kubeconfig::{Context, UserFields};
use super::plugin::Plugin;
use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::event::secrets;
use crate::http_client::{self, Tls};

/// A pod's token and authority are replaced while it runs.
const FILES_LAST: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Credentials {
    pub authorization: Option<HeaderValue>,
    pub tls: Tls,
    pub expires: Option<Timestamp>,
}

impl Context {
    /// A plugin is not asked for a user that has credentials of its own.
    pub fn plugin(&self) -> Option<&Plugin> {
        let user = &self.user.fields;
        let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
        user.exec.as_ref().filter(|_| self.is_encrypted() && !user.has_header() && !has_certificate)
    }

    pub fn auth_provider(&self) -> Result<Option<&kube::config::AuthProviderConfig>> {
        let user = &self.user.fields;
        match user.auth_provider.as_ref().filter(|_| self.is_encrypted() && !user.has_header()) {
            Some(provider) if provider.name != "oidc" => {
                bail!("the auth-provider {:?} is not supported: use its exec plugin", provider.name)
            }
            provider => Ok(provider),
        }
    }

    /// `timeout` is that of the operation which needs them.
    pub async fn credentials(&self, timeout: Duration) -> Result<Credentials> {
        let mut credentials = if self.is_encrypted() { self.stored()? } else { Credentials::default() };
        if let Some(plugin) = self.plugin() {
            let issued =
                plugin.ask(&self.cluster.whole, credentials.tls.authorities.as_deref(), timeout).await?;
            credentials.authorization = issued.token.as_deref().map(bearer).transpose()?;
            (credentials.tls.identity, credentials.expires) = (issued.identity, issued.expires);
        }
        credentials.tls.identity.iter().for_each(|(_, key)| secrets::register(key));
        if let (None, Some((user, password))) = (&credentials.authorization, user_in(&self.url)) {
            credentials.authorization = Some(basic(&user, &password)?);
        }
        // A relay on this machine needs the token to pass on, and no wire sees it.
        if !self.is_encrypted() && credentials.authorization.is_none() && self.stays_on_this_machine() {
            credentials.authorization = self.user.fields.header()?;
            credentials.expires = Some(Timestamp::now() + FILES_LAST);
        }
        Ok(credentials)
    }

    fn is_encrypted(&self) -> bool {
        self.url.scheme() == "https"
    }

    fn stays_on_this_machine(&self) -> bool {
        self.proxy.is_none() && http_client::is_local(&self.url)
    }

    fn stored(&self) -> Result<Credentials> {
        let (cluster, user) = (&self.cluster.fields, &self.user.fields);
        let certificate = pem("client-certificate", &user.client_certificate_data, &user.client_certificate)?;
        let identity = match certificate {
            Some(certificate) => match pem("client-key", &user.client_key_data, &user.client_key)? {
                Some(key) => Some((certificate, key)),
                None => bail!("the user has a client-certificate and no client-key"),
            },
            None => None,
        };
        let authorities = pem(
            "certificate-authority",
            &cluster.certificate_authority_data,
            &cluster.certificate_authority,
        )?;
        let tls = Tls { authorities, is_unverified: cluster.insecure_skip_tls_verify, identity };
        Ok(Credentials { authorization: user.header()?, tls, expires: Some(Timestamp::now() + FILES_LAST) })
    }
}

impl UserFields {
    fn has_header(&self) -> bool {
        self.token.is_some() || self.token_file.is_some() || self.username.is_some()
    }

    /// Beside a file, the token is only what holds while the file cannot be read.
    fn header(&self) -> Result<Option<HeaderValue>> {
        let in_file = self.token_file.as_ref().map(|file| match text::read_file(file) {
            Ok(token) if token.trim().is_empty() => bail!("the tokenFile {} is empty", file.display()),
            read => read.map_err(|error| error.within("tokenFile")),
        });
        match (in_file, &self.token, &self.username) {
            (Some(Ok(token)), ..) => bearer(&token).map(Some),
            (_, Some(token), _) => bearer(token).map(Some),
            (Some(Err(error)), ..) => Err(error),
            (None, None, Some(user)) => basic(user, self.password.as_deref().unwrap_or_default()).map(Some),
            (None, None, None) => Ok(None),
        }
    }
}

fn pem(field: &str, data: &Option<String>, file: &Option<PathBuf>) -> Result<Option<String>> {
    match (data, file) {
        (Some(data), _) => match BASE64_STANDARD.decode(data.split_whitespace().collect::<String>()) {
            Ok(decoded) => Ok(Some(String::from_utf8_lossy(&decoded).into())),
            Err(_) => bail!("{field}-data is not base64"),
        },
        (None, file) => file.as_deref().map(text::read_file).transpose().map_err(|error| error.within(field)),
    }
}

/// The user and the password in a URL.
pub fn user_in(url: &Url) -> Option<(String, String)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(url.username()), decoded(url.password().unwrap_or_default())))
        .filter(|(user, _)| !user.is_empty())
}

pub fn basic(user: &str, password: &str) -> Result<HeaderValue> {
    secrets::register(password);
    header("Basic", &BASE64_STANDARD.encode(format!("{user}:{password}")))
}

fn bearer(token: &str) -> Result<HeaderValue> {
    header("Bearer", token.trim())
}

fn header(scheme: &str, secret: &str) -> Result<HeaderValue> {
    secrets::register(secret);
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}"))
        .map_err(|_| Error::harness("the token holds a line break or a control character"))?;
    header.set_sensitive(true);
    Ok(header)
}
