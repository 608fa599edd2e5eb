//! A soak that has only signals to go by. The test's faults write what a kubelet and an operator would.

use serde_json::json;

use super::checks::{CONTAINMENT, RECOVERY, RESTARTS};
use super::shop::{plan, step};
use crate::support::Cluster;
use crate::support::cluster::{manifest, template};
use crate::support::verdict::assert_check;

const CATALOGUE: &str = r#"import "lib/soak" as soak;
    fn paint(state) { object("ConfigMap", "state").patch(#{ data: #{ colour: state } }); }
    soak::fault("slow", #{ recovery: "1s" }, |plan| {
        disturb("slow", || paint("red"), || true);
        sleep(2);
        paint("green");
    });
    task("before", #{ soak: #{ recovery: "60s" } }, || {
        paint("red");
        sleep(3);
        paint("green");
        let killed = #{ name: "main", ready: false, restartCount: 0, image: "", imageID: "", state: #{ terminated: #{ exitCode: 137, reason: "OOMKilled" } } };
        object("Pod", "bystander").patch(#{ status: #{ containerStatuses: [killed] } }, #{ subresource: "status" });
        observe("before", [], #{}, || disturb("nothing", || (), || true));
    });
    soak::fault("for-good", #{ recovery: "1s", expected: #{ recovery_timeout: 5 } }, |plan| disturb("for good", || paint("red"), || true));
    soak::declare(#{}, || [signal("state", || {
        if object("ConfigMap", "state").get().data.colour == "green" { ready("") } else { pending("it is red") }
    }, millis(100))]);"#;

#[apply(case!)]
fn signals_decide_the_recovery_and_an_oom_kill_is_seen() {
    let cluster = Cluster::own();
    let here = cluster.namespace("plane");
    let idle = template("idle", "true", "Always");
    let spec = format!("spec: {{replicas: 0, selector: {{matchLabels: {{app: idle}}}}, template: {idle}}}");
    here.create(&manifest("apps/v1", "Deployment", "idle", &spec));
    here.create(&manifest("v1", "ConfigMap", "state", "data: {colour: green}"));
    here.create(&manifest("v1", "Pod", "bystander", "spec: {containers: [{name: main, image: none}]}"));
    let steps = [step(&[("before", 0, 60)]), step(&[("slow", 0, 1)]), step(&[("for-good", 0, 1)])];
    let settings = json!({"SOAK_SETTLE": "1s", "SOAK_PATIENCE": "10s"});
    here.write("catalogue.rhai", CATALOGUE).write("plan.json", plan(&steps, settings));

    let verdict = here.run("soak --replay plan.json --format json").exits(1).json();
    assert_check(&verdict, CONTAINMENT, "fail", "before the first fault: state was red");
    assert_check(&verdict, RESTARTS, "fail", "plane/bystander/main ended (OOMKilled)");
    assert_check(&verdict, RECOVERY, "fail", "s02-slow: the lab took");
    assert_check(&verdict, RECOVERY, "fail", "s03-for-good: state is red at the end");
    assert_eq!(verdict["faults"][0]["verdict"], "pass");
}
