//! `docs/tutorial.md`, followed to the letter.

use crate::support::cluster::quiet_machine;
use crate::support::command::succeed;
use crate::support::{Cluster, has_root, source};

#[test]
fn the_tutorial_ends_as_it_says() {
    let Some(_alone) = has_root("the tutorial").then(quiet_machine) else { return };
    let page = std::fs::read_to_string(source("docs/tutorial.md")).unwrap();
    let block =
        |language: &str| page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let here = Cluster::with_nodes().workspace();
    here.write("shop.yaml", block("yaml")).write("shop.rhai", block("rhai"));
    here.run("check shop.rhai").exits(0);
    here.run("run shop.rhai").exits(0).says(&["PASS fault web-down: outage "]);
    here.run("run shop.rhai --set MAX_OUTAGE=1s").exits(1).says(&["client was out for "]);
    succeed(here.kubectl("delete namespace tutorial --wait=false"));
}
