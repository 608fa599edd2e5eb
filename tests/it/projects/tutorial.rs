//! The tutorial's first half, as it is written, from a subfolder.

use regex::Regex;

use crate::support::command::succeed;
use crate::support::{Cluster, source};

#[apply(case!)]
fn a_stack_is_deployed_resumed_edited_pruned_and_deleted() {
    let page = std::fs::read_to_string(source("docs/guide/tutorial.md")).unwrap();
    let page = page.split_once("## A stack to break").unwrap().0;
    let cluster = Cluster::own();
    let here = cluster.workspace();
    let names = Regex::new(r"`([\w/]+\.\w+)`").unwrap();
    for file in Regex::new(r"(?m)^(`.*):\n\n```\w+\n((?s:.*?))```").unwrap().captures_iter(page) {
        names.captures_iter(&file[1]).for_each(|name| _ = here.write(&name[1], &file[2]));
    }
    let steps = Regex::new(r#"(?m)^labrig (.*?) +# exits (\d)(?:; "(.*)")?"#).unwrap();
    let walk = |from: &str, to: &str| {
        let part = page.split_once(from).unwrap().1.split(to).next().unwrap();
        assert!(steps.is_match(part));
        for step in steps.captures_iter(part) {
            let ran = here.run_in("app/base", &step[1]).exits(step[2].parse().unwrap());
            ran.says(&[step.get(3).map_or("", |text| text.as_str())]);
        }
    };
    walk("## Deploy it", "No operator");
    let _operator = here.start("run operator");
    walk("No operator", "## Change it");
    here.write(
        "app/base/kustomization.yaml",
        here.read("app/base/kustomization.yaml").replace("hello", "welcome"),
    );
    walk("## Change it", "## Remove it");
    let greetings =
        |stage| succeed(here.kubectl(&format!("get cm -n shop-{stage} -o jsonpath={{..GREETING}}")));
    assert_eq!([greetings("dev"), greetings("staging")], ["welcome", "hello"]);
    walk("## Remove it", "\0");
    for object in ["ns/shop-dev", "ns/shop-staging", "crd/tills.shop.example", "ns/labrig-system"] {
        assert!(!here.exists(object), "{object}");
    }
}
