//! What a run may still do to the lab, past the API server or on a node, when it cannot be sure.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::bare::Bare;
use super::cloud::write_clouds;
use super::safety::plant;
use crate::support::cluster::manifest;
use crate::support::command::succeed;
use crate::support::{cloud, eventually};

#[apply(case!)]
fn a_run_that_has_lost_the_lock_writes_to_no_other_api() {
    let lab = Bare::turn("fenced");
    let writes = Arc::new(Mutex::new(Vec::new()));
    let seen = writes.clone();
    let address = cloud::serve(move |request, _| {
        seen.lock().unwrap().extend((!request.starts_with("GET")).then(|| request.to_owned()));
        Some(json!({"volume": {"id": "v"}, "volumes": []}))
    });
    write_clouds(&lab, &format!("http://{address}"), "");
    let running = lab.start_task(&format!(
        r#"let cloud = openstack(#{{ cloud: "lab" }});
        let late = [
            || cloud.reboot("s", "hard"),
            || cloud.destroy("volume", "v", #{{ force: true }}),
            || cloud.request("compute", "flavors", #{{ method: "post", json: #{{}} }}),
            || cloud.create("volume", #{{}}),
            || http("http://{address}/hook", #{{ method: "put" }}),
        ];
        for step in late {{ defer(step); }}
        cloud.create("volume", #{{}});
        for step in late {{ defer(step); }}
        defer(|| print(`read: ${{cloud.resources("volume").len()}}`));
        log("holding");
        sleep(3600);"#
    ));
    running.until("one: holding");
    lab.patch("lease/labrig --namespace labrig-system", json!({"spec": {"holderIdentity": "another"}}));
    running.finish().exits(3).says(&["lost the lab's lock", "read: 0"]);
    assert_eq!(*writes.lock().unwrap(), ["POST /v3/volumes"]);
    succeed(lab.kubectl("delete lease labrig --namespace labrig-system"));
    lab.run("recover").exits(3).says(&["undone: a volume", "clean-up of one"]);
}

/// The test stands in for the kubelet.
#[apply(case!)]
fn a_node_fault_whose_helper_is_gone_keeps_its_record_until_a_trusted_image_has_lifted_it() {
    let lab = Bare::turn("helperless");
    lab.run("recover").exits(0);
    let spec = "spec: {schedulerName: none, containers: [{name: main, image: none}]}";
    lab.create(&manifest("v1", "Pod", "victim", spec));
    let (uid, does) =
        (lab.get("pod/victim")["metadata"]["uid"].take(), json!({"kind": "freeze", "process": "p"}));
    let lift = json!({"action": "lift", "node": "far", "pod_uid": uid, "container": "main", "image": "forged", "does": does});
    plant(&lab, "frozen", lift.clone());
    lab.run("recover").exits(2).says(&["1 undo record still open", "no node far"]);

    lab.create(&manifest("v1", "Node", "far", ""));
    let lifter = "pod/frozen-lift --namespace labrig-system";
    for (code, phase, exit) in [(1, "Failed", 2), (0, "Succeeded", 0)] {
        let recovering = lab.start("recover");
        let waits = "get pods --namespace labrig-system --field-selector status.phase=Pending --output name";
        eventually("a helper", || recovering.has_ended() || !succeed(lab.kubectl(waits)).is_empty());
        let image = lab.get(lifter)["spec"]["containers"][0]["image"].to_string();
        assert!(image.contains("debian") && image.contains("@sha256:"), "{image}");
        let state = json!({"terminated": {"exitCode": code}});
        let ended = json!({"name": "helper", "ready": false, "restartCount": 0, "image": "", "imageID": "", "state": state});
        lab.set_status(lifter, json!({"phase": phase, "containerStatuses": [ended]}));
        recovering.finish().exits(exit);
        assert_eq!(lab.exists("configmap/frozen --namespace labrig-system"), exit != 0);
    }

    succeed(lab.kubectl("delete node/far pod/victim"));
    plant(&lab, "frozen", lift);
    lab.run("recover").exits(0).says(&["undone: frozen"]);
}
