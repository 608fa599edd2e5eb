//! Selecting, reading, patching and deleting live objects.

use std::collections::BTreeMap;

use rhai::Engine;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Result, bail};
use crate::cluster::{
    DEFAULT_TIMEOUT, DeleteOptions, KindName, LabelSelector, PatchOptions, Scope, Selection, Subject,
};
use crate::event::secrets::LAST_APPLIED;
use crate::manifest::Object;
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, Handle, Span};
use crate::script::host::task::Task;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Selection>("Selection");
    engine.register_fn("to_string", |selection: &mut Selection| selection.to_string());

    engine.register_fn("to_debug", |selection: &mut Selection| selection.to_string());

    api.section("Selections and objects");
    api.add(
        "object(kind, name)",
        "Selects one object, which need not exist yet. `kind` is as in kubectl; `name` is `name` or \
         `namespace/name`.",
        |kind: String, name: String| {
            let (scope, name) = match name.split_once('/') {
                Some((namespace, name)) => (Scope::In(namespace.into()), name),
                None => (Scope::Default, name.as_str()),
            };
            Ok(Handle(Selection::from(Subject::named(KindName::parse(&kind), scope, name))))
        },
    );
    api.add(
        "objects(kind, filter?)",
        "Selects objects of a kind. Filter: `namespace` (`\"*\"` for all), `labels` (a selector or a map), \
         `node`, `fields` (a map of paths to values), and `at_least`, the number that a wait needs (1).",
        |kind: String, Data(filter): Data<Filter>| filter.select(&kind).map(Handle),
    );
    api.add(
        "if_served(selection)",
        "The same selection, for kinds whose CRD may be absent: an unserved kind then has no objects. Without \
         this it is an error.",
        |selection: Selection| Ok(Handle(selection.if_served())),
    );
    api.add("list(selection)", "The objects that match now.", |task: Task, selection: Selection| {
        list(&task, &selection).map(Data)
    });
    api.add(
        "outlines(selection)",
        "As `list`, with only each object's `apiVersion`, `kind` and `metadata`. For large ones, such as CRDs.",
        |task: Task, selection: Selection| {
            let listed = task.with_cluster(async |cluster| cluster.list(&selection).await)?;
            Ok(Data(listed.into_iter().map(outline).collect::<Vec<_>>()))
        },
    );
    api.add(
        "get(selection)",
        "The one object that matches. None, or several, is an error.",
        |task: Task, selection: Selection| {
            task.with_cluster(async |cluster| cluster.get(&selection).await).map(Data)
        },
    );
    api.add(
        "exists(selection)",
        "Whether any object matches. A read that fails is an error, not `false`.",
        |task: Task, selection: Selection| Ok(!list(&task, &selection)?.is_empty()),
    );
    api.add(
        "secret_value(secret, key)",
        "The decoded value of one key of a Secret.",
        |task: Task, secret: Selection, key: String| {
            task.with_cluster(async |cluster| cluster.get(&secret).await?.secret_value(&key))
        },
    );
    api.add("serves(kind)", "Whether the cluster serves a kind.", |task: Task, kind: String| {
        task.with_cluster(async |cluster| cluster.serves(&KindName::parse(&kind)).await)
    });
    api.add(
        "api_get(path)",
        "The JSON at a path of the API server, such as `/version` or `/api/v1`. A 404 is an error.",
        |task: Task, path: String| task.with_cluster(async |cluster| cluster.get_path(&path).await).map(Data),
    );
    api.add(
        "sweep(groups, namespace) -> Map",
        "Every object of these API groups and their subgroups, in a namespace or in `\"*\"`. Returns \
         `objects`, and `unreadable`, the groups and kinds that did not answer.",
        sweep,
    );
    api.add(
        "patch(selection, patch, options?)",
        "Patches each object. Here and in `label`, `annotate` and `scale`, no match is an error. Options: `type` (`merge`, `strategic` or `json`), `subresource`.",
        |task: Task, selection: Selection, change: Value, Data(options): Data<PatchOptions>| {
            patch(&task, &selection, change, &options)
        },
    );
    api.add(
        "label(selection, labels)",
        "Sets labels; `()` removes one.",
        |task: Task, selection: Selection, labels: Value| {
            patch(&task, &selection, json!({"metadata": {"labels": labels}}), &PatchOptions::default())
        },
    );
    api.add(
        "annotate(selection, annotations)",
        "Sets annotations; `()` removes one.",
        |task: Task, selection: Selection, annotations: Value| {
            patch(
                &task,
                &selection,
                json!({"metadata": {"annotations": annotations}}),
                &PatchOptions::default(),
            )
        },
    );
    api.add(
        "scale(selection, replicas)",
        "Sets the number of replicas.",
        |task: Task, selection: Selection, replicas: i64| {
            let options = PatchOptions { subresource: Some("scale".into()), ..PatchOptions::default() };
            patch(&task, &selection, json!({"spec": {"replicas": replicas}}), &options)
        },
    );
    api.add(
        "delete(selection, options?)",
        "Deletes, waits until the objects are gone, and returns them. Custom resources go first, then Flux \
         releases, then the rest, then namespaces and CRDs. What is absent counts as deleted. Options: \
         `timeout`, `wait` (true), `grace_seconds`, and `allow_empty`, without which an empty array is an error.",
        |task: Task, selection: Selection, Data(given): Data<ScriptDeleteOptions>| {
            refuse_empty(&task, &selection, given.allow_empty)?;
            let timeout = Span::or(given.timeout, DEFAULT_TIMEOUT);
            let options = DeleteOptions {
                wait: given.wait.unwrap_or(true),
                timeout,
                grace_seconds: given.grace_seconds,
            };
            task.changing(async |cluster| cluster.delete(&selection, &options).await).map(Data)
        },
    );
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filter {
    namespace: Option<String>,
    labels: Option<Labels>,
    node: Option<String>,
    fields: BTreeMap<String, Value>,
    at_least: Option<std::num::NonZeroUsize>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "labels as a selector or as a map of texts")]
enum Labels {
    Selector(String),
    Pairs(BTreeMap<String, String>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptDeleteOptions {
    timeout: Option<Span>,
    wait: Option<bool>,
    grace_seconds: Option<u32>,
    #[serde(default)]
    allow_empty: bool,
}

impl Filter {
    fn select(mut self, kind: &str) -> Result<Selection> {
        self.fields.extend(self.node.map(|node| ("spec.nodeName".into(), node.into())));
        let labels = match self.labels {
            None => LabelSelector::default(),
            Some(Labels::Selector(selector)) => LabelSelector::parse(&selector)?,
            Some(Labels::Pairs(pairs)) => LabelSelector::of_pairs(pairs)?,
        };
        let scope = self.namespace.as_deref().map_or(Ok(Scope::Default), scope)?;
        let every = Subject::every(KindName::parse(kind), scope);
        Ok(Subject { labels, fields: self.fields, at_least: self.at_least.map_or(1, usize::from), ..every }
            .into())
    }
}

/// An empty array is all gone whatever the cluster holds. In a plan it may be what an earlier step would fill.
pub fn refuse_empty(task: &Task, selection: &Selection, is_allowed: bool) -> Result<()> {
    if selection.0.is_empty() && !is_allowed && !task.is_plan() {
        bail!("the selection is empty; if that is in order, pass #{{ allow_empty: true }}");
    }
    Ok(())
}

fn list(task: &Task, selection: &Selection) -> Result<Vec<Object>> {
    let found = task.with_cluster(async |cluster| cluster.list(selection).await)?;
    super::inventory::keep_named(task, selection, &found);
    Ok(found)
}

fn outline(mut object: Object) -> Value {
    let mut metadata = object["metadata"].take();
    json_patch::merge(&mut metadata, &json!({"managedFields": null, "annotations": {LAST_APPLIED: null}}));
    json!({"apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata})
}

fn scope(namespace: &str) -> Result<Scope> {
    match namespace {
        "" => bail!("the namespace is empty; \"*\" stands for all"),
        "*" => Ok(Scope::All),
        namespace => Ok(Scope::of(namespace)),
    }
}

fn patch(task: &Task, selection: &Selection, patch: Value, options: &PatchOptions) -> Result<()> {
    task.changing(async |cluster| cluster.patch(selection, &patch, options).await)
}

fn sweep(task: Task, groups: Vec<String>, namespace: String) -> Result<Data<Value>> {
    if groups.is_empty() {
        bail!("there is nothing to sweep: no API group is named");
    }
    let is_wanted =
        |group: &str| groups.iter().any(|wanted| group == wanted || group.ends_with(&format!(".{wanted}")));
    let sweep = task.with_cluster(async |cluster| cluster.sweep(&scope(&namespace)?, is_wanted).await)?;
    Ok(Data(json!({"objects": sweep.objects, "unreadable": sweep.unreadable})))
}
