//! Nights on a real node, whose image `latest` moves in a stand-in registry.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{commit, linked};
use crate::support::cluster::{deployment, manifest};
use crate::support::command::succeed;
use crate::support::machine::shared_machine;
use crate::support::{Cluster, Running, has_root, source};

const WEB: &str = "echo \"release $RELEASE\"; test $RELEASE = good || { echo the cache is missing; mkdir /dev/shm/once && exit 3; }; sleep 1d";

const DEPLOY: &str = r#"task("web", || {
    delete(objects("Deployment", #{ labels: "app=web" }), #{ allow_empty: true });
    let pods = objects("Pod", #{ labels: "app=web" });
    eventually("the old pod to go", || !pods.exists());
    apply(manifests("all.yaml"));
    pods.wait_until("it has run", |pod| pod.at("status.containerStatuses.0.imageID", "") != "");
    eventually("a sign of life", || pods.logs().contains("release"));
    let is_good = pods.logs().contains("good");
    pods.wait_until("it is back", |pod| is_good || pod.status.containerStatuses[0].state.running.startedAt != ""
        && pod.status.containerStatuses[0].restartCount > 0);
    expect("the shop opens", is_good);
    if !is_good { delete(pods, #{ wait: false }); }
});"#;

/// The tools' image with another variable, as `web:latest`. Returns its digest.
fn publish(cluster: &Cluster, release: &str) -> String {
    let ctr = |words: &str| {
        succeed(cluster.sandbox(&["exec", "n1", "--", "sh", "-c", &format!("ctr -n k8s.io {words}")]))
    };
    let read = |digest: &str| serde_json::from_str::<Value>(&ctr(&format!("content get {digest}"))).unwrap();
    let store = |name: &str, content: &Value| {
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(content.to_string())));
        let folder = cluster.state.join("volumes/registry/v2/web").join(name);
        std::fs::create_dir_all(&folder).unwrap();
        for file in [&digest, "latest"] {
            std::fs::write(folder.join(file), content.to_string()).unwrap();
        }
        digest
    };
    let listed = ctr("images list name==localhost/labrig/tools:1");
    let mut image = read(listed.split_whitespace().find(|word| word.starts_with("sha256:")).unwrap());
    let mut config = read(image["config"]["digest"].as_str().unwrap());
    config["config"]["Env"].as_array_mut().unwrap().push(json!(format!("RELEASE={release}")));
    (image["config"]["digest"], image["config"]["size"]) =
        (store("blobs", &config).into(), config.to_string().len().into());
    store("manifests", &image)[7..].into()
}

#[apply(case!)]
fn a_moved_image_is_found_with_its_log_and_the_last_green_lab_is_built_again() {
    let Some(cluster) = &has_root("the nights").then(|| Cluster::own_with_nodes(shared_machine())) else {
        return;
    };
    let (here, good) = (cluster.namespace("nights"), publish(cluster, "good"));
    std::fs::copy(source("tests/support/image_registry.pl"), cluster.state.join("volumes/registry/serve.pl"))
        .unwrap();
    let served = "/var/lib/labrig/volumes/registry";
    let registry =
        Running::start(cluster.sandbox(&["exec", "n1", "--", "perl", &format!("{served}/serve.pl"), served]));
    registry.until("listening");
    let web = deployment("web", WEB)
        .replace("localhost/labrig/tools:1", "localhost:5000/web:latest")
        .replace("{name: web}", "{name: web, labels: {app: web}}")
        .replace("restartPolicy", "nodeName: n1, restartPolicy");
    let all =
        |colour: &str| manifest("v1", "ConfigMap", "banner", &format!("data: {{colour: {colour}}}")) + &web;
    here.write("labrig.toml", "name = 'nights'").write("deploy.rhai", DEPLOY).write("all.yaml", all("red"));
    let green_commit = commit(&here);
    here.run("up --out nights/1").exits(0);

    let bad = publish(cluster, "bad");
    commit(here.write("all.yaml", all("blue")));
    here.run("up --out nights/2").exits(1).says(&["evidence: "]);
    let found = here.run("compare nights/1 nights/2 --format json").exits(1).json();
    let subjects: Vec<_> =
        found["changed"].as_array().unwrap().iter().map(|change| &change["subject"]).collect();
    assert_eq!(subjects, ["Deployment nights/web main", "ConfigMap nights/banner", "commit"]);
    assert_eq!(found["changed"][0]["after"], format!("localhost:5000/web:latest @{bad:.12}"));
    for report in ["nights/2/report.html", "nights/2/report.md"] {
        assert!(linked(&here, report)[0].contains("the cache is missing"), "{report}");
    }
    assert!(here.read("nights/2/diagnostics/objects.yaml").contains("restartCount: 1"));
    let page = here.read("nights/2/report.html");
    assert!(
        ["Restarts", "main ended with exit code 3", "containerd://"].iter().all(|part| page.contains(part))
    );

    let history = here.run("history --format json --out nights/all").exits(0).json();
    let check =
        history["checks"].as_array().unwrap().iter().find(|check| check["name"] == "the shop opens").unwrap();
    assert_eq!(check["first_red"], json!(here.path("nights/2")));
    let page = here.read("nights/all/history.html");
    assert!([&bad[..12], "the cache is missing", &green_commit].iter().all(|part| page.contains(part)));
    assert!(linked(&here, "nights/all/history.html").iter().any(|file| file.starts_with("release bad")));

    let rebuild = check["rebuild"].as_str().unwrap().strip_prefix("labrig ").unwrap();
    let ran = here.run(rebuild).exits(0).says(&[&format!("project commit was {green_commit}, and is now")]);
    ran.never_says(&["image Deployment"]);
    let image = here.get("deploy/web")["spec"]["template"]["spec"]["containers"][0]["image"].take();
    assert_eq!(image, format!("localhost:5000/web:latest@sha256:{good}"));
    here.run("compare nights/1 latest").exits(0).never_says(&["image Deployment"]);
}
