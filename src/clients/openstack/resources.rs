//! Servers, networks, volumes and the rest: where each lives in its API, and what can be done to it.

use std::time::{Duration, Instant};

use openstack::compute::{RebootType, ServerAction};
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Cloud, Request, Service, quota};
use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::event::Events;

/// OpenStack has no watches.
const POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceKind {
    Server,
    Flavor,
    ComputeService,
    Image,
    Network,
    Subnet,
    Port,
    Agent,
    Volume,
    Snapshot,
    Backup,
    VolumeService,
}

impl ResourceKind {
    /// The service, the path of the collection, and the key of one item in a body.
    fn place(self) -> (Service, &'static str, &'static str) {
        match self {
            Self::Server => (Service::Compute, "servers", "server"),
            Self::Flavor => (Service::Compute, "flavors", "flavor"),
            Self::ComputeService => (Service::Compute, "os-services", "service"),
            Self::Image => (Service::Image, "images", "image"),
            Self::Network => (Service::Network, "networks", "network"),
            Self::Subnet => (Service::Network, "subnets", "subnet"),
            Self::Port => (Service::Network, "ports", "port"),
            Self::Agent => (Service::Network, "agents", "agent"),
            Self::Volume => (Service::BlockStorage, "volumes", "volume"),
            Self::Snapshot => (Service::BlockStorage, "snapshots", "snapshot"),
            Self::Backup => (Service::BlockStorage, "backups", "backup"),
            Self::VolumeService => (Service::BlockStorage, "os-services", "service"),
        }
    }

    /// Whether a create can carry a mark by which a later run finds it.
    pub fn is_markable(self) -> bool {
        matches!(self, Self::Server | Self::Network | Self::Subnet | Self::Port | Self::Volume | Self::Backup)
    }
}

impl std::fmt::Display for ResourceKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.place().2)
    }
}

impl Cloud {
    pub async fn list(&self, kind: ResourceKind, filter: Vec<(String, String)>) -> Result<Vec<Value>> {
        use ResourceKind::{Backup, Flavor, Server, Snapshot, Volume};
        let (service, collection, item) = kind.place();
        let path: &[&str] = if matches!(kind, Server | Flavor | Volume | Snapshot | Backup) {
            &[collection, "detail"]
        } else {
            &[collection]
        };
        let mut items: Vec<Value> = Vec::new();
        loop {
            let marker = items.last().and_then(|last| Some(("marker".into(), last["id"].as_str()?.into())));
            let query = filter.iter().cloned().chain(marker).collect();
            let page = self
                .send(&Request { query, ..Request::new(service, Method::GET, path) })
                .await?
                .unwrap_or_default();
            let Some(found) = page[format!("{item}s")].as_array() else {
                return Err(Error::lab(format!("the list of {item}s is not served")));
            };
            items.extend(found.iter().cloned());
            let mut links = page[format!("{item}s_links")].as_array().into_iter().flatten();
            if found.is_empty() || !(page["next"].is_string() || links.any(|link| link["rel"] == "next")) {
                return Ok(items);
            }
        }
    }

    pub async fn show(&self, kind: ResourceKind, id: &str) -> Result<Option<Value>> {
        let (service, collection, item) = kind.place();
        let answer = self.send(&Request::new(service, Method::GET, &[collection, checked(id)?])).await?;
        // Glance does not wrap an image.
        Ok(answer.map(|mut answer| answer.get_mut(item).map(Value::take).unwrap_or(answer)))
    }

    /// The mark goes into the same request, so there is no moment at which the resource lacks it.
    pub async fn create(&self, kind: ResourceKind, mut fields: Value, mark: &str) -> Result<Value> {
        let (service, collection, item) = kind.place();
        json_patch::merge(&mut fields, &json!({"description": mark}));
        if kind == ResourceKind::Server {
            let tags = fields["tags"].as_array().into_iter().flatten().cloned().chain([mark.into()]);
            fields["tags"] = tags.collect();
        }
        let body = json!({item: fields});
        let answer = self
            .send(&Request { body: Some(&body), ..Request::new(service, Method::POST, &[collection]) })
            .await?;
        answer
            .map(|mut answer| answer[item].take())
            .ok_or_else(|| Error::lab(format!("something that the {item} refers to does not exist")))
    }

    /// Waits until it is gone. One that is gone already is no error.
    pub async fn remove(
        &self,
        kind: ResourceKind,
        id: &str,
        timeout: Duration,
        events: &Events,
    ) -> Result<()> {
        let (service, collection, _) = kind.place();
        self.send(&Request::new(service, Method::DELETE, &[collection, checked(id)?])).await?;
        self.await_status(kind, id, None, timeout, events).await.map(drop)
    }

    /// As [`Self::remove`], whatever state it is in, and past Nova's time for second thoughts.
    pub async fn remove_by_force(
        &self,
        kind: ResourceKind,
        id: &str,
        timeout: Duration,
        events: &Events,
    ) -> Result<()> {
        let force = json!({"os-force_delete": {}});
        let actions = match kind {
            ResourceKind::Server => vec![json!(ServerAction::ForceDelete)],
            // Even by force, Cinder deletes no volume that it takes for attached.
            ResourceKind::Volume => vec![json!({"os-reset_status": {"attach_status": "detached"}}), force],
            ResourceKind::Snapshot | ResourceKind::Backup => vec![force],
            _ => bail!("a {kind} cannot be deleted by force"),
        };
        let (service, collection, _) = kind.place();
        for action in &actions {
            let request = Request::new(service, Method::POST, &[collection, checked(id)?, "action"]);
            self.send(&Request { body: Some(action), ..request }).await?;
        }
        self.await_status(kind, id, None, timeout, events).await.map(drop)
    }

    pub async fn remove_marked(
        &self,
        kind: ResourceKind,
        mark: &str,
        timeout: Duration,
        events: &Events,
    ) -> Result<()> {
        let filter = match kind.place().0 {
            Service::Compute => vec![("tags".into(), mark.into())],
            Service::Network => vec![("description".into(), mark.into())],
            _ => Vec::new(),
        };
        // A server that ignores a filter returns everything, so the mark is checked here too.
        for marked in self.list(kind, filter).await?.iter().filter(|resource| resource["description"] == mark)
        {
            self.remove(kind, marked["id"].as_str().unwrap_or_default(), timeout, events).await?;
        }
        Ok(())
    }

    /// Waits for a status with no task under way, or with `None` until the resource is gone.
    pub async fn await_status(
        &self,
        kind: ResourceKind,
        id: &str,
        wanted: Option<&str>,
        timeout: Duration,
        events: &Events,
    ) -> Result<Value> {
        let (deadline, waiting) = (Instant::now() + timeout, events.waiting());
        let awaited = format!("the {kind} {id} to be {}", wanted.unwrap_or("gone"));
        loop {
            let resource = match (self.show(kind, id).await?, wanted) {
                (None, None) => return Ok(Value::Null),
                (None, Some(_)) => return Err(Error::lab(format!("the {kind} {id} does not exist"))),
                (Some(resource), _) => resource,
            };
            let status = resource["status"].as_str().unwrap_or_default().to_lowercase();
            if wanted.is_some_and(|wanted| wanted.eq_ignore_ascii_case(&status))
                && resource["OS-EXT-STS:task_state"].is_null()
            {
                return Ok(resource);
            }
            if status == "error_deleting" || (status.starts_with("error") && wanted.is_some()) {
                let why = resource["fault"]["message"]
                    .as_str()
                    .or(resource["fail_reason"].as_str())
                    .unwrap_or_default();
                return Err(quota::classified(
                    format!("the {kind} {id} is in the state {status} {why}").trim_end(),
                ));
            }
            if Instant::now() >= deadline {
                return Err(Error::lab(format!(
                    "timed out after {} waiting for {awaited}: it is {status}",
                    text::duration(timeout)
                )));
            }
            waiting.show(format!("{awaited}: it is {status}"));
            tokio::time::sleep(POLL).await;
        }
    }

    async fn act(&self, server: &str, action: &Value) -> Result<Value> {
        let request = Request {
            body: Some(action),
            ..Request::new(Service::Compute, Method::POST, &["servers", checked(server)?, "action"])
        };
        self.send(&request).await?.ok_or_else(|| Error::lab(format!("the server {server} does not exist")))
    }

    pub async fn reboot(&self, server: &str, reboot_type: RebootType) -> Result<Value> {
        self.act(server, &json!(ServerAction::Reboot { reboot_type })).await
    }

    pub async fn live_migrate(&self, server: &str, host: Option<&str>) -> Result<Value> {
        self.act(server, &json!({"os-migrateLive": {"host": host, "block_migration": "auto"}})).await
    }

    pub async fn console_log(&self, server: &str, lines: Option<u32>) -> Result<String> {
        let action = ServerAction::GetConsoleOutput { length: lines.map(u64::from) };
        let answer = self.act(server, &json!(action)).await?;
        Ok(answer["output"].as_str().unwrap_or_default().into())
    }
}

/// An empty id would address the whole collection.
fn checked(id: &str) -> Result<&str> {
    if matches!(id, "" | "." | "..") || id.contains('/') {
        bail!("{id:?} is not an id");
    }
    Ok(id)
}
