//! The runbooks' judgements of plain data, and the functions that they rest on.

use super::{assert_checks, checks};
use crate::support::{Cluster, Ran, Workspace};

const SAMPLES: &str = r#"
    import "runbooks/autoscaling/judgement" as judgement;
    fn pod(uid, cpu, memory) { #{ uid: uid, restarts: 0, cpu: cpu, running: cpu, memory: memory } }
    fn at_second(time, pod) {
        #{ time: seconds(time), pods: [pod], ready: 1, vpa_ready: "VPAReady", lower: 90, upper: 200, line: "" }
    }
    fn unready(time, pod) { at_second(time, pod) + #{ ready: 0 } }
    fn trial(name, mode, floor, documented) {
        #{ name: name, mode: mode, min_replicas: (), floor: floor, documented: documented, deletes_pod: name < "V3" }
    }
    // The samples before the hold and after it are `around`.
    fn judged(trial, before, held, successor, around) {
        let seen = #{ first: at_second(0, before), held: held, successor: successor, reason: "VPAReady", request: 15 };
        judgement::judge(trial, seen + #{ samples: if around.is_empty() { held } else { around } })
    }
"#;

fn judge(top: &str, body: &str, code: i32) -> Ran {
    let here = Workspace::new();
    here.write("s.rhai", format!("{top} task(\"judge\", || {{ {body} }});"));
    here.run("run s.rhai --format json").exits(code)
}

#[apply(case!)]
fn the_recorded_lab_run_has_its_three_findings_and_no_defect() {
    let body = r#"
        let low = "109814751";
        let a = pod("4890bf21", 15, "368Mi"); let b = pod("fa529e0c", 15, "368Mi"); let c = pod("1271bf3e", 60, low);
        let d = pod("5c28ca0b", 70, low); let e = pod("3653d9dd", 93, low); let f = pod("3653d9dd", 100, low);
        let steady = |pod| [at_second(0, pod), at_second(300, pod)];
        let gap = |pod, length| [at_second(0, pod), unready(5, pod), unready(10, pod), at_second(5 + length, pod)];
        judgement::publish([
            judged(trial("V1", "Off", 50, "kept"), a, steady.call(a), b, gap.call(b, 22)),
            judged(trial("V2", "Initial", 60, "kept"), b, steady.call(b), c, gap.call(c, 34)),
            judged(trial("V3", "Recreate", 70, "kept"), c, steady.call(d), (), gap.call(d, 12)),
            judged(trial("V4", "Recreate", 80, "evicted"), d, [at_second(0, d), at_second(300, e)], (), gap.call(e, 11)),
            judged(trial("V5", "InPlaceOrRecreate", 90, "kept"), e, steady.call(e), (), []),
            judged(trial("V6", "InPlaceOrRecreate", 100, "resized"), e, steady.call(f), (), []),
        ]);"#;
    let ran = judge(SAMPLES, body, 0);
    assert_eq!(checks(&ran, "pass").len(), 15);
    ran.says(&[
        "4890bf21, 0, 15m and 15m, before and after | fa529e0c, 15m | 22 | none |",
        "| 1271bf3e, 60m | 34 | the successor's memory request is 109814751 in place of 368Mi |",
        "5c28ca0b, 0, 70m and 70m, before and after | no delete | 12 | the pod was evicted (60m to 70m), where",
        "| before 5c28ca0b, 0, 70m and 70m; after 3653d9dd, 0, 93m and 93m | no delete | 11 | none |",
        "| 0 | 93m lay inside the VPA's range of 90m to 200m, so the case shows nothing about a replica floor |",
        "3653d9dd, 0, 100m and 100m, before and after | no delete | 0 | none |",
    ]);
}

#[apply(case!)]
fn each_defect_of_a_vpa_case_fails_a_check() {
    let body = r#"
        let a = pod("a", 15, "1"); let b = pod("b", 59, "1"); let c = pod("c", 79, "1");
        judged(trial("V1", "Off", 50, "kept"), a, [at_second(0, a) + #{ vpa_ready: "VPAError" }], b, []);
        judged(trial("V2", "Initial", 60, "kept"), a, [at_second(0, a + #{ restarts: 1 })], b, []);
        judged(trial("V4", "Recreate", 80, "evicted"), a, [at_second(0, a), at_second(5, b), at_second(9, c)], (), []);
        judged(trial("V5", "InPlaceOrRecreate", 90, "kept"), a, [at_second(0, a) + #{ pods: [] }], (), []);
        judged(trial("V6", "InPlaceOrRecreate", 100, "resized"), a, [at_second(0, a + #{ cpu: 100 })], (), []);"#;
    let ran = judge(SAMPLES, body, 1);
    let failed = [
        "V1: vpaready stays VPAReady: 1 of 1",
        "V2: the successor requests at least 60m: it requests 59m",
        "V4: at most one new pod within the hold: pods: [a, b, c]",
        "V4: the successor requests at least 80m",
        "V5: at most one new pod within the hold: pods: []",
        "V6: the resized pod requests at least 100m: it requests 15m",
    ];
    assert_checks(&ran, "fail", &failed);
    assert_checks(&ran, "inconclusive", &["V5: the pod is compared"]);
    ran.says(&["V1: the successor requests 59m in place of 15m", "V2: its container restarted"]);
}

#[apply(case!)]
fn a_platform_without_autoscaling_fails_each_check() {
    let body = r#"platform::judge(#{
        version: "v1.32.9-gke.1", modes: ["Off", "Initial", "Recreate", "Auto"], own_vpas: [],
        metrics_available: "False", metrics_service: "kube-system/metrics-server", can_resize: false,
    });"#;
    let ran = judge(
        r#"import "runbooks/autoscaling/settings"; import "runbooks/autoscaling/platform" as platform;"#,
        body,
        1,
    );
    assert_checks(&ran, "fail", &["1.33", "modes", "VPAs of its own", "metrics API", "pods/resize"]);

    let ran = Cluster::shared().workspace().run("run autoscaling platform --format json").exits(1);
    assert_checks(&ran, "pass", &["1.33", "pods/resize"]);
}

#[apply(case!)]
fn a_prometheus_that_was_oom_killed_gets_twice_its_limit() {
    let top = r#"import "runbooks/prometheus/settings"; import "runbooks/prometheus/storage" as storage;"#;
    let body = r#"storage::judge_pod(#{
        spec: #{ containers: [#{ name: "prometheus", resources: #{ limits: #{ memory: "2Gi" } } }] },
        status: #{ containerStatuses: [#{ name: "prometheus", restartCount: 1, lastState: #{ terminated: #{ reason: "OOMKilled" } } }] },
    }, ());"#;
    let ran = judge(top, body, 1);
    assert_checks(&ran, "fail", &["has restarted: prometheus 1", "from 2Gi to 4096Mi"]);
    assert_checks(&ran, "inconclusive", &["the metrics API has no reading"]);
}

#[apply(case!)]
fn scripts_read_api_paths_and_times_and_encode_queries() {
    let here = Cluster::shared().namespace("api-paths");
    here.create("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: kept-to-itself}}");
    let listed =
        r#"print(base64_decode(api_get("/api/v1/namespaces/api-paths/secrets").items[0].data.key));"#;
    here.task(listed).exits(0).never_says(&["kept-to-itself"]);
    here.task(r#"api_get("/api/v1/nothing")"#).exits(1).says(&["/api/v1/nothing"]);
    here.task(r#"api_get("version?x")"#).exits(2).says(&["is not a path"]);
    here.task(r#"print(url_encode("a&b=ü +")); print(epoch("1970-01-01T01:01:00.5+01:00"));"#)
        .exits(0)
        .says(&["a%26b%3D%C3%BC%20%2B", "60.5"]);
    here.task(r#"epoch("noon")"#).exits(2).says(&["the time \"noon\""]);
}
