//! What breaks on labrig's side of a soak is a gap, and no outage.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::checks::{CONTAINMENT, RECOVERY};
use super::shop::{Shop, step};
use crate::support::command::succeed;
use crate::support::eventually;
use crate::support::verdict::assert_check;

pub fn a_soak_outlives_its_own_gaps(shop: &Shop) {
    shop.write("own-kubeconfig", std::fs::read(&shop.kubeconfig).unwrap());
    log_in_as(shop, "first");
    shop.add_faults(
        r#"task("then-wait", #{ soak: #{ recovery: "60s" } }, || {
            let panel = pods("panel").get();
            observe("then-wait", [], #{ disrupts: true }, || {
                inject(scale_to(object("Deployment", "shop/web"), 0));
                hold(3);
                log("it is held");
                eventually("the server's end", || file_exists("killed"), #{ pause: millis(100) });
                panel.exec(["true"]);
            });
            command(["touch", "wait"]);
        });"#,
    );
    let steps = [step(&[("then-wait", 0, 60)]), step(&[("down-kill", 0, 60)])];
    let soak = shop.replay(&steps, "--kubeconfig own-kubeconfig --set SOAK_SAMPLE_INTERVAL=1h");
    soak.until("it is held");

    let recorded = std::fs::read(shop.cluster.state.join("processes/kube-apiserver.json")).unwrap();
    let server = serde_json::from_slice::<Value>(&recorded).unwrap()["pid"].as_i64().unwrap();
    kill(Pid::from_raw(server as i32), Signal::SIGKILL).unwrap();
    shop.write("killed", "");
    soak.until("test: red");

    let refusals = || soak.so_far(None).stderr.matches("waiting for the API server: unauthorized").count();
    let before = refusals();
    succeed(shop.kubectl("delete serviceaccount first"));
    eventually("the token to be refused", || refusals() > before);
    log_in_as(shop, "second");

    succeed(shop.kubectl("-n shop scale deployment/panel --replicas 0"));
    soak.until("no pod is ready");
    succeed(shop.kubectl("-n shop scale deployment/panel --replicas 1"));
    std::fs::remove_file(shop.path("wait")).unwrap();

    let verdict = soak.finish().exits(0).json();
    assert_check(&verdict, RECOVERY, "pass", "2 faults");
    assert_check(&verdict, CONTAINMENT, "pass", "");
    let gaps = Value::from(shop.last_events("gap")).to_string();
    for cause in ["cannot reach", "does not accept the credentials", "panel could not be read"] {
        assert!(gaps.contains(cause), "no {cause:?} in {gaps}");
    }
}

/// Writes the token of a new account into the soak's kubeconfig, as a CI job's helper would.
fn log_in_as(shop: &Shop, account: &str) {
    succeed(shop.kubectl(&format!("create serviceaccount {account}")));
    let binding = format!("create clusterrolebinding {account} --clusterrole cluster-admin");
    succeed(shop.kubectl(&format!("{binding} --serviceaccount default:{account}")));
    let token = succeed(shop.kubectl(&format!("create token {account}")));
    let user = succeed(shop.kubectl("config view --output jsonpath={.users[0].name}"));
    succeed(
        shop.kubectl(&format!("--kubeconfig own-kubeconfig config set-credentials {user} --token {token}")),
    );
}
