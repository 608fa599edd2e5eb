//! The scripts in the docs, on real nodes. Those that need a larger lab run where the tests have one.

use crate::faults::toy;
use crate::soak::shop::{plan, step};
use crate::support::cluster::{manifest, template};
use crate::support::command::succeed;
use crate::support::machine::quiet_machine;
use crate::support::{Cluster, block, example, has_root, source};

#[apply(full_case!)]
fn the_tutorial_ends_as_it_says() {
    let Some(_alone) = has_root("the tutorial").then(quiet_machine) else { return };
    let here = Cluster::with_nodes().workspace();
    let page = std::fs::read_to_string(source("docs/guide/tutorial.md")).unwrap();
    let half = page.split_once("## A stack to break").unwrap().1;
    here.write("shop.yaml", block(half, "yaml")).write("shop.rhai", block(half, "rhai"));
    here.run("check shop.rhai").exits(0);
    here.run("run shop.rhai").exits(0).says(&["PASS fault web-down: outage "]);
    here.run("run shop.rhai --set MAX_OUTAGE=1s").exits(1).says(&["client was out for "]);
    succeed(here.kubectl("delete namespace tutorial --wait=false"));
}

#[apply(full_case!)]
fn the_web_server_is_deployed_and_soaked() {
    let Some(_alone) = has_root("the docs' examples").then(quiet_machine) else { return };
    let here = Cluster::with_nodes().namespace("shop");
    here.write("web/all.yaml", toy::manifests())
        .write("web.rhai", example("docs/guide/scripting.md", "rhai"));
    here.run("plan web.rhai").exits(0).says(&["+ create Deployment shop/web"]);
    here.run("run web.rhai answers --set REPLICAS=1").exits(0).says(&["PASS the server answers"]);

    let database = format!(
        "spec: {{selector: {{matchLabels: {{app: database}}}}, template: {}}}",
        template("database", "sleep 3600", "Always")
    );
    here.create(&manifest("apps/v1", "StatefulSet", "database", &database));
    let steps = [step(&[("web-kill", 0, 60)]), step(&[("database-down", 1, 60)])];
    here.write("catalogue.rhai", example("docs/guide/soak.md", "rhai")).write(
        "plan.json",
        plan(&steps, serde_json::json!({"SOAK_SETTLE": "1s", "SOAK_NAMESPACES": "shop"})),
    );
    here.run("soak --replay plan.json").exits(0).says(&["PASS fault web-kill", "growth is left out"]);

    let page = std::fs::read_to_string(source("docs/guide/faults.md")).unwrap();
    here.write("own.rhai", block(page.split_once("For a service of your own").unwrap().1, "rhai"));
    here.create(&["gate", "orders"].map(|name| manifest("v1", "ConfigMap", name, "")).concat());
    here.run("run own.rhai").exits(0).says(&["PASS fault gate-gone", "PASS no order is lost"]);
    succeed(here.kubectl("delete namespace shop --wait=false"));
}

#[apply(case!)]
fn every_link_leads_to_a_file_and_a_heading_and_the_index_has_every_page() {
    use pulldown_cmark::{Event, Parser, Tag};
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap();
    let anchor = |line: &str| {
        let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let pages = walkdir::WalkDir::new(source("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let pages: Vec<_> = pages.filter(|page| page.extension() == Some("md".as_ref())).collect();
    let index = read(&source("docs/README.md"));
    for page in pages.iter().filter_map(|page| page.strip_prefix(source("docs")).unwrap().to_str()) {
        assert!(page == "README.md" || index.contains(&format!("({page})")), "{page} is not in the index");
    }
    let mut broken = Vec::new();
    for page in pages.into_iter().chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(source)) {
        for event in Parser::new(&read(&page)) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
                continue;
            };
            let (path, heading) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let has_heading =
                || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !(path.contains("://") || target.exists() && (heading.is_empty() || has_heading())) {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[apply(case!)]
fn each_command_has_a_man_page() {
    let here = crate::support::Workspace::new();
    here.run("man-pages man").exits(0);
    assert!(here.read("man/labrig-history.1").contains("older"));
    assert!(here.path("man/labrig-fault-run.1").exists() && !here.path("man/labrig-in-pod.1").exists());
    here.run("man-pages man/labrig.1/below").exits(2).says(&["cannot write"]);
}
