//! From a kubeconfig to a client.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig};
use secrecy::ExposeSecret;

use super::request::Request;
use super::{Cluster, Shared};
use crate::error::{Context, Error, Result, bail, with_sources};
use crate::event::{Events, secrets};
use crate::{http_client, text};

const FIRST_ANSWER: Duration = Duration::from_secs(10);

/// Which kubeconfig, and which context of it.
#[derive(Clone, Debug, Default)]
pub struct KubeconfigChoice {
    pub path: Option<PathBuf>,
    pub context: Option<String>,
}

/// A cluster's address and credentials. Making one sends nothing.
#[derive(Clone)]
pub struct Endpoint {
    pub context: String,
    config: kube::Config,
    /// Where it can be read again.
    source: Option<KubeconfigChoice>,
}

impl Endpoint {
    /// As kubectl: the given file, else `KUBECONFIG`, else `~/.kube/config`, else the pod's own account.
    pub async fn load(choice: &KubeconfigChoice) -> Result<Self> {
        let kubeconfig = match (&choice.path, listed_files()) {
            (Some(path), _) => Kubeconfig::read_from(path),
            (None, files) if files.iter().any(|file| file.exists()) => {
                let mut present = files.iter().filter(|file| file.exists());
                present.try_fold(Kubeconfig::default(), |merged, file| {
                    merged.merge(Kubeconfig::read_from(file)?)
                })
            }
            // Never in place of a file that cannot be read: that would be another cluster than was meant.
            (None, files) => match kube::Config::incluster().ok().filter(|_| choice.context.is_none()) {
                Some(config) => return Ok(Self { context: "in-cluster".into(), config, source: None }),
                None => {
                    bail!("there is no kubeconfig at {files:?}: name one with --kubeconfig or KUBECONFIG")
                }
            },
        };
        let endpoint = Self::select(kubeconfig.map_err(unreadable)?, choice.context.clone()).await?;
        let source = KubeconfigChoice { path: choice.path.clone(), context: Some(endpoint.context.clone()) };
        Ok(Self { source: Some(source), ..endpoint })
    }

    pub async fn parse(kubeconfig: &str) -> Result<Self> {
        Self::select(Kubeconfig::from_yaml(kubeconfig).map_err(unreadable)?, None).await
    }

    async fn select(kubeconfig: Kubeconfig, context: Option<String>) -> Result<Self> {
        let Some(context) = context.or(kubeconfig.current_context.clone()).filter(|name| !name.is_empty())
        else {
            bail!("the kubeconfig has no current context: name one with --context")
        };
        let names = || kubeconfig.contexts.iter().map(|named| named.name.as_str());
        if !names().any(|name| name == context) {
            bail!("the kubeconfig has no context {context:?}{}", text::suggestion(&context, names()));
        }
        let options = KubeConfigOptions { context: Some(context.clone()), ..Default::default() };
        let is_proxy_named = names_a_proxy(&kubeconfig, &context);
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options)
            .await
            .map_err(|error| unreadable(error).within("kubeconfig"))?;
        // As in kubectl, HTTPS_PROXY does not hold for a server on this machine, such as kind's.
        let is_local = http_client::parse_url(&config.cluster_url.to_string())
            .is_ok_and(|url| http_client::is_local(&url));
        config.proxy_url.take_if(|_| is_local && !is_proxy_named);
        config.proxy_url.iter().for_each(|proxy| drop(http_client::parse_url(&proxy.to_string())));
        let credentials = [&config.auth_info.token, &config.auth_info.password];
        credentials.into_iter().flatten().for_each(|secret| secrets::register(secret.expose_secret()));
        Ok(Self { context, config, source: None })
    }

    pub fn server(&self) -> String {
        self.config.cluster_url.to_string().trim_end_matches('/').into()
    }

    pub fn default_namespace(&self) -> &str {
        &self.config.default_namespace
    }

    /// Fails unless the server answers and accepts the credentials.
    pub async fn connect(self, events: Events) -> Result<Cluster> {
        let cluster = self.into_cluster(events, true)?;
        let greeting = Request::get("/version".into()).patience(Duration::from_secs(2));
        match tokio::time::timeout(FIRST_ANSWER, cluster.silent().send(&greeting)).await {
            Ok(answer) => answer.map(|_| cluster).map_err(Error::from),
            Err(_) => bail!("{} did not answer within {}", cluster.endpoint(), text::duration(FIRST_ANSWER)),
        }
    }

    /// A new client also asks an exec plugin and reads a token file again. The server stays the same.
    pub(super) async fn client_with_current_credentials(&self) -> Result<kube::Client> {
        let mut renewed = self.clone();
        if let Some(source) = &self.source {
            let current = Self::load(source).await?;
            if current.server() == self.server() {
                renewed.config.auth_info = current.config.auth_info;
            }
        }
        renewed.client()
    }

    fn client(&self) -> Result<kube::Client> {
        let mut config = self.config.clone();
        // Retries are labrig's own, so that they end with the caller's deadline.
        config.default_retry = false;
        config.connect_timeout = Some(FIRST_ANSWER);
        match kube::Client::try_from(config) {
            Err(kube::Error::Auth(error)) => Err(Error::harness(no_credentials(&error)).within(self)),
            client => client.context(self),
        }
    }

    fn into_cluster(self, events: Events, exists: bool) -> Result<Cluster> {
        let client = self.client()?.into();
        let (gaps, catalog, feeds, fence, planned_away, searched_pods) = Default::default();
        let shared = Shared {
            client,
            gaps,
            endpoint: self,
            exists,
            catalog,
            feeds,
            fence,
            planned_away,
            searched_pods,
        };
        Ok(Cluster { shared: Arc::new(shared), events, is_dry_run: !exists })
    }
}

impl Cluster {
    /// An empty cluster, for a plan whose first step would create the real one.
    pub fn not_yet_created(context: String, events: Events) -> Result<Self> {
        let config = kube::Config::new(http::Uri::from_static("http://not-yet-created.invalid"));
        Endpoint { context, config, source: None }.into_cluster(events, false)
    }
}

impl Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (context {})", self.server(), self.context)
    }
}

/// Only the first line: the parser goes on to quote the file, credentials and all.
fn unreadable(error: kube::config::KubeconfigError) -> Error {
    Error::harness(text::first_line(&with_sources(&error)))
}

/// Without what a plugin wrote to stdout, which may hold a token.
pub(super) fn no_credentials(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecStart(error) => {
            format!("the kubeconfig's credential plugin cannot be started: {error}")
        }
        AuthError::AuthExecRun { cmd, out } => {
            let said = String::from_utf8_lossy(&out.stderr);
            let last_words = said.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
            format!("the credential plugin {cmd} failed with {}{last_words}", out.status)
        }
        AuthError::AuthExecParse(_) => "the kubeconfig's credential plugin printed no ExecCredential".into(),
        other => format!("there are no credentials: {}", text::first_line(&with_sources(other))),
    }
}

/// The client's own reader refuses a list in which one file is missing, and kubectl does not.
fn listed_files() -> Vec<PathBuf> {
    match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => dirs::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}

fn names_a_proxy(kubeconfig: &Kubeconfig, context: &str) -> bool {
    let proxy = || {
        let context = kubeconfig.contexts.iter().find(|named| named.name == context)?.context.as_ref()?;
        let cluster = kubeconfig.clusters.iter().find(|named| named.name == context.cluster)?;
        cluster.cluster.as_ref()?.proxy_url.as_ref()
    };
    proxy().is_some_and(|url| !url.is_empty())
}
