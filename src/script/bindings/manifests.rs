//! Rendering, editing and applying manifests. In a script they are plain arrays of maps.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rhai::Dynamic;
use serde::Deserialize;
use serde_json::Value;

use super::paths::Present;
use super::waits::WaitOptions;
use crate::base::error::{Error, Result, bail};
use crate::cluster::{ApplyOptions, KindName};
use crate::event::{Kind, secrets};
use crate::manifest::{self, BuildOptions, Kustomize, Object, diff, remote};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, FromScript, Handle, Span, from_data};
use crate::script::host::task::Task;
use crate::script::host::task::with_declarations;

/// Within a deploy, an operator that was just installed may take this long to answer.
const PATIENCE: Duration = Duration::from_secs(120);

const KUSTOMIZATION_FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub fn register(api: &mut Api) {
    api.section("Manifests");
    api.add(
        "overlay(name, options?)",
        "The objects of an overlay or a file, such as `kind/base`, from the bundle or from `--overlays`. \
         Option: `stage`, a map of overlay paths to contents, which are added to a temporary copy first.",
        overlay,
    );
    api.add("overlay_path(name)", "Where an overlay lies on disk.", |name: String| {
        with_declarations(|declared| Ok(declared.inputs.overlays.path(name.as_ref())?.display().to_string()))
    });
    api.add(
        "checkout_path(path)",
        "Where a path that is relative to a checkout's root lies on disk. Below `deploy/` it may be spelt as in \
         either layout.",
        |path: String| {
            with_declarations(|declared| {
                Ok(declared.inputs.overlays.checkout_path(path.as_ref())?.display().to_string())
            })
        },
    );
    api.add(
        "manifests(path_or_url, options?)",
        "The objects of a kustomization, a file, a directory or a URL, which is fetched as by `download`. Options, \
         for kustomize: `enable_helm`, `helm_command`, `load_restrictor`.",
        |task: Task, Present(source), Data(options): Data<BuildOptions>| {
            let url = source.written;
            if !url.starts_with("https://") && !url.starts_with("http://") {
                return load(&task, &source.path, &options).map(Data);
            }
            let file = task.scope.block_on(remote::download(&url, task.events()))?;
            manifest::parse(&crate::base::text::read_file(&file)?, &url).map(Data)
        },
    );
    api.add("parse_manifests(text)", "The objects in YAML or JSON text.", |text: String| {
        manifest::parse(&text, "the text").map(Data)
    });
    api.add(
        "only(objects, kind, name?)",
        "The objects of a kind, or with a name too. A name is `name` or `namespace/name`.",
        |Manifests(objects), kind: String, name: Option<String>| {
            Ok(Data(objects.into_iter().filter(is_named(&kind, &name)).collect::<Vec<_>>()))
        },
    );
    api.add(
        "without(objects, kind, name?)",
        "All the other objects.",
        |Manifests(mut objects), kind: String, name: Option<String>| {
            objects.retain(|object| !is_named(&kind, &name)(object));
            Ok(Data(objects))
        },
    );
    api.add(
        "edit(objects, kind, name, patch)",
        "The objects, with a merge patch laid over the named one. It is an error if none has that name.",
        edit,
    );
    api.add(
        "apply(objects, options?)",
        "Applies server-side and returns the selection to wait on. Options: `namespace`, for objects that name \
         none; `force` (true) takes back \
         fields that others changed; `replace` (false) recreates an object whose immutable field differs; \
         `timeout` (2 minutes) bounds all retries, as for an unserved kind or an unreachable webhook; \
         `field_manager`; `allow_empty` (false) takes an empty array, which is an error otherwise.",
        apply,
    );
    api.add(
        "dry_run(objects, options?) -> Array",
        "Waits until the objects' kinds and webhooks answer a dry run, and returns why any was rejected. \
         Option: `timeout` (2 minutes).",
        |task: Task, Manifests(objects), Data(options): Data<WaitOptions>| {
            if objects.is_empty() {
                return Err(Error::script("there is nothing to dry-run: the array is empty"));
            }
            task.unless_planning(format!("dry-run {}", crate::cluster::Selection::of(&objects)), || {
                let patience = Span::or(options.timeout, PATIENCE);
                task.with_cluster(async |cluster| cluster.rejections(objects, patience).await.map(from_data))
            })
        },
    );
}

/// One object, or an array of them.
struct Manifests(Vec<Object>);

impl FromScript for Manifests {
    fn from_script(value: Dynamic, context: &rhai::NativeCallContext) -> Result<Self> {
        let value = if value.is_map() { vec![value].into() } else { value };
        Vec::from_script(value, context).map(Self)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OverlayOptions {
    stage: BTreeMap<PathBuf, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptApplyOptions {
    namespace: Option<String>,
    force: Option<bool>,
    replace: Option<bool>,
    timeout: Option<Span>,
    field_manager: Option<String>,
    #[serde(default)]
    allow_empty: bool,
}

fn overlay(task: Task, name: String, Data(options): Data<OverlayOptions>) -> Result<Data<Vec<Object>>> {
    let overlays = &task.host.declared.inputs.overlays;
    if options.stage.is_empty() {
        return load(&task, &overlays.path(name.as_ref())?, &BuildOptions::default()).map(Data);
    }
    let (_copy, staged) = overlays.stage(name.as_ref(), &options.stage)?;
    load(&task, &staged, &BuildOptions::default()).map(Data)
}

fn load(task: &Task, path: &Path, options: &BuildOptions) -> Result<Vec<Object>> {
    if KUSTOMIZATION_FILES.iter().any(|file| path.join(file).is_file()) {
        let kustomize = Kustomize::find(super::targets::sandbox_tools(task)?.as_deref())?;
        task.scope.block_on(kustomize.build(path, options))
    } else {
        manifest::read(path)
    }
}

fn is_named(kind: &str, name: &Option<String>) -> impl Fn(&Object) -> bool {
    let kind = KindName::parse(kind);
    move |object| {
        let has_name = |name: &String| {
            *name == object.name() || name.split_once('/') == Some((object.namespace(), object.name()))
        };
        kind.is(object.group(), object.kind()) && name.as_ref().is_none_or(has_name)
    }
}

fn edit(
    Manifests(mut objects): Manifests,
    kind: String,
    name: String,
    patch: Value,
) -> Result<Data<Vec<Object>>> {
    let wanted = Some(name.clone());
    let is_wanted = is_named(&kind, &wanted);
    if !objects.iter().any(&is_wanted) {
        bail!("edit: there is no {kind} {name} among the objects");
    }
    objects
        .iter_mut()
        .filter(|object| is_wanted(object))
        .for_each(|object| json_patch::merge(object, &patch));
    Ok(Data(objects))
}

fn apply(
    task: Task,
    Manifests(mut objects): Manifests,
    Data(given): Data<ScriptApplyOptions>,
) -> Result<Handle<crate::cluster::Selection>> {
    if objects.is_empty() && !given.allow_empty {
        return Err(Error::script("there is nothing to apply: if that may be, pass `allow_empty: true`"));
    }
    given.namespace.iter().try_for_each(|name| crate::base::text::require_label(name, "a namespace"))?;
    if let Some(like) = &task.host.surroundings.like {
        let default =
            task.with_cluster(async |cluster| Ok(cluster.endpoint().default_namespace().to_owned()))?;
        objects.iter_mut().for_each(|object| like.pin(object, given.namespace.as_ref().unwrap_or(&default)));
    }
    if task.host.surroundings.only_renders {
        return Ok(Handle(crate::cluster::Selection::of(&render(
            &task,
            objects,
            given.namespace.as_deref(),
        ))));
    }
    let default = ApplyOptions::default();
    let options = ApplyOptions {
        force: given.force.unwrap_or(default.force),
        replace: given.replace.unwrap_or(default.replace),
        patience: Span::or(given.timeout, PATIENCE),
        field_manager: given.field_manager.unwrap_or(default.field_manager),
        namespace: given.namespace,
        is_step: true,
        recorder: super::inventory::recorder(&task),
        takes_fingerprints: true,
    };
    task.changing(async |cluster| cluster.apply(objects, &options).await).map(Handle)
}

/// Prints each manifest as a YAML document, and gives them back. Only a cluster knows which kinds take a namespace.
pub fn render(task: &Task, objects: Vec<Object>, namespace: Option<&str>) -> Vec<Object> {
    objects.iter().for_each(|object| secrets::register_object(object));
    for object in &objects {
        let place = namespace.filter(|_| object.namespace().is_empty());
        let comment = place.map(|name| format!("# in the namespace {name}\n")).unwrap_or_default();
        task.events()
            .emit(Kind::Output { text: format!("---\n{comment}{}", diff::masked(object).trim_end()) });
    }
    objects
}
