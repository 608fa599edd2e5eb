//! What only a project's `profile.rhai` declares.

use std::collections::BTreeMap;

use crate::base::error::{Result, bail};
use crate::cluster::{KindName, Selection};
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::Data;
use crate::script::host::declare::Declaring;
use crate::script::host::profile::Traits;

pub fn register(api: &mut Api) {
    api.section("A project's profile");
    api.add(
        "readiness_advice(kind, advise)",
        "`advise` gets an object of the kind that is not ready, and returns a text to add to the reason, or `()`.",
        |declaring: Declaring, kind: String, advise: Callback| {
            declare(declaring, |traits| traits.advice.push((KindName::parse(&kind), advise)))
        },
    );
    api.add(
        "manifest_check(kind, check)",
        "For `labrig check`: `check` gets each manifest of the kind, and returns an array of what is wrong with it.",
        |declaring: Declaring, kind: String, check: Callback| {
            declare(declaring, |traits| traits.manifest_checks.push((KindName::parse(&kind), check)))
        },
    );
    api.add(
        "protect(namespaces)",
        "No fault goes into these, as none goes into `default`, `kube-*` and `labrig-system`.",
        |declaring: Declaring, namespaces: Vec<String>| {
            declare(declaring, |traits| traits.protected.extend(namespaces))
        },
    );
    api.add(
        "go_ahead(options)",
        "Lets the setting `variable` answer the question before a fault, if it has the lab's name. That stands \
         under `key` in the `config_map`. The setting `context_variable` refuses faults on any other context.",
        |declaring: Declaring, Data(options)| declare(declaring, |traits| traits.go_ahead = Some(options)),
    );
    api.add(
        "cluster_grade(check, selection, grade)",
        "For the node probe: `grade` gets the objects, and returns a status (`PASS`, `AUTO`, `SKIP`, `WARN` or \
         `BLOCK`) and a detail, as an array.",
        |declaring: Declaring, check: String, selection: Selection, grade: Callback| {
            declare(declaring, |traits| traits.cluster_grades.push((check, selection, grade)))
        },
    );
    api.add(
        "node_grades(flags, grade)",
        "For the node probe: `grade` gets the `nodes`, the `facts` of each by name, and the `flags`, and returns \
         maps of `scope`, `check`, `status` and `detail`. `flags` maps the names of settings to their help.",
        |declaring: Declaring, Data(flags): Data<BTreeMap<String, String>>, grade: Callback| {
            declare(declaring, |traits| traits.node_grades = Some((flags, grade)))
        },
    );
    api.add(
        "port_holders(options)",
        "For the port check: the pods of `libvirt` and of the ports' `reservation`, each as its namespace, a \
         slash, and its label `app.kubernetes.io/name`.",
        |declaring: Declaring, Data(holders)| {
            declare(declaring, |traits| traits.port_holders = Some(holders))
        },
    );
}

fn declare(declaring: Declaring, change: impl FnOnce(&mut Traits)) -> Result<()> {
    let mut declared = declaring.0.borrow_mut();
    let Some(traits) = &mut declared.traits else { bail!("this belongs in the project's profile.rhai") };
    change(traits);
    Ok(())
}
