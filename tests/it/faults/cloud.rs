//! What the sandbox's OpenStack lacks, against a stand-in: Cinder, TLS, and a server with a real console.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::command::run;
use crate::support::{Cluster, Workspace, cloud, definitions};

pub(super) fn write_clouds(here: &Workspace, auth_url: &str, more: &str) {
    let auth =
        format!("{{auth_url: '{auth_url}/identity/v3', username: u, password: pass-word, project_name: p}}");
    here.write("clouds.yaml", format!("\u{feff}clouds:\r\n  lab: {{auth: {auth}, {more}}}\r\n"));
}

#[apply(case!)]
fn volumes_and_backups_are_read_and_only_what_the_run_made_is_removed() {
    let corpus = definitions();
    let sample = move |name: &str| -> Value {
        serde_json::from_slice(
            &std::fs::read(corpus.join(format!("cinder-api/{name}-response.json"))).unwrap(),
        )
        .unwrap()
    };
    let (made, deleted) = (Mutex::new(None::<Value>), Arc::new(Mutex::new(Vec::new())));
    let seen = deleted.clone();
    let address = cloud::serve(move |request, body| {
        let mut made = made.lock().unwrap();
        match request {
            "GET /v3/os-services" => Some(sample("services-list")),
            "GET /v3/backups/detail" => Some(sample("backups-list-detailed")),
            "GET /v3/volumes/detail" => {
                Some(json!({"volumes": [sample("volumes-list-detailed")["volumes"][0], *made]}))
            }
            "GET /v3/volumes/mine" => made.as_ref().map(|volume| json!({"volume": volume})),
            "POST /v3/volumes" => {
                let volume = made.insert(sample("volume-create")["volume"].take());
                json_patch::merge(
                    volume,
                    &json!({"id": "mine", "status": "available", "description": body["volume"]["description"]}),
                );
                Some(json!({"volume": volume}))
            }
            other => {
                seen.lock().unwrap().push(other.to_string());
                made.take()
            }
        }
    });

    let cluster = Cluster::own();
    let here = cluster.workspace();
    let text = r#"task("a", || {
        let cloud = openstack();
        print(cloud.resources("volume_service").map(|service| service.binary).contains("cinder-volume"));
        print(cloud.resources("backup")[0].status);
        print(cloud.wait_status("volume", cloud.create("volume", #{ size: 1 }).id, "available").id);
    });"#;
    let mut command = here
        .write("s.rhai", text)
        .labrig("run s.rhai --format json")
        .env("OS_AUTH_URL", format!("http://{address}/identity/v3"));
    for name in ["OS_USERNAME", "OS_PASSWORD", "OS_PROJECT_NAME"] {
        command = command.env(name, "any");
    }
    assert_eq!(
        run(command).exits(0).json()["output"],
        json!(["true", "creating", "mine", "undone: a volume"])
    );
    assert_eq!(*deleted.lock().unwrap(), ["DELETE /v3/volumes/mine"]);
}

#[apply(case!)]
fn a_quota_that_cinder_or_a_late_check_of_novas_enforces_fails_no_check() {
    let address = cloud::serve(|request, _| {
        let in_error = |message| json!({"server": {"status": "ERROR", "fault": {"message": message}}});
        let volumes =
            "VolumeLimitExceeded: Maximum number of volumes allowed (10) exceeded for quota 'volumes'.";
        match request {
            "POST /v3/volumes" => Some(json!({"overLimit": {"code": 413, "message": volumes}})),
            "GET /v2.1/servers/late" => Some(in_error("Quota exceeded for cores: Requested 1")),
            "GET /v2.1/servers/broken" => Some(in_error("No valid host was found.")),
            _ => None,
        }
    });
    let here = Workspace::new();
    write_clouds(&here, &format!("http://{address}"), "");
    for (work, code, said) in [
        (r#"request("block-storage", "volumes", #{ method: "post", json: #{} })"#, 3, "(10) exceeded"),
        (r#"wait_status("server", "late", "ACTIVE")"#, 3, "Quota exceeded for cores"),
        (r#"wait_status("server", "broken", "ACTIVE")"#, 1, "FAIL it is made"),
    ] {
        let text = format!(
            r#"import "lib/bounds" as bounds; setting("BOUND", seconds(60), "");
            task("a", || bounds::holds("it is made", "BOUND", |within| openstack(#{{ cloud: "lab" }}).{work}));"#
        );
        here.write("s.rhai", text).run("run s.rhai").exits(code).says(&[said]);
    }
}

#[apply(case!)]
fn a_cloud_with_its_own_authority_is_trusted_only_by_that() {
    let here = Workspace::new();
    here.certificate("cloud");
    let (_relay, port) = here.python_server(
        "tls_relay.py",
        &[&cloud::serve(|_, _| None).port().to_string(), "cloud.crt", "cloud.key"],
    );
    for (trust, code) in [("", 2), ("cacert: cloud.crt", 0)] {
        write_clouds(&here, &format!("https://127.0.0.1:{port}"), trust);
        here.task(r#"openstack(#{ cloud: "lab" });"#).exits(code).never_says(&["pass-word"]);
    }
}

#[apply(case!)]
fn a_server_is_observed_through_its_console_and_a_lost_line_makes_it_blind() {
    let (booted, loses_lines) = (Instant::now(), Arc::new(AtomicBool::new(false)));
    let is_lossy = loses_lines.clone();
    let address = cloud::serve(move |request, _| match request {
        "GET /v2.1/servers/id-1" => Some(json!({"server": {"name": "guest", "OS-EXT-SRV-ATTR:host": "a"}})),
        "POST /v2.1/servers/id-1/action" => {
            let numbers = (1..booted.elapsed().as_millis() / 100)
                .filter(|number| number % 5 != 0 || !is_lossy.load(Ordering::SeqCst));
            Some(
                json!({"output": numbers.map(|number| format!("probe {number} {number}00 5 ok id-1\r\n")).collect::<String>()}),
            )
        }
        _ => None,
    });
    let cluster = Cluster::own();
    let here = cluster.workspace();
    write_clouds(&here, &format!("http://{address}"), "");
    let body = r#"observe("nothing", [probe_console(openstack(#{ cloud: "lab" }), "id-1")], #{ node: "a" }, || disturb("nothing", || (), || true));"#;
    here.task(body).exits(0).says(&["guest on a: outage 0s"]);
    loses_lines.store(true, Ordering::SeqCst);
    here.task(body).exits(3).says(&["guest was blind: its line"]);
}
