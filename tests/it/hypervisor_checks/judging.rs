//! The checks on plain data, with no cluster.

use crate::support::Workspace;

const PRELUDE: &str = r#"
    let server = #{ name: "s", status: "ACTIVE" };
    let found = #{ digest: "sha256:a", problem: "" };
    let custom = #{ cpuMode: "custom", cpuModels: ["Sky"] };
    let passthrough = #{ cpuMode: "host-passthrough", cpuModels: () };
    let sky = "<vcpu>1</vcpu><cpu mode='custom' match='exact'>\n<model fallback='forbid'>Sky</model>\n<feature name='x'/></cpu>";
    let host = "<cpu mode='host-passthrough' check='none'/><video><model type='virtio'/></video>";
    let keys = "600 /etc/pki/libvirt/private/serverkey.pem\n600 /etc/pki/qemu/server-key.pem\n";
    let pod = #{ metadata: #{ name: "p", uid: "1" } };
    let printed = "Using library: libvirt 12.2.0\nRunning hypervisor: QEMU 10.2.4\n";
"#;

/// Each call, and the verdicts that it must record.
const CASES: &[(&str, &str)] = &[
    (r#"pin("i:t@sha256:a", found)"#, "pass"),
    (r#"pin("i:t@sha256:b", found)"#, "fail"),
    (r#"pin("i:t@", found + #{ digest: "" })"#, "fail"),
    (r#"pin("i:t@sha256:a", found + #{ problem: "503" })"#, "inconclusive"),
    (r#"published("r", "i:sha-12", "i:sha-1", found)"#, "pass pass"),
    (r#"published("r", "i:latest", "i:sha-1", found + #{ digest: "" })"#, "fail fail"),
    (r#"published("r", "i:sha-12", "i:sha-1", found + #{ problem: "503" })"#, "pass inconclusive"),
    (r#"key_modes("n", #{ stdout: keys, stderr: "" })"#, "pass"),
    (r#"key_modes("n", #{ stdout: keys.replaced("600 /etc/pki/q", "644 /etc/pki/q"), stderr: "" })"#, "fail"),
    (r#"key_modes("n", #{ stdout: "", stderr: "no such file" })"#, "fail"),
    (r#"survival(server, ["7"], ["7"])"#, "pass pass"),
    (r#"survival(server + #{ status: "SHUTOFF" }, ["7"], ["8"])"#, "fail fail"),
    (r#"survival(server, [], [])"#, "pass fail"),
    (r#"dialed("dconnuri=qemu+tls://10.0.0.2/system, uri=x", "10.0.0.2")"#, "pass"),
    (r#"dialed("dconnuri=qemu+tls://10.0.0.22/system, uri=x", "10.0.0.2")"#, "fail"),
    (r#"dialed("qemu+tls://10.0.0.2/system\nqemu+tcp://10.0.0.2/system", "10.0.0.2")"#, "fail"),
    (r#"dialed("", "10.0.0.2")"#, "fail"),
    (r#"pool_file("A", "[libvirt]\ncpu_models = Sky\ncpu_mode = custom\n", custom)"#, "pass"),
    (r#"pool_file("A", "cpu_mode = host-passthrough\ncpu_models = Sky\n", passthrough)"#, "fail"),
    (r#"domain_cpu("A", [sky, sky], custom)"#, "pass"),
    (r#"domain_cpu("A", [host, host], passthrough)"#, "pass"),
    (r#"domain_cpu("A", [sky, host], custom)"#, "fail"),
    (r#"domain_cpu("A", [sky.replaced("Sky", "Other"), sky], custom)"#, "fail"),
    (r#"domain_cpu("A", ["", ""], passthrough)"#, "fail"),
    (
        r#"reboot(server, [#{ action: "reboot", message: () }, #{ action: "reboot", message: "Error" }])"#,
        "pass",
    ),
    (r#"reboot(server, [#{ action: "reboot", message: "Error" }])"#, "fail"),
    (r#"reboot(server, [#{ action: "create", message: () }])"#, "fail"),
    (r#"same_pods("c", [pod], [pod])"#, "pass"),
    (r#"same_pods("c", [pod], [pod.merged(#{ metadata: #{ uid: "2" } })])"#, "fail"),
    (r#"same_pods("c", [pod], [pod.merged(#{ metadata: #{ deletionTimestamp: "now" } })])"#, "fail"),
    (r#"same_pods("c", [], [])"#, "fail"),
    (r#"versions("n", printed, "12.2.0", "10.2.4")"#, "pass"),
    (r#"versions("n", printed, "12.2.0", "10.2")"#, "fail"),
    (
        r#"machine_change(server, ["a", judge::machine_of("<type arch='x' machine='b'>hvm")], ["a", "b"])"#,
        "pass",
    ),
    (r#"machine_change(server, ["a", "a"], ["a", "b"])"#, "fail"),
];

#[apply(case!)]
fn each_check_passes_and_fails() {
    let calls: String = CASES.iter().map(|(call, _)| format!("judge::{call};\n")).collect();
    let script = format!(
        "import \"runbooks/hypervisor-checks/judge\" as judge;\ntask(\"t\", || {{ {PRELUDE} {calls} }});"
    );
    let ran = Workspace::new().write("t.rhai", script).run("run t.rhai --format json").exits(1);
    let document = ran.json();
    let mut checks = document["checks"].as_array().unwrap().iter();
    for (call, verdicts) in CASES {
        for verdict in verdicts.split(' ') {
            let check = checks.next().unwrap();
            assert_eq!(check["verdict"], verdict, "{call}: {check}");
        }
    }
    assert_eq!(checks.next(), None);
}

#[apply(case!)]
fn only_reports_during_one_container_count() {
    let script = r#"import "runbooks/hypervisor-checks/pool" as pool;
        task("t", || {
            let seen = #{ container: (), times: [] };
            let counts = [];
            for look in [["a", 1], ["a", 1], ["a", 2], ["b", 3], ["b", 4], [(), 5], ["b", 5], ["b", ()], ["b", 6]] {
                seen = pool::followed(seen, look[0], look[1]);
                counts.push(seen.times.len());
            }
            print(counts);
        });"#;
    Workspace::new()
        .write("t.rhai", script)
        .run("run t.rhai")
        .exits(0)
        .says(&["[1, 1, 2, 1, 2, 0, 1, 0, 1]"]);
}
