//! Volumes and backups, against a stand-in that serves the samples of Cinder's API reference.

use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use crate::support::command::run;
use crate::support::{Cluster, corpus, proxy};

#[test]
fn volumes_and_backups_are_read_and_what_a_run_made_is_removed() {
    let Some(corpus) = corpus("Cinder's samples") else { return };
    let sample = move |name: &str| -> Value {
        serde_json::from_slice(
            &std::fs::read(corpus.join(format!("cinder-api/{name}-response.json"))).unwrap(),
        )
        .unwrap()
    };
    let (own, made, deleted) =
        (Arc::new(OnceLock::new()), Mutex::new(None::<Value>), Arc::new(Mutex::new(Vec::new())));
    let (address, seen) = (own.clone(), deleted.clone());
    own.get_or_init(|| {
        proxy::serve(move |mut exchange| {
            let (base, body) = (format!("http://{}", address.wait()), exchange.body());
            let endpoint = json!({"interface": "public", "region": "r", "url": format!("{base}/v3")});
            let token = json!({"token": {"expires_at": "2999-01-01T00:00:00Z", "catalog": [{"type": "volumev3", "endpoints": [endpoint]}]}});
            let request = exchange.line().split(['?', ' ']).take(2).collect::<Vec<_>>().join(" ");
            let mut made = made.lock().unwrap();
            let answer = match request.trim_end_matches('/') {
                "POST /identity/v3/auth/tokens" => return exchange.reply_with(201, "X-Subject-Token: a-token\r\n", &token.to_string()),
                "GET /v3" => json!({"version": {"id": "v3.0", "status": "CURRENT", "links": [{"rel": "self", "href": format!("{base}/v3")}]}}),
                "GET /v3/os-services" => sample("services-list"),
                "GET /v3/backups/detail" => sample("backups-list-detailed"),
                "GET /v3/volumes/detail" => json!({"volumes": [sample("volumes-list-detailed")["volumes"][0], *made]}),
                "POST /v3/volumes" => {
                    let volume = made.insert(sample("volume-create")["volume"].take());
                    json_patch::merge(volume, &json!({"id": "mine", "status": "available", "description": serde_json::from_str::<Value>(&body).unwrap()["volume"]["description"]}));
                    json!({"volume": volume})
                }
                "GET /v3/volumes/mine" if made.is_some() => json!({"volume": *made}),
                other if other.starts_with("DELETE") => json!([seen.lock().unwrap().push(other.to_string()), made.take()]),
                _ => return exchange.reply(404, "{}"),
            };
            exchange.reply(200, &answer.to_string());
        })
    });

    let cluster = Cluster::own();
    let here = cluster.workspace();
    let text = r#"task("a", || {
        let cloud = openstack();
        print(cloud.resources("volume_service").map(|service| service.binary).contains("cinder-volume"));
        print(cloud.resources("backup")[0].status);
        print(cloud.wait_status("volume", cloud.create("volume", #{ size: 1 }).id, "available").id);
    });"#;
    let credentials = [
        ("AUTH_URL", format!("http://{}/identity/v3", own.wait())),
        ("USERNAME", "u".into()),
        ("PASSWORD", "p".into()),
        ("PROJECT_NAME", "p".into()),
    ];
    let command = credentials
        .iter()
        .fold(here.write("s.rhai", text).labrig("run s.rhai --format json"), |command, (name, value)| {
            command.env(format!("OS_{name}"), value)
        });
    assert_eq!(
        run(command).exits(0).json()["output"],
        json!(["true", "creating", "mine", "undone: a volume"])
    );
    assert_eq!(*deleted.lock().unwrap(), ["DELETE /v3/volumes/mine"]);
}
