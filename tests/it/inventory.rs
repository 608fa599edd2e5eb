//! What an apply records, also when its run is killed or a reply is lost.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::cluster::manifest;
use crate::support::command::succeed;
use crate::support::proxy::through;
use crate::support::{Cluster, Workspace};

/// A workspace in a namespace of this name, whose scenario applies `maps.yaml` into an inventory of that name.
fn prepare(here: &Workspace, name: &str, maps: &[&str]) {
    let scenario = format!(
        r#"inventory("{name}");
        task("apply", || manifests("maps.yaml").apply(#{{ replace: true }}));
        task("show", #{{ on_request: true }}, || print(`<${{inventory().entries.to_json()}}>`));"#
    );
    let maps: Vec<_> = maps.iter().map(|name| manifest("v1", "ConfigMap", name, "data: {a: b}")).collect();
    here.write("lab.rhai", scenario).write("maps.yaml", maps.concat());
}

/// Each object's origin by its name. The recorded UID is the live one.
#[track_caller]
fn origins(here: &Workspace) -> Value {
    let printed = here.run("run lab.rhai show").exits(0).stdout;
    let entries: Vec<Value> = serde_json::from_str(printed.split(['<', '>']).nth(1).unwrap()).unwrap();
    let origin = |entry: &Value| {
        let name = entry["name"].as_str().unwrap();
        assert_eq!(entry["uid"], here.get(&format!("configmap/{name}"))["metadata"]["uid"], "{name}");
        assert_eq!(entry["tasks"], json!([":lab/apply"]));
        (name.to_owned(), entry["origin"].clone())
    };
    json!(entries.iter().map(origin).collect::<BTreeMap<_, _>>())
}

#[apply(case!)]
fn an_object_is_labrigs_only_while_it_has_the_uid_that_labrig_gave_it() {
    let here = Cluster::shared().namespace("by-uid");
    let stored = "configmap/inventory-by-uid --namespace labrig-system";
    prepare(&here, "by-uid", &["made", "theirs", "swapped", "lost"]);
    succeed(here.kubectl("create configmap theirs"));
    here.run("plan lab.rhai").exits(0);
    assert!(!here.exists(stored));

    here.run("run lab.rhai").exits(0);
    let first = json!({"made": "created", "theirs": "found", "swapped": "created", "lost": "created"});
    assert_eq!(origins(&here), first);
    let versions = || (here.get(stored), here.get("configmaps"));
    let before = versions();
    here.run("run lab.rhai").exits(0);
    here.run("apply -f maps.yaml").exits(0);
    assert_eq!(versions(), before);

    // A copy has the mark of the original.
    here.write("copy.json", here.get("configmap/swapped").to_string());
    succeed(here.kubectl("delete configmap swapped lost"));
    succeed(here.kubectl("create --filename copy.json"));
    here.run("run lab.rhai").exits(0);
    assert_eq!(
        origins(&here),
        json!({"made": "created", "theirs": "found", "swapped": "found", "lost": "created"})
    );

    here.patch("configmap/made", json!({"immutable": true, "data": {"a": "frozen"}}));
    here.run("run lab.rhai").exits(0);
    assert_eq!(origins(&here)["made"], "created");

    succeed(here.kubectl("delete configmap lost"));
    here.patch(stored, json!({"data": {"version": "2"}}));
    here.run("run lab.rhai").exits(2).says(&["version \"2\"", "labrig adopt"]);
    here.patch(stored, json!({"data": {"version": "1", "stray": "{"}}));
    here.run("run lab.rhai").exits(2).says(&["the entry stray is damaged"]);
    assert!(!here.exists("configmap/lost"));
}

#[apply(case!)]
fn a_run_that_is_killed_around_a_create_leaves_nothing_unowned_and_claims_nothing() {
    let direct = Cluster::shared().namespace("killed-create");
    let (arrived, arrivals) = mpsc::channel();
    let held = Mutex::new(Vec::new());
    let (here, _proxy) = through(&direct, move |mut exchange, upstream| {
        if !exchange.line().starts_with("PATCH /api/v1/namespaces/killed-create/") {
            return exchange.forward(upstream, u64::MAX);
        }
        arrived.send(exchange.body()).unwrap();
        held.lock().unwrap().push(exchange);
    });
    prepare(&here, "killed-create", &["landed", "taken", "absent"]);
    prepare(&direct, "killed-create", &["landed", "taken", "absent"]);

    let running = here.start("run lab.rhai");
    let sent: Vec<_> = (0..3).map(|_| arrivals.recv_timeout(Duration::from_secs(180)).unwrap()).collect();
    running.signal(Signal::SIGKILL).finish();
    direct.create(sent.iter().find(|body| body.contains("\"landed\"")).unwrap());
    succeed(direct.kubectl("create configmap taken"));

    assert_eq!(origins(&direct), json!({"landed": "created"}));
    direct.run("run lab.rhai").exits(0);
    assert_eq!(origins(&direct), json!({"landed": "created", "taken": "found", "absent": "created"}));
}

#[apply(case!)]
fn a_lost_reply_keeps_an_object_labrigs_and_a_lost_race_does_not() {
    let direct = Cluster::shared().namespace("lost-reply");
    let rival = direct.kubectl("create configmap raced");
    let has_lost = AtomicBool::new(false);
    let (here, _proxy) = through(&direct, move |exchange, upstream| {
        let is_apply_of = |name: &str| exchange.line().starts_with("PATCH") && exchange.line().contains(name);
        if is_apply_of("/raced?") {
            succeed(rival.clone());
        }
        let is_lost = is_apply_of("/unanswered?") && !has_lost.swap(true, Ordering::Relaxed);
        exchange.forward(upstream, if is_lost { 1 } else { u64::MAX });
    });
    prepare(&here, "lost-reply", &["unanswered", "raced"]);
    prepare(&direct, "lost-reply", &[]);
    here.run("run lab.rhai").exits(0);
    assert_eq!(origins(&direct), json!({"unanswered": "created", "raced": "found"}));
}

#[apply(case!)]
fn an_inventory_needs_a_name_and_objects_with_uids() {
    let here = Cluster::shared().workspace();
    let refused = |source: &str, why: &str| {
        drop(here.write("bad.rhai", source).run("run bad.rhai").exits(2).says(&[why]))
    };
    let absent = r#"[#{ apiVersion: "v1", kind: "ConfigMap", metadata: #{ name: "x" } }]"#;
    refused(r#"inventory("../x"); task("a", || ());"#, "cannot name an inventory");
    refused(r#"inventory("a"); inventory("b"); task("a", || ());"#, "the inventory is a already");
    refused(r#"task("a", || inventory());"#, "has no inventory");
    refused(&format!(r#"inventory("a"); task("a", || own({absent}, "adopted"));"#), "has no UID");
    refused(r#"inventory("a"); task("a", || own([], "created"));"#, "only an apply can tell");
    refused(&format!(r#"task("a", || exactly({absent}));"#), "has no UID");
    here.run("adopt shop").exits(2).says(&["the project's inventory is cobaltcore"]);
}
