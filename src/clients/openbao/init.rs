//! Initialising and unsealing. The server hands out its keys exactly once, so every step here is
//! ordered around not losing that one reply:
//!
//! 1. prove that the Secret and the rescue file can be written;
//! 2. call init once, beyond the reach of cancellation and retries;
//! 3. put the reply on disk before anything else;
//! 4. write the Secret, read it back, and only then delete the file.
//!
//! A run that finds the file goes on at step 4.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{OpenBao, RETRY_PAUSE};
use crate::base::error::{Context, Error, Result, bail};
use crate::base::{paths, text};
use crate::cluster::{ApplyOptions, Cluster, Selection, Subject};
use crate::event::secrets;
use crate::manifest::{Object, ObjectId};
use crate::run::Scope;

/// Giving up on the reply loses the keys, so this is as good as no limit.
pub(super) const INIT_TIMEOUT: Duration = Duration::from_secs(3600);

const WITHOUT_KEYS: &str = "OpenBao is sealed, and only those keys open it: restore the Secret. If a run was killed \
    while the server answered its init, they are lost, but the store is still empty: tear the lab down and deploy again";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InitOptions {
    pub shares: u8,
    pub threshold: u8,
}

impl Default for InitOptions {
    fn default() -> Self {
        Self { shares: 5, threshold: 3 }
    }
}

/// The key of a Secret that holds the init output.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyStore {
    namespace: String,
    name: String,
    key: String,
}

/// What `bao operator init -format=json` prints. Other programs read the Secret by these names.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Keys {
    unseal_keys_b64: Vec<String>,
    unseal_keys_hex: Vec<String>,
    unseal_shares: usize,
    unseal_threshold: u8,
    recovery_keys_b64: Vec<String>,
    recovery_keys_hex: Vec<String>,
    root_token: String,
}

#[derive(Serialize, Deserialize)]
struct RescueFile {
    version: u32,
    keys: Keys,
}

impl OpenBao {
    /// Initialises the server unless it is, and finishes what a killed run began.
    pub fn initialize(
        &self,
        scope: &Scope,
        cluster: &Cluster,
        store: &KeyStore,
        options: &InitOptions,
    ) -> Result<()> {
        let (status, rescue) =
            scope.block_on(async { Ok((self.seal_status().await?, store.rescue_path(cluster).await?)) })?;
        if status["initialized"] == true && !rescue.exists() {
            return Ok(());
        }
        if !self.may_write(format!("initialise OpenBao and store its keys in {}", store.id())) {
            return Ok(());
        }
        if status["initialized"] != true {
            scope.block_on(store.prepare(cluster, &rescue))?;
            scope.block_to_the_end(self.call_init(options, &rescue, store, cluster))?;
        } else {
            self.events.note(format!("resuming with the keys in {}", rescue.display()));
        }
        if !rescue.exists() {
            return Ok(());
        }
        let saved: RescueFile = parse_keys(&text::read_file(&rescue)?, rescue.display())?;
        let stored = scope.block_on(store.write(cluster, saved.keys.registered(), self.patience));
        stored.map_err(|error| Error {
            message: format!("{error}\n  the keys are safe in {}: run again", rescue.display()),
            ..error
        })?;
        std::fs::remove_file(&rescue).context(rescue.display())
    }

    /// Sends shares until the server is unsealed. A Raft follower must have joined first, which takes a moment.
    pub async fn unseal(&self, cluster: &Cluster, store: &KeyStore) -> Result<()> {
        let mut status = self.seal_status().await?;
        if status["sealed"] == false || !self.may_write("unseal OpenBao".into()) {
            return Ok(());
        }
        let keys = store
            .required(cluster)
            .await
            .map_err(|error| Error { message: format!("{error}\n  {WITHOUT_KEYS}"), ..error })?;
        let (deadline, waiting) = (Instant::now() + self.patience, self.events.waiting());
        let mut refusal = String::new();
        while Instant::now() < deadline {
            for share in &keys.unseal_keys_b64 {
                let reply = self.send(Method::PUT, "sys/unseal", Some(&json!({"key": share}))).await?;
                refusal = reply.errors();
                if refusal.contains("not initialized") {
                    break;
                }
                status = reply.successful("sys/unseal")?;
                if status["sealed"] == false {
                    return Ok(());
                }
                // The threshold was reached; a follower then stays sealed until it has the leader's data.
                if status["progress"] == 0 {
                    break;
                }
            }
            waiting.show(format!("OpenBao to unseal {refusal}"));
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        Err(Error::lab(format!("OpenBao is still sealed after {} {refusal}", text::duration(self.patience))))
    }

    pub async fn as_root(&self, cluster: &Cluster, store: &KeyStore) -> Result<Self> {
        Ok(self.with_token(&store.required(cluster).await?.root_token))
    }

    async fn call_init(
        &self,
        options: &InitOptions,
        rescue: &std::path::Path,
        store: &KeyStore,
        cluster: &Cluster,
    ) -> Result<()> {
        let request = json!({"secret_shares": options.shares, "secret_threshold": options.threshold});
        let reply = self.send_once(Method::PUT, "sys/init", Some(&request)).await;
        let reply = reply
            .and_then(|reply| reply.successful("sys/init"))
            .map_err(|error| error.within("init is not tried twice"))?;
        let strings = |field: &str| Vec::<String>::deserialize(&reply[field]).unwrap_or_default();
        let keys = Keys {
            unseal_keys_b64: strings("keys_base64"),
            unseal_keys_hex: strings("keys"),
            unseal_shares: strings("keys").len(),
            unseal_threshold: options.threshold,
            recovery_keys_b64: strings("recovery_keys_base64"),
            recovery_keys_hex: strings("recovery_keys"),
            root_token: reply["root_token"].as_str().unwrap_or_default().into(),
        };
        let file = RescueFile { version: 1, keys };
        file.keys.registered();
        match paths::write_credential(rescue, json!(file).to_string().as_bytes()) {
            Ok(()) => Ok(()),
            // The disk has failed since it was tried. The Secret is the one place left.
            Err(_) => store.write(cluster, &file.keys, INIT_TIMEOUT).await,
        }
    }
}

impl KeyStore {
    fn id(&self) -> ObjectId {
        ObjectId::new("", "Secret", &self.namespace, &self.name)
    }

    /// Named by the namespace's UID: another cluster, or a lab deployed anew, never takes up these keys.
    async fn rescue_path(&self, cluster: &Cluster) -> Result<PathBuf> {
        let namespace = Subject::from(&ObjectId::new("", "Namespace", "", &self.namespace));
        let namespace = cluster.get(&namespace.into()).await?;
        Ok(paths::state()?.join("openbao").join(format!("{}-{}.json", namespace.uid(), self.name)))
    }

    /// Proves, before there are keys to lose, that both places for them can be written.
    async fn prepare(&self, cluster: &Cluster, rescue: &std::path::Path) -> Result<()> {
        let trial = rescue.with_extension("trial");
        paths::write_credential(&trial, &[0; 4096])?;
        std::fs::remove_file(&trial).context(trial.display())?;
        let refusal = |why: String| {
            Error::harness(format!(
                "OpenBao was not initialised, because its keys could not be stored: {why}"
            ))
        };
        let existing = self.secret(cluster).await.map_err(|error| refusal(error.message))?;
        let rejections =
            cluster.rejections(vec![self.manifest(existing.as_ref(), "{}")], Duration::from_secs(30)).await;
        match rejections.map_err(|error| refusal(error.message))?.pop() {
            Some(rejection) => Err(refusal(rejection)),
            None if rescue.exists() => {
                // The server has lost the storage that these keys open. They are kept in case it comes back.
                let aside = rescue.with_extension(format!("{}.json", jiff::Timestamp::now().as_second()));
                std::fs::rename(rescue, aside).context(rescue.display())
            }
            None => Ok(()),
        }
    }

    async fn write(&self, cluster: &Cluster, keys: &Keys, patience: Duration) -> Result<()> {
        let existing = self.secret(cluster).await?;
        let manifest = self.manifest(existing.as_ref(), &format!("{:#}", json!(keys)));
        cluster.apply(vec![manifest], &ApplyOptions { patience, ..ApplyOptions::default() }).await?;
        if self.required(cluster).await? != *keys {
            bail!("{} does not hold the keys that were just written to it", self.id());
        }
        Ok(())
    }

    /// Whatever the Secret held before stays in it, under another key: it may open a volume that comes back.
    fn manifest(&self, existing: Option<&Object>, content: &str) -> Object {
        let mut data = existing.and_then(|secret| secret["data"].as_object().cloned()).unwrap_or_default();
        let encoded = Value::from(BASE64_STANDARD.encode(content));
        if let Some(earlier) =
            data.insert(self.key.clone(), encoded.clone()).filter(|earlier| *earlier != encoded)
        {
            data.insert(format!("{}.before-{}", self.key, jiff::Timestamp::now().as_second()), earlier);
        }
        let metadata = json!({"namespace": self.namespace, "name": self.name});
        Object(
            json!({"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "metadata": metadata, "data": data}),
        )
    }

    async fn secret(&self, cluster: &Cluster) -> Result<Option<Object>> {
        Ok(cluster.list(&Selection::from(Subject::from(&self.id()))).await?.pop())
    }

    async fn required(&self, cluster: &Cluster) -> Result<Keys> {
        let secret = cluster
            .get(&Subject::from(&self.id()).into())
            .await
            .map_err(|error| error.within("OpenBao's keys"))?;
        let keys: Keys = parse_keys(&secret.secret_value(&self.key)?, self.id())?;
        if keys.registered().root_token.is_empty() && keys.unseal_keys_b64.is_empty() {
            bail!("{} holds neither root_token nor unseal_keys_b64", self.id());
        }
        Ok(keys)
    }
}

impl Keys {
    fn registered(&self) -> &Self {
        let shares =
            [&self.unseal_keys_b64, &self.unseal_keys_hex, &self.recovery_keys_b64, &self.recovery_keys_hex];
        shares.into_iter().flatten().chain([&self.root_token]).for_each(|secret| secrets::register(secret));
        self
    }
}

/// The parser's own message is left out: it would quote the keys.
fn parse_keys<T: serde::de::DeserializeOwned>(text: &str, origin: impl std::fmt::Display) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|_| Error::harness(format!("{origin} does not hold OpenBao's init output")))
}
