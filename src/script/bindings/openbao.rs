//! OpenBao.

use std::time::Duration;

use rhai::Engine;
use serde::Deserialize;
use serde_json::Value;

use super::faults::fenced;
use crate::base::error::Result;
use crate::clients::openbao::{self, InitOptions, KeyStore, OpenBao};
use crate::cluster::{Cluster, Selection};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle, Span};
use crate::script::host::task::Task;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<OpenBao>("OpenBao");

    api.section("OpenBao");
    api.add(
        "openbao(pod, client_secret, options)",
        "Opens a tunnel to a server's pod, ready or not, with the certificate in a cert-manager Secret. \
         Options: `server_name` (required; a name in the server's certificate), `port` (8200), and `timeout` \
         (150 s), for how long a server that is starting is asked again.",
        connect,
    );
    api.add(
        "seal_status(bao) -> Map",
        "The server's seal status, with `initialized` and `sealed`.",
        |task: Task, bao: Server| task.scope.block_on(own(bao, &task).seal_status()).map(Data),
    );
    api.add(
        "initialize(bao, keys, options?)",
        "Initialises the server unless it is, and stores the output under `keys`, a map of a Secret's \
         `namespace`, `name` and `key`. It finishes what a killed run began. Options: `shares` (5), \
         `threshold` (3).",
        |task: Task, bao: Server, Data(keys): Data<KeyStore>, Data(options): Data<InitOptions>| {
            let cluster = task.changing(async |cluster| Ok(cluster))?;
            own(bao, &task).initialize(&task.scope, &cluster, &keys, &options)
        },
    );
    api.add(
        "unseal(bao, keys)",
        "Unseals the server with the stored shares, unless it is unsealed.",
        |task: Task, bao: Server, Data(keys): Data<KeyStore>| {
            change(&task, async |cluster| own(bao, &task).unseal(&cluster, &keys).await)
        },
    );
    api.add(
        "as_root(bao, keys)",
        "The same connection, with the stored root token.",
        |task: Task, Handle(bao): Server, Data(keys): Data<KeyStore>| {
            task.with_cluster(async |cluster| bao.as_root(&cluster, &keys).await).map(Handle)
        },
    );
    api.add(
        "with_token(bao, token)",
        "The same connection, with this token.",
        |Handle(bao): Server, token: String| Ok(Handle(bao.with_token(&token))),
    );
    api.add(
        "read(bao, path)",
        "The `data` at a path, or `()` where the server says that there is none.",
        |task: Task, bao: Server, path: String| task.scope.block_on(own(bao, &task).read(&path)).map(Data),
    );
    api.add(
        "write(bao, path, body)",
        "Writes to a path.",
        |task: Task, bao: Server, path: String, body: Value| {
            change(&task, async |_| own(bao, &task).write(&path, &body).await)
        },
    );
    api.add(
        "seed(bao, mount, path, values)",
        "Writes a KV version 2 secret unless the path has ever held one, and returns whether it did.",
        |task: Task, bao: Server, mount: String, path: String, values: Value| {
            change(&task, async |_| own(bao, &task).seed(&mount, &path, &values).await)
        },
    );
}

type Server = Handle<OpenBao>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectOptions {
    server_name: String,
    port: Option<u16>,
    timeout: Option<Span>,
}

fn connect(
    task: Task,
    pod: Selection,
    client_secret: Selection,
    Data(given): Data<ConnectOptions>,
) -> Result<Server> {
    let patience = Span::or(given.timeout, Duration::from_secs(150));
    let options =
        openbao::Options { server_name: given.server_name, port: given.port.unwrap_or(8200), patience };
    task.with_cluster(async |cluster| {
        OpenBao::connect(&cluster, &pod, &cluster.get(&client_secret).await?, &options).await
    })
    .map(Handle)
}

fn change<T>(task: &Task, write: impl AsyncFnOnce(Cluster) -> Result<T>) -> Result<T> {
    fenced(task, write(task.changing(async |cluster| Ok(cluster))?))
}

/// The connection may have been opened by another task.
fn own(Handle(bao): Server, task: &Task) -> OpenBao {
    bao.reporting_to(task.events().clone())
}
