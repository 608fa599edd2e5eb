//! Histories with the values of the runbook's run of 2026-10-04, and a way to have them judged.

use serde_json::{Value, json};

use crate::support::Workspace;

pub const NOON: i64 = 12 * 3600;

/// Evaluates a Rhai expression for each item, which it sees as `it`.
pub fn judged(expression: &str, items: &[Value]) -> Vec<Value> {
    let here = Workspace::new();
    let script = format!(
        r#"import "lib/chaos_mesh_proof" as proving;
           import "runbooks/lab-faults/judge" as judge;
           import "runbooks/lab-faults/probes" as probes;
           import "runbooks/lab-faults/row" as row;
           import "runbooks/lab-faults/rules" as rules;
           task("judge", || print(to_json(parse_json(read_file("items.json")).map(|it| {expression}))));"#
    );
    here.write("items.json", json!(items).to_string()).write("judge.rhai", script);
    let ran = here.run("run judge.rhai").exits(0);
    serde_json::from_str(ran.stdout.lines().next().unwrap())
        .unwrap_or_else(|error| panic!("{error} in {ran}"))
}

/// The names of those that do not hold.
pub fn failed(checks: &Value) -> Vec<&str> {
    let checks = checks.as_array().unwrap().iter();
    checks.filter(|check| check["holds"] == false).map(|check| check["name"].as_str().unwrap()).collect()
}

pub fn patched(history: &Value, patch: Value) -> Value {
    let mut history = history.clone();
    json_patch::merge(&mut history, &patch);
    history
}

pub fn healthy_state() -> Value {
    json!({
        "server": "ACTIVE",
        "domain": "running (booted)",
        "compute": "up",
        "agents": "True,True",
        "volume": "in-use",
        "cinder-volume": "up",
        "ready": "NovaCompute:True,OVNChassis:True,NeutronMetadataAgent:True,Cinder:True,CinderBackend:True",
        "hypervisor": "True",
        "nfs-server": "rt6kn/Running/true",
    })
}

/// A guest's console. Times are seconds since the fault, which came at the second `clock` of its day.
pub struct Console {
    clock: i64,
    lines: Vec<(i64, String)>,
}

impl Console {
    pub fn new(clock: i64) -> Self {
        Self { clock, lines: Vec::new() }
    }

    /// A line every two seconds.
    pub fn with(mut self, probe: &str, result: &str, from: i64, to: i64) -> Self {
        for (at, counter) in (from..=to).step_by(2).zip(1..) {
            let second = (self.clock + at).rem_euclid(24 * 3600);
            let time = format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
            let counter = if probe == "disk" { format!(" {counter}") } else { String::new() };
            self.lines.push((at, format!("lab-probe {probe} {time} {result}{counter}")));
        }
        self.lines.sort();
        self
    }

    fn between(&self, from: i64, to: i64) -> Vec<&str> {
        self.lines.iter().filter(|(at, _)| (from..=to).contains(at)).map(|(_, line)| line.as_str()).collect()
    }

    /// The gate's look that ends at `at`, with healthy APIs.
    pub fn look(&self, at: i64) -> Value {
        let newest = |probe, by| self.between(i64::MIN, by).into_iter().rfind(|line| line.contains(probe));
        let window = |probe| json!({"earlier": newest(probe, at - 20), "later": newest(probe, at)});
        let seen = json!({"ms": at * 1000, "unread": "", "net": window(" net "), "disk": window(" disk ")});
        patched(&seen, json!({"server": "ACTIVE", "compute": "up", "agents": "True,True"}))
    }

    /// A fault after which the state and the PIDs are as before. Its gate's waits ended at `gates`.
    pub fn history(&self, title: &str, ready_after: i64, gates: &[i64]) -> Value {
        let (state, end) = (healthy_state(), gates[gates.len() - 1]);
        let first_readings = state.as_object().unwrap().iter();
        let pids = json!({"qemu": "202830", "libvirtd": "214332"});
        json!({
            "version": 1,
            "title": title,
            "pause_ms": 2000,
            "guest_clock": self.clock,
            "baseline": state,
            "state": state,
            "timeline": first_readings.map(|(field, value)| reading(-1, field, value)).collect::<Vec<_>>(),
            "pids": {"before": pids, "after": pids},
            "pod": {"waits": [""], "ms": ready_after * 1000, "from": "7znw9", "to": "7znw9"},
            "gates": gates.iter().map(|at| self.look(*at)).collect::<Vec<_>>(),
            "console": self.between(i64::MIN, end),
            "ended_ms": end * 1000,
            "evidence": {"shares_before": ["nfs4"], "shares_after": ["nfs4"]},
            "reboot": null,
        })
    }

    fn reboot(&self, at: i64, held_at: i64) -> Value {
        let console = self.between(at + 1, held_at);
        json!({"ms": at * 1000, "failure": "", "console": console, "gate": self.look(held_at)})
    }
}

fn reading(at: i64, field: &str, value: &Value) -> Value {
    json!({"ms": at * 1000, "field": field, "value": value})
}

pub fn with_readings(mut history: Value, readings: &[(i64, &str, &str)]) -> Value {
    let readings = readings.iter().map(|(at, field, value)| reading(*at, field, &json!(value)));
    history["timeline"].as_array_mut().unwrap().extend(readings);
    history
}

pub fn undisturbed(clock: i64) -> Console {
    Console::new(clock).with("net", "ok", 0, 100).with("disk", "ok", -1, 100)
}

/// F1 to F5, each begun at the second `clock` of the guest's day.
pub fn faults_of_the_run(clock: i64) -> [Value; 5] {
    let calm = undisturbed(clock);
    let f1 = json!({"pids": {"before": {"libvirtd": "196513"}}, "console_silence": ""});
    let f2 = json!({"evidence": {"errors": []}});
    let all_ready = healthy_state()["ready"].as_str().unwrap().to_owned();
    let unready = all_ready.replace("OVNChassis:True", "OVNChassis:False");
    [
        patched(&calm.history("F1 libvirt", 5, &[68]), f1),
        patched(&calm.history("F2 nova-compute", 4, &[58]), f2),
        with_readings(
            calm.history("F3 ovn-controller", 9, &[52]),
            &[(10, "ready", &unready), (24, "ready", &all_ready)],
        ),
        nfs_server_killed(clock),
        nfs_server_scaled(clock),
    ]
}

fn nfs_server_killed(clock: i64) -> Value {
    let console = Console::new(clock)
        .with("net", "ok", 0, 1856)
        .with("net", "ok", 1856 + 91, 1990)
        .with("disk", "ok", -1, -1)
        .with("disk", "error", 106, 106 + 2 * 874)
        .with("disk", "ok", 1957, 1990);
    let moved = json!({
        "pod": {"from": "rt6kn", "to": "hmw67"},
        "state": {"nfs-server": "hmw67/Running/true"},
        "reboot": console.reboot(1867, 1990),
    });
    patched(&console.history("F4 NFS server killed", 24, &[930, 1856]), moved)
}

fn nfs_server_scaled(clock: i64) -> Value {
    let console = Console::new(clock)
        .with("net", "ok", 0, 2190)
        .with("net", "ok", 2190 + 69, 2300)
        .with("disk", "ok", -1, -1)
        .with("disk", "error", 413, 413 + 2 * 888)
        .with("disk", "ok", 2269, 2300);
    let pids = json!({"qemu": "317898"});
    let scaled = json!({
        "pod": {"from": "hmw67", "to": "hmw67", "stays": "", "gone_ms": 9000, "scaled_up_ms": 303_000},
        "pids": {"before": pids, "after": pids},
        "reboot": console.reboot(2200, 2300),
    });
    let history = patched(&console.history("F5 NFS server scaled to 0", 310, &[1250, 2190]), scaled);
    with_readings(history, &[(9, "nfs-server", ""), (310, "nfs-server", "hmw67/Running/true")])
}

pub fn requests(times: &[i64]) -> Value {
    times.iter().map(|ms| json!({"ms": ms, "answer": "200"})).collect()
}

/// Steps 1 to 6.
pub fn proving_steps_of_the_run() -> [Value; 6] {
    let loaded = "chaos-mesh-modules: ip_set, ip_set_hash_ip, ip_set_hash_net, xt_set, sch_netem and sch_tbf are loaded";
    let node = |name| json!({"name": name, "is_tainted": false, "has_daemon": true, "loader": [loaded]});
    let nodes = ["7znw9", "hmw67", "rt6kn"].map(node);
    let baseline = requests(&[252, 261, 278, 303, 306]);
    // The run says only that its deletes kept their bounds.
    let deletion = |bound_ms| json!({"ms": bound_ms, "bound_ms": bound_ms});
    let output = "Deleting the Chaos Mesh experiments...\n\
                  Stack CRDs left: 0; stack namespaces left: 0; cluster-scoped chart objects left: 0";
    [
        json!({"chart": "2.8.4", "is_ready": true, "is_rolled_out": true, "nodes": nodes}),
        json!({"requests": baseline}),
        json!({"replacement": {"obstacle": "", "detail": ""}, "deletion": deletion(60_000)}),
        json!({
            "baseline": baseline,
            "delayed": requests(&[812, 779, 984, 1084, 905]),
            "deletion": deletion(120_000),
            "released": requests(&[325, 299, 317, 328, 307]),
            "min_slowdown_ms": 200,
            "max_residue_ms": 100,
        }),
        json!({
            "uid_before": "a",
            "uid_after": "a",
            "restarts": 0,
            "selected": [],
            "events": ["Failed to select targets: no pod is selected"],
            "deletion": deletion(60_000),
        }),
        json!({"code": 0, "output": output, "left": []}),
    ]
}
