//! Choosing the cluster, and making and removing a kind cluster or a sandbox.

use std::path::PathBuf;

use rhai::Dynamic;
use serde::Deserialize;
use serde_json::{Value, json};

use super::paths::{Located, Present};
use crate::base::error::{Result, bail};
use crate::event::lock;
use crate::script::host::api::Api;
use crate::script::host::convert::Data;
use crate::script::host::declare::Declaring;
use crate::script::host::task::Task;
use crate::target::kind::Kind;
use crate::target::sandbox::{self, Sandbox};
use crate::target::{ExternalSetting, Progress, Target, Wanted};

pub fn register(api: &mut Api) {
    api.section("Targets");
    api.add(
        "target(default, options?)",
        "Declares the cluster that the scenario wants, and returns the one it gets: `kind`, `external` or \
         `sandbox`. `default` is `kind` (options: `cluster`, `provider`, and `external_setting`, the flag \
         that asks for an external cluster), `sandbox` (the running one, and no other) or `own-sandbox`. \
         Without it a scenario acts on the kubeconfig's context.",
        target,
    );
    api.add(
        "cluster() -> Map",
        "The cluster's `server`, `context`, default `namespace` and `target`.",
        |task: Task| {
            task.with_cluster(async |cluster| {
                let (endpoint, target) = (cluster.endpoint(), task.lab().target.name().to_string());
                let namespace = endpoint.default_namespace();
                Ok(Data(json!({
                    "server": endpoint.server(),
                    "context": endpoint.context,
                    "namespace": namespace,
                    "target": target,
                })))
            })
        },
    );
    api.add("kind_exists()", "Whether the kind cluster exists.", |task: Task| {
        task.scope.block_on(kind(&task)?.exists())
    });
    api.add("kind_nodes()", "The names of its node containers.", |task: Task| {
        task.scope.block_on(kind(&task)?.nodes()).map(Data)
    });
    api.add(
        "kind_create(config) -> ()",
        "Creates it from a map in the form of kind's config file.",
        |task: Task, config: Value| {
            let kind = kind(&task)?;
            task.unless_planning(format!("create the kind cluster {}", kind.name), || {
                let waiting = task.events().waiting();
                waiting.show(format!("kind to create the cluster {}", kind.name));
                task.scope.block_on(kind.create(&config)).map(Dynamic::from)
            })
        },
    );
    api.add("kind_delete() -> ()", "Deletes it.", |task: Task| {
        let kind = kind(&task)?;
        task.unless_planning(format!("delete the kind cluster {}", kind.name), || {
            remove(&task, || task.scope.block_on(kind.delete()))
        })
    });
    api.add("sandbox_obstacle()", "Why this machine cannot run sandbox nodes; empty if it can.", || {
        Ok(sandbox::can_run_nodes().err().map(|obstacle| obstacle.message).unwrap_or_default())
    });
    api.add(
        "sandbox_up(nodes) -> String",
        "Starts the sandbox. With 0 nodes it is a control plane alone.",
        sandbox_up,
    );
    api.add(
        "sandbox_build(recipe_dir) -> String",
        "Builds an image, or finds it in the cache. The sandbox need not be up.",
        |task: Task, Present(recipe)| {
            task.unless_planning(format!("build the image {}", recipe.written), || {
                Ok(build(&task, &recipe)?.name().into())
            })
        },
    );
    api.add(
        "sandbox_load(recipe_dir) -> ()",
        "Builds an image and puts it on every node.",
        |task: Task, Present(recipe)| {
            task.unless_planning(format!("load the image {}", recipe.written), || {
                own_sandbox(&task)?
                    .0
                    .load_image(&build(&task, &recipe)?, &Progress::of(&task.scope))
                    .map(Dynamic::from)
            })
        },
    );
    api.add("sandbox_down() -> ()", "Removes the sandbox.", |task: Task| {
        task.unless_planning("remove the sandbox", || remove(&task, || own_sandbox(&task)?.0.down()))
    });
}

/// On a sandbox, its pinned tools come before those on the `PATH`, which may have none.
pub fn sandbox_tools(task: &Task) -> Result<Option<PathBuf>> {
    let mut tools = lock(&task.host.tools);
    if tools.is_none() && matches!(task.lab().target, Target::Sandbox { .. }) {
        *tools = Some(sandbox::tools(&Progress::of(&task.scope))?);
    }
    Ok(tools.clone())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TargetOptions {
    cluster: Option<String>,
    provider: Option<String>,
    external_setting: Option<String>,
}

fn target(declaring: Declaring, default: String, Data(options): Data<TargetOptions>) -> Result<String> {
    let mut declared = declaring.0.borrow_mut();
    let mut external = ExternalSetting::default();
    if let Some(name) = options.external_setting {
        let setting = declared.settings.find(&name)?;
        external = ExternalSetting { value: setting.value.as_bool().ok().filter(|_| setting.is_given), name };
    }
    declared.wanted = match (default.as_str(), options.cluster) {
        ("kind", Some(cluster)) => Wanted::Kind {
            cluster: Kind::named(&cluster, options.provider.filter(|provider| !provider.is_empty())),
            external,
        },
        ("kind", None) => bail!("the target kind needs the option cluster"),
        ("sandbox", _) => Wanted::Sandbox,
        ("own-sandbox", _) => Wanted::OwnSandbox,
        _ => bail!("a scenario's target is kind, sandbox or own-sandbox"),
    };
    let chosen = declared
        .target()
        .inspect_err(|refusal| _ = declared.settings.refusal.get_or_insert(refusal.clone()))?;
    Ok(chosen.name().to_string())
}

fn kind(task: &Task) -> Result<&Kind> {
    let Target::Kind(kind) = &task.lab().target else { bail!("the target is not kind") };
    Ok(kind)
}

fn own_sandbox(task: &Task) -> Result<(&Sandbox, bool)> {
    let Target::Sandbox { sandbox, is_own } = &task.lab().target else {
        bail!("the target is not a sandbox")
    };
    Ok((sandbox, *is_own))
}

fn sandbox_up(task: Task, Data(nodes): Data<u8>) -> Result<Dynamic> {
    let (sandbox, is_own) = own_sandbox(&task)?;
    task.unless_planning(
        format!("start a sandbox with {}", crate::base::text::count(nodes.into(), "node")),
        || {
            let options = sandbox::Options { nodes, owner: is_own.then(std::process::id), audit: false };
            Ok(sandbox.up(&options, &Progress::of(&task.scope))?.display().to_string().into())
        },
    )
}

fn build(task: &Task, recipe: &Located) -> Result<sandbox::Image> {
    sandbox::build_image(&recipe.path, &Progress::of(&task.scope))
}

fn remove(task: &Task, removal: impl FnOnce() -> Result<()>) -> Result<Dynamic> {
    task.scope.block_to_the_end(task.lab().disconnect());
    removal().map(Dynamic::from)
}
