//! From a manifest as it was written or saved, to what is sent.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::cluster::objects::discovery::Resource;
use crate::cluster::transport::api_error::ApiError;
use crate::event::secrets::LAST_APPLIED;
use crate::manifest::Object;
use crate::readiness::is_builtin;

/// The metadata that the server keeps for one life of an object.
const BOOKKEEPING: [&str; 8] = [
    "managedFields",
    "resourceVersion",
    "uid",
    "generation",
    "selfLink",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];

/// The labels by which the server ties a Job's pods to its UID.
const JOB_LABELS: [&str; 4] =
    ["controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"];

/// Whether it was read from a cluster, and so holds what that cluster assigned.
pub fn is_saved(manifest: &Object) -> bool {
    ["uid", "resourceVersion", "managedFields", "creationTimestamp"]
        .iter()
        .any(|field| !manifest["metadata"][field].is_null())
}

pub fn prepared(manifest: &Object, resource: &Resource, namespace: &str) -> Object {
    let mut object = manifest.clone();
    if !resource.is_namespaced {
        remove(&mut object, "/metadata", &["namespace"]);
    } else if object.namespace().is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    if is_saved(manifest) {
        forget_last_life(&mut object);
    }
    remove(&mut object, "/metadata", &BOOKKEEPING);
    remove(&mut object, "/metadata/annotations", &[LAST_APPLIED]);
    // Its rules are its controller's, and `rules: []` would take them away for a moment.
    if object.is("rbac.authorization.k8s.io", "ClusterRole") && object["aggregationRule"].is_object() {
        remove(&mut object, "", &["rules"]);
    }
    if is_builtin(object.group()) {
        drop_overridden_variables(&mut object);
    }
    if object.is("", "Secret") {
        encode_string_data(&mut object);
    }
    object
}

/// A saved Service keeps its addresses and node ports where it can. Returns whether it gave any up.
pub fn give_up_assigned(service: &mut Object, refusal: &ApiError) -> bool {
    if !service.is("", "Service") {
        return false;
    }
    let before = service.clone();
    for field in refusal.causes.iter().map(|cause| cause.field.replace(']', "")) {
        match field.split(['.', '[']).collect::<Vec<_>>()[..] {
            ["spec", "clusterIP" | "clusterIPs" | "ipFamilies", ..]
                if service["spec"]["clusterIP"] != "None" =>
            {
                remove(service, "/spec", &["clusterIP", "clusterIPs", "ipFamilies"]);
            }
            ["spec", "ports", index, "nodePort"] => {
                remove(service, &format!("/spec/ports/{index}"), &["nodePort"])
            }
            ["spec", "healthCheckNodePort"] => remove(service, "/spec", &["healthCheckNodePort"]),
            _ => {}
        }
    }
    *service != before
}

fn forget_last_life(object: &mut Object) {
    // A custom kind may keep its status as plain data.
    if is_builtin(object.group()) {
        remove(object, "", &["status"]);
    }
    remove(object, "/metadata/annotations", &["deployment.kubernetes.io/revision"]);
    if object.is("batch", "Job") && !object.flag("/spec/manualSelector") {
        remove(object, "/spec", &["selector"]);
        remove(object, "/metadata/labels", &JOB_LABELS);
        remove(object, "/spec/template/metadata/labels", &JOB_LABELS);
    }
}

/// Charts often name a variable twice. The last counts, and a server-side apply takes only one.
fn drop_overridden_variables(workload: &mut Value) {
    let pods = ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];
    for pointer in pods.iter().flat_map(|pod| [format!("{pod}/containers"), format!("{pod}/initContainers")])
    {
        let containers = workload.pointer_mut(&pointer).and_then(Value::as_array_mut).into_iter().flatten();
        for env in containers.filter_map(|container| container.get_mut("env")?.as_array_mut()) {
            for index in (0..env.len()).rev() {
                let (name, later) = (env[index]["name"].as_str().unwrap_or_default(), &env[index + 1..]);
                let Some(next) = later.iter().position(|other| other["name"] == name) else { continue };
                let reference = format!("$({name})");
                if !later[..=next]
                    .iter()
                    .filter_map(|other| other["value"].as_str())
                    .any(|value| value.contains(&reference))
                {
                    env.remove(index);
                }
            }
        }
    }
}

/// The server turns `stringData` into `data` that nobody owns, so a removed key would stay for good.
fn encode_string_data(secret: &mut Object) {
    let plain = secret
        .get("stringData")
        .map(|plain| serde_json::from_value::<BTreeMap<String, String>>(plain.clone()));
    let Some(Ok(plain)) = plain else { return };
    let mut data = match secret.get("data") {
        Some(Value::Object(data)) => data.clone(),
        None | Some(Value::Null) => Default::default(),
        Some(_) => return,
    };
    data.extend(plain.into_iter().map(|(key, value)| (key, Value::from(BASE64_STANDARD.encode(value)))));
    secret["data"] = data.into();
    remove(secret, "", &["stringData"]);
}

fn remove(object: &mut Object, pointer: &str, names: &[&str]) {
    if let Some(fields) = object.pointer_mut(pointer).and_then(Value::as_object_mut) {
        fields.retain(|name, _| !names.contains(&name.as_str()));
    }
}
