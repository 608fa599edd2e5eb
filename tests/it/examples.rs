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
    let page = std::fs::read_to_string(source("docs/tutorial.md")).unwrap();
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
    here.write("web/all.yaml", toy::manifests()).write("web.rhai", example("docs/scripting.md", "rhai"));
    here.run("plan web.rhai").exits(0).says(&["+ create Deployment shop/web"]);
    here.run("run web.rhai answers --set REPLICAS=1").exits(0).says(&["PASS the server answers"]);

    let database = format!(
        "spec: {{selector: {{matchLabels: {{app: database}}}}, template: {}}}",
        template("database", "sleep 3600", "Always")
    );
    here.create(&manifest("apps/v1", "StatefulSet", "database", &database));
    let steps = [step(&[("web-kill", 0, 60)]), step(&[("database-down", 1, 60)])];
    here.write("catalogue.rhai", example("docs/soak.md", "rhai")).write(
        "plan.json",
        plan(&steps, serde_json::json!({"SOAK_SETTLE": "1s", "SOAK_NAMESPACES": "shop"})),
    );
    here.run("soak --replay plan.json").exits(0).says(&["PASS fault web-kill", "growth is left out"]);

    let page = std::fs::read_to_string(source("docs/faults.md")).unwrap();
    here.write("own.rhai", block(page.split_once("For a service of your own").unwrap().1, "rhai"));
    here.create(&["gate", "orders"].map(|name| manifest("v1", "ConfigMap", name, "")).concat());
    here.run("run own.rhai").exits(0).says(&["PASS fault gate-gone", "PASS no order is lost"]);
    succeed(here.kubectl("delete namespace shop --wait=false"));
}
