//! The checks of a soak.

use nix::sys::signal::Signal;

use super::checks::{CONTAINMENT, RECOVERY, RESTARTS};
use super::shop::{Shop, step};
use crate::support::cluster::deployment;
use crate::support::command::succeed;
use crate::support::verdict::assert_check;

const WEB_DOWN: &str = r#"
    soak::fault("web-down", #{ recovery: "60s", expected: #{ disrupts: true } }, |plan| {
        inject(scale_to(object("Deployment", "shop/web"), 0));
        hold(plan.hold);
    });"#;

/// Holds the soak until growth can be judged, however slow the machine is.
const SAMPLED: &str = r#"
    soak::fault("sampled", #{ recovery: "60s" }, |plan| {
        let operator = objects("Pod", #{ namespace: "shop", labels: "app.kubernetes.io/name=keystone-operator" });
        disturb("nothing", || eventually("samples", || operator.logs().lines().len() > 24), || true);
    });"#;

/// A stand-in for an operator, which logs each scrape and gains `leak` MiB and ten times as many goroutines by it.
fn operator(name: &str, leak: u32) -> String {
    let script = format!(
        r"exec perl -MIO::Socket -e '
        $server = IO::Socket::INET->new(LocalPort => 8080, Listen => 5);
        while ($client = $server->accept) {{
            while (<$client> =~ /\S/) {{}}
            push @kept, q(x) x ({leak} << 20); $count = 10 * {leak} * @kept; warn qq(scraped\n);
            print $client qq(HTTP/1.0 200 OK\r\n\r\ngo_goroutines $count\ngo_memstats_heap_inuse_bytes 1\n);
            close $client;
        }}'"
    );
    let labels = format!("labels: {{app: {name}");
    deployment(name, &script)
        .replace(&labels, &format!("{labels}, app.kubernetes.io/name: keystone-operator"))
        .replace("name: web", "name: metrics")
}

pub fn overlapping_faults_pass_by_their_joint_bounds(shop: &Shop) {
    let harmless = r#"
        soak::fault("harmless", #{ recovery: "60s", expected: #{ node: "n2", max_outage: 0 } }, |plan| {
            inject(kill_pods(pods("up"))).wait_replaced();
        });
        soak::fault("elsewhere", #{ recovery: "1s", when: false, about: "it needs a guest" }, |plan| ());
        task("unfit", #{ soak: #{ recovery: "1s" } }, || skip("not on this lab"));"#;
    shop.add_faults(&format!("{WEB_DOWN}{SAMPLED}{harmless}"));
    shop.write("sound.yaml", operator("sound", 0)).run("apply -n shop -f sound.yaml --wait").exits(0);
    let steps =
        [step(&[("web-down", 6, 60), ("harmless", 0, 60)]), step(&[("unfit", 0, 1), ("sampled", 0, 60)])];
    let verdict = shop.replay(&steps, "").finish().exits(0).json();
    succeed(shop.kubectl("delete -n shop -f sound.yaml --cascade=foreground"));
    assert_check(&verdict, RECOVERY, "pass", "3 faults");
    assert_check(&verdict, CONTAINMENT, "pass", "samples");
    assert_check(&verdict, RESTARTS, "pass", "containers");
    assert_check(&verdict, "everything is ready at the end", "pass", "8 ready");
    assert_check(&verdict, "stuck-objects", "pass", "");
    assert_check(&verdict, "memory-growth", "pass", "containers judged");
    assert_check(&verdict, "operator-leak", "pass", "1 of 1");

    let harmless =
        verdict["faults"].as_array().unwrap().iter().find(|fault| fault["name"] == "harmless").unwrap();
    assert!(harmless["detail"].as_str().unwrap().ends_with("(together with web-down)"), "{harmless}");

    let tasks = verdict["tasks"].as_array().unwrap();
    let task = |name: &str| tasks.iter().find(|task| task["name"] == name).unwrap();
    assert_eq!([&task("s02-unfit")["outcome"], &task("elsewhere")["outcome"]], ["skipped", "skipped"]);
    assert_eq!(task("elsewhere")["detail"], "it needs a guest");
    let at = |kind, name: &str| {
        shop.last_events(kind).iter().find(|event| event["name"] == name).unwrap()["elapsed_ms"].as_u64()
    };
    assert!(at("fault_started", "harmless") < at("fault_lifted", "web-down"));
    assert!(at("fault_lifted", "web-down") < at("fault_judged", "harmless"));
}

pub fn each_check_fails_where_it_should(shop: &Shop) {
    shop.write(
        "leaky.yaml",
        operator("leaky", 1) + &deployment("fragile", "until test -e /end; do sleep 0.2; done"),
    );
    shop.run("apply -n shop -f leaky.yaml --wait").exits(0);
    shop.add_faults(&format!(
        r#"{WEB_DOWN}{SAMPLED}
        soak::fault("spills", #{{ recovery: "60s", expected: #{{ node: "n1" }} }}, |plan| {{
            inject(scale_to(object("Deployment", "shop/web"), 0));
            hold(plan.hold);
        }});
        task("side-effects", #{{ soak: #{{ recovery: "1s" }} }}, || {{
            pods("fragile").exec(["touch", "/end"]);
            pods("fragile").wait_field("status.containerStatuses.0.restartCount", 1);
            object("Deployment", "shop/fragile").patch(#{{ spec: #{{ template: #{{ spec: #{{ nodeName: "none" }} }} }} }});
            // Before the injection, and so outside any window.
            pods("web").exec(["sh", "-c", "mv /state/index.html /tmp; sleep 3; mv /tmp/index.html /state; sleep 2"]);
            observe("side-effects", [], #{{}}, || disturb("nothing", || (), || true));
        }});"#
    ));
    let steps = [
        step(&[("side-effects", 0, 1)]),
        step(&[("web-down", 4, 0)]),
        step(&[("spills", 4, 60)]),
        step(&[("sampled", 0, 60)]),
    ];
    let verdict = shop
        .replay(&steps, "--set SOAK_PATIENCE=8s --set SOAK_MAX_MEMORY_GROWTH_MIB=4")
        .finish()
        .exits(1)
        .json();
    assert_check(&verdict, CONTAINMENT, "fail", "before the first fault: asker-");
    assert_check(&verdict, RESTARTS, "fail", "during s01-side-effects: shop/fragile-");
    assert_check(&verdict, RECOVERY, "fail", "s02-web-down: asker-");
    assert_check(&verdict, CONTAINMENT, "fail", "is on another node");
    assert_check(&verdict, "memory-growth", "fail", "shop/leaky-");
    assert_check(&verdict, "operator-leak", "fail", "shop/leaky-");
    assert_check(&verdict, "everything is ready at the end", "fail", "Deployment shop/fragile");
    assert_check(&verdict, "the plan runs to its end", "pass", "4 steps");

    let broken = shop.replay(&steps, "--set SOAK_PATIENCE=1s").finish().exits(3);
    assert!(broken.says(&["no healthy baseline: Deployment shop/fragile"]).json()["faults"][0].is_null());
    succeed(shop.kubectl("delete -n shop -f leaky.yaml --cascade=foreground"));
}

pub fn sigterm_lifts_the_faults_and_still_reports(shop: &Shop) {
    shop.add_faults(WEB_DOWN);
    let soak = shop.replay(&[step(&[("web-down", 600, 60)])], "");
    soak.until("scale to 0").signal(Signal::SIGTERM).finish().exits(143);
    assert_eq!(shop.get("-n shop deployment/web")["spec"]["replicas"], 1);
    shop.run("status").says(&["lock: free", "open faults: none"]);
    for report in ["junit.xml", "report.md", "report.html", "metrics.prom", "plan.json"] {
        assert!(shop.read(&format!("{}/{report}", shop.last_run())).contains("web-down"), "{report}");
    }
}
