//! OpenStack.

use std::collections::BTreeMap;

use rhai::{Dynamic, Engine};
use serde::Deserialize;
use serde_json::Value;

use super::faults::fenced;
use super::waits::WaitOptions;
use crate::base::error::{Context, Result, bail};
use crate::clients::openstack::{Cloud, Request, ResourceKind, Service, Source};
use crate::cluster::DEFAULT_TIMEOUT;
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle, Span, from_data};
use crate::script::host::task::Task;

type Connected = Handle<Cloud>;
type Kind = Data<ResourceKind>;
type Query = BTreeMap<String, Value>;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Cloud>("Cloud");

    api.section("OpenStack");
    api.add(
        "openstack(options?)",
        "Logs in, by password or application credential. Options: `secret` (`namespace/name`, with the key \
         `clouds.yaml`), `cloud` (a name in it, or in the local `clouds.yaml`), `tunnel` (reach the \
         endpoints as Services of the cluster; the default with a Secret). With none, `OS_CLOUD` or the \
         other `OS_*` variables count.",
        |task: Task, Data(source): Data<Source>| {
            task.scope.block_on(Cloud::connect(&source, task.lab().cluster(task.events()))).map(Handle)
        },
    );
    api.add(
        "resources(cloud, kind, filter?)",
        "Lists a kind: `server`, `flavor`, `compute_service`, `image`, `network`, `subnet`, `port`, \
         `agent`, `volume`, `snapshot`, `backup` or `volume_service`.",
        |task: Task, Handle(cloud): Connected, Data(kind): Kind, Data(filter): Data<Query>| {
            task.scope.block_on(cloud.list(kind, pairs(filter))).map(Data)
        },
    );
    api.add(
        "resource(cloud, kind, id)",
        "One resource, or `()`.",
        |task: Task, Handle(cloud): Connected, Data(kind): Kind, id: String| {
            task.scope.block_on(cloud.show(kind, &id)).map(Data)
        },
    );
    api.add(
        "create(cloud, kind, fields) -> Map",
        "Creates a server, network, subnet, port, volume or backup. It is marked in its description, and \
         removed when the run ends or by `labrig recover`.",
        |task: Task,
         Handle(cloud): Connected,
         Data(kind): Kind,
         Data(fields): Data<serde_json::Map<String, Value>>| {
            task.unless_planning(format!("create a {kind} in OpenStack"), || {
                let ledger = task.ledger()?;
                task.with_cluster(async |cluster| {
                    ledger.create_in_cloud(&cluster, &cloud, kind, fields.into()).await
                })
                .map(from_data)
            })
        },
    );
    api.add(
        "destroy(cloud, kind, id, options?) -> ()",
        "Deletes a resource and waits until it is gone. Options: `timeout`, and `force`, with which an \
         administrator deletes a server, volume, snapshot or backup in any state.",
        |task: Task,
         Handle(cloud): Connected,
         Data(kind): Kind,
         id: String,
         Data(options): Data<DestroyOptions>| {
            let timeout = Span::or(options.timeout, DEFAULT_TIMEOUT);
            change(&task, format!("delete the {kind} {id}"), async {
                match options.force {
                    true => cloud.remove_by_force(kind, &id, timeout, task.events()).await,
                    false => cloud.remove(kind, &id, timeout, task.events()).await,
                }
            })
        },
    );
    api.add(
        "wait_status(cloud, kind, id, status, options?) -> Map",
        "Waits for a status with no task under way, and returns the resource. An error state ends the wait \
         at once.",
        |task: Task,
         Handle(cloud): Connected,
         Data(kind): Kind,
         id: String,
         status: String,
         Data(options): Data<WaitOptions>| {
            task.unless_planning(format!("wait for the {kind} {id} to be {status}"), || {
                let timeout = Span::or(options.timeout, DEFAULT_TIMEOUT);
                task.scope
                    .block_on(cloud.await_status(kind, &id, Some(&status), timeout, task.events()))
                    .map(from_data)
            })
        },
    );
    api.add(
        "console_log(cloud, server_id, lines?)",
        "A server's console log.",
        |task: Task, Handle(cloud): Connected, id: String, lines: Option<Data<u32>>| {
            task.scope.block_on(cloud.console_log(&id, lines.map(|lines| lines.0)))
        },
    );
    api.add(
        "reboot(cloud, server_id, how) -> ()",
        "Starts a `soft` or `hard` reboot.",
        |task: Task, Handle(cloud): Connected, id: String, how: String| {
            let Ok(reboot_type) = serde_json::from_value(how.to_uppercase().into()) else {
                bail!("a reboot is soft or hard, not {how:?}")
            };
            change(&task, format!("reboot the server {id}"), cloud.reboot(&id, reboot_type))
        },
    );
    api.add(
        "live_migrate(cloud, server_id, host?) -> ()",
        "Starts a live migration.",
        |task: Task, Handle(cloud): Connected, id: String, host: Option<String>| {
            change(&task, format!("migrate the server {id}"), cloud.live_migrate(&id, host.as_deref()))
        },
    );
    api.add(
        "has_service(cloud, service)",
        "Whether the cloud's catalogue has a service, named as for `request`.",
        |task: Task, Handle(cloud): Connected, Data(service): Data<Service>| {
            task.scope.block_on(cloud.has_service(service))
        },
    );
    api.add(
        "request(cloud, service, path, options?)",
        "Any other call, to `compute`, `network`, `image`, `block-storage`, `identity` or `placement`. \
         Returns the answer, or `()` for a 404. Options: `method`, `query`, `json`. What it creates is not removed.",
        request,
    );
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DestroyOptions {
    timeout: Option<Span>,
    force: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RequestOptions {
    method: Option<String>,
    query: Query,
    json: Option<Value>,
}

fn pairs(query: Query) -> Vec<(String, String)> {
    query
        .into_iter()
        .map(|(name, value)| (name, value.as_str().map_or_else(|| value.to_string(), String::from)))
        .collect()
}

fn change<T: serde::Serialize>(
    task: &Task,
    step: String,
    call: impl Future<Output = Result<T>>,
) -> Result<Dynamic> {
    task.unless_planning(step, || {
        if task.host.declared.is_exclusive {
            task.ledger()?;
        }
        fenced(task, call).map(from_data)
    })
}

fn request(
    task: Task,
    Handle(cloud): Connected,
    Data(service): Data<Service>,
    path: String,
    Data(options): Data<RequestOptions>,
) -> Result<Dynamic> {
    let method: reqwest::Method =
        options.method.as_deref().unwrap_or("GET").to_uppercase().parse().context("method")?;
    let segments = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let request = Request {
        service,
        method: method.clone(),
        path: segments,
        query: pairs(options.query),
        body: options.json.as_ref(),
    };
    match method.is_safe() {
        true => task.scope.block_on(cloud.send(&request)).map(from_data),
        false => change(&task, format!("{method} {path} in OpenStack"), cloud.send(&request)),
    }
}
