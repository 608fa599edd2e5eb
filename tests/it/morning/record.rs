//! The record and the evidence on a control plane, and `--like` with the real Helm.

use serde_json::Value;

use super::{commit, linked};
use crate::support::cluster::{deployment, manifest};
use crate::support::command::succeed;
use crate::support::{Cluster, Workspace, proxy};

fn project(name: &str, deploy: &str) -> Workspace {
    let here = Cluster::shared().namespace(name);
    here.write("labrig.toml", format!("name = '{name}'")).write("deploy.rhai", deploy);
    here
}

fn fact(here: &Workspace, run: &str, object: &str) -> Value {
    let facts = here.events(run).into_iter().filter_map(|event| event["facts"].as_array().cloned()).flatten();
    facts.rev().find(|fact| fact["object"] == object).unwrap_or_default()["value"].take()
}

#[apply(case!)]
fn it_has_the_commit_and_no_digest_that_depends_on_a_secret() {
    let here = project(
        "recorded",
        r#"let word = setting("WORD", "", "", #{ secret: true });
        task("a", || { let text = read_file("all.yaml"); text.replace("WORD", word); apply(parse_manifests(text)) });"#,
    );
    let plain = manifest("v1", "ConfigMap", "plain", "data: {greeting: hello WORD}");
    let head = commit(
        here.write("all.yaml", plain.clone() + &manifest("v1", "Secret", "login", "stringData: {a: WORD}")),
    );
    here.run("up WORD=first-word --out nights/1").exits(0);
    here.run("up WORD=other-word --out nights/2").exits(0);
    assert_eq!(
        [fact(&here, "nights/1", "commit"), fact(&here, "nights/1", "working tree")],
        [&head, "clean"]
    );
    assert!(fact(&here, "nights/1", "Kubernetes").as_str().unwrap().starts_with("v1."));
    assert!(fact(&here, "nights/1", "Secret recorded/login").is_string());
    here.run("compare nights/1 nights/2").exits(0).says(&["Nothing in their records differs"]);

    here.write("all.yaml", plain.replace("hello", "bye")).run("up WORD=first-word --out nights/3").exits(0);
    here.run("compare nights/1 latest").exits(0).says(&["object ConfigMap recorded/plain", "clean > dirty"]);
    here.run("up --like latest").exits(2).says(&["nothing to pin"]);
}

#[apply(case!)]
fn evidence_is_saved_before_the_script_mends_the_lab() {
    let here = project(
        "mended",
        r#"task("a", || {
            let web = apply(manifests("web.yaml"));
            eventually("its pod", || objects("Pod", #{ labels: "app=web" }).exists());
            for round in 0..20 { expect(`round ${round}`, false); }
            delete(web);
        });"#,
    );
    here.write("web.yaml", deployment("web", "true")).run("up --out run").exits(1);
    assert!(here.read("run/diagnostics/not-ready.txt").contains("Deployment mended/web"));
    assert!(!here.path("run/diagnostics/6").exists());
    here.run("report run --out else/where").exits(1);
    for page in ["run/report.html", "else/where/report.html", "else/where/report.md"] {
        assert!(linked(&here, page).iter().any(|file| file.contains("ScalingReplicaSet")), "{page}");
    }
    assert!(here.read("run/report.html").contains("ScalingReplicaSet"));
}

#[apply(case!)]
fn like_installs_the_chart_of_then_and_names_a_local_one() {
    let deploy = r#"let repo = setting("REPO", "", "");
        task("a", || { helm("far", "web", #{ repo: repo, version: "1.x" }); helm("near", "./web"); });"#;
    let here = project("alike", deploy);
    let folder = here.path("repo");
    let address = proxy::serve(move |mut exchange| {
        let body = std::fs::read(folder.join(&exchange.line().split(' ').nth(1).unwrap()[1..])).unwrap();
        let head = format!("HTTP/1.1 200 -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
        std::io::Write::write_all(exchange.client.get_mut(), &[head.as_bytes(), &body].concat()).unwrap();
    });
    here.write(
        "charts/web/templates/a.yaml",
        manifest("v1", "ConfigMap", "'{{ .Release.Name }}'", "data: {a: '{{ .Chart.Version }}'}"),
    );
    here.write("deploy.rhai", deploy.replace("./web", "./charts/web"));
    let up = |version: &str, arguments: &str| {
        here.write("charts/web/Chart.yaml", format!("{{apiVersion: v2, name: web, version: {version}}}"));
        succeed(here.command("helm", &["package", "charts/web", "--destination", "repo"]));
        succeed(here.command("helm", &["repo", "index", "repo"]));
        here.run(&format!("up REPO=http://{address} {arguments}")).exits(0)
    };
    up("1.0.0", "--out then");
    up("1.1.0", "");
    here.run("compare then latest").says(&["chart Release alike/far", "1.0.0 > 1.1.0"]);
    up("1.2.0", "--like then")
        .says(&["chart Release alike/near was 1.0.0, and is now 1.2.0"])
        .never_says(&["alike/far was"]);
    assert_eq!(here.get("configmap/far")["data"]["a"], "1.0.0");
}
