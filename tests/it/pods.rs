//! What needs real kubelets: outcomes, diagnosis, exec, logs and tunnels.

use crate::support::cluster::{deployment, job, manifest, template};
use crate::support::{Cluster, Workspace, has_root, proxy};

const SERVE_OWN_NAME: &str = "echo serving; hostname >/srv/index.html; exec httpd -f -p 8080 -h /srv";

fn on_nodes(namespace: &str) -> Option<Workspace> {
    has_root(namespace).then(|| Cluster::with_nodes().namespace(namespace))
}

fn pod(name: &str, script: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Pod\n<<: {}\nmetadata: {{name: {name}}}\n",
        template(name, script, "Never")
    )
}

#[apply(case!)]
fn trap_7_a_failed_job_ends_the_wait_with_its_exit_code_and_last_words() {
    let Some(here) = on_nodes("trap-7") else { return };
    here.write("j.yaml", job("j", "echo the disk is full; exit 4"));
    here.run("apply -f j.yaml --wait --timeout 1h --out run").exits(1).says(&[
        "BackoffLimitExceeded",
        "exit code 4",
        "| the disk is full",
    ]);
    here.run("wait job/j --for condition=Complete --timeout 1h").exits(1);
    assert!(here.all_text("run/diagnostics/logs").contains("the disk is full"));
    here.run("status").exits(0).says(&["failed Job trap-7/j", "| the disk is full"]);
}

#[apply(case!)]
fn trap_8_a_pod_that_finishes_is_judged_by_how_it_ended() {
    let Some(here) = on_nodes("trap-8") else { return };
    here.create(&[pod("good", "echo result"), pod("bad", "echo no luck; exit 3")].concat());
    let body = r#"let pods = objects("pods"); print(pods.wait_finished().map(|pod| pod.exit_code())); print(object("pod", "good").logs());"#;
    here.task(body).exits(0).says(&["[3, 0]", "result"]);
    here.run("wait pod/good --timeout 1h").exits(0);
    here.run("wait pod/bad --timeout 1h").exits(1).says(&["exit code 3", "| no luck"]);
    here.run("wait pod/good --for condition=Ready --timeout 1h").exits(1).says(&["it has ended"]);
}

#[apply(case!)]
fn a_workload_that_never_gets_ready_is_traced_to_its_pods_events_and_log() {
    let Some(here) = on_nodes("crashing") else { return };
    let never_ready = deployment("d", "echo cannot open config; exit 9")
        .replace("ports:", "readinessProbe: {tcpSocket: {port: 1}}, ports:");
    here.create(&never_ready);
    let causes =
        ["0 of 1 pods available", "Pod crashing/d-", "exit code 9", "event BackOff", "| cannot open config"];
    // Between two restarts there is a moment without a log.
    crate::support::eventually("the whole chain of causes", || {
        let ran = here.run("wait deploy/d --timeout 1s").exits(1);
        causes.iter().all(|cause| ran.stderr.contains(cause))
    });
}

#[apply(case!)]
fn trap_9_an_on_delete_daemon_set_is_ready_with_a_note() {
    let Some(here) = on_nodes("trap-9") else { return };
    let daemon_set = |script| {
        deployment("d", script)
            .replace("Deployment", "DaemonSet")
            .replace("selector:", "updateStrategy: {type: OnDelete}, selector:")
    };
    here.write("d.yaml", daemon_set("sleep 1000")).run("apply -f d.yaml --wait").exits(0);
    here.write("d.yaml", daemon_set("sleep 2000"))
        .run("apply -f d.yaml --wait")
        .exits(0)
        .says(&["2 pods still on the old template"]);
    here.task(r#"object("ds", "d").wait_rollout(#{ timeout: 0 });"#).exits(1).says(&["0 of 2 pods updated"]);
}

#[apply(case!)]
fn trap_19_an_exec_keeps_its_exit_code_and_both_streams_or_is_a_transport_error() {
    let Some(direct) = on_nodes("trap-19") else { return };
    direct.write("p.yaml", pod("p", "sleep 1000")).run("apply -f p.yaml --wait").exits(0);
    let noisy = r#"let ran = object("pod", "p").exec(["sh", "-c", "cat; yes | head -c 1000000 >&2; exit 5"], #{ stdin: "in", check: false });
        print([ran.code, ran.stdout, ran.stderr.len()]);"#;
    direct.task(noisy).exits(0).says(&[r#"[5, "in", 1000000]"#]);
    direct
        .task(r#"object("pod", "p").exec(["sh", "-c", "echo why >&2; exit 5"]);"#)
        .exits(1)
        .says(&["exit code 5", "why"]);

    let (cut, _proxy) = proxy::through(&direct, |exchange, upstream| {
        let limit = if exchange.line().contains("/exec?") { 50_000 } else { u64::MAX };
        exchange.forward(upstream, limit);
    });
    cut.task(noisy).exits(2).says(&["closed before an exit code came"]);
}

#[apply(case!)]
fn trap_20_a_tunnel_outlives_its_pod_and_a_broken_one_is_no_outage() {
    let Some(here) = on_nodes("trap-20") else { return };
    let web = deployment("web", SERVE_OWN_NAME)
        .replace("ports:", "readinessProbe: {tcpSocket: {port: web}, periodSeconds: 1}, ports:");
    here.write(
        "web.yaml",
        [
            web,
            manifest(
                "v1",
                "Service",
                "web",
                "spec: {selector: {app: web}, ports: [{port: 80, targetPort: web}]}",
            ),
        ]
        .concat(),
    );
    let body = r#"
        manifests("web.yaml").apply().wait_ready();
        let pods = objects("Pod", #{ labels: "app=web" });
        let url = `http://${object("svc", "web").tunnel(80).address}/`;
        for round in 0..2 {
            let old = pods.list();
            expect(`round ${round}`, http(url).body.trimmed() == old[0].metadata.name);
            old.delete();
            pods.wait_successors(old);
        }
        print(object("deploy", "web").logs());
        object("deploy", "web").scale(0);
        pods.wait_gone();
        http(url);"#;
    here.task(body).exits(2).says(&[
        "PASS round 0",
        "PASS round 1",
        "serving",
        "the tunnel to svc web is broken",
    ]);
}
