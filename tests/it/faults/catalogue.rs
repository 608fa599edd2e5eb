//! The catalogue and the OpenStack client, on real OVN, the real agent, and real Keystone, Neutron and Nova.
//! Bringing that lab up takes over a minute, so one test goes through all of it.

use nix::sys::signal::Signal;

use crate::runbooks::lab::{CLOUD, RunbookLab};
use crate::support::command::{Running, succeed};
use crate::support::{Cluster, Workspace, eventually, example, is_full};

/// With those below, the entries that every lab can take.
const HELD: [&str; 9] = [
    "agent-freeze",
    "agent-down",
    "ovn-controller-down",
    "stale-system-id",
    "southbound-down",
    "southbound-partition",
    "northbound-down",
    "nova-metadata-down",
    "secret-mismatch",
];

const AT_ONCE: [&str; 6] =
    ["agent-kill", "haproxy-kill", "ovn-controller-kill", "ovs-kill", "northd-kill", "boot-storm"];

#[apply(case!)]
fn the_list_gives_each_entrys_scope_and_effect() {
    let listed = Workspace::new().run("fault list --format json").exits(0).json()["faults"].take();
    assert_eq!(listed.as_array().unwrap().len(), 35);
    assert!(
        listed.as_array().unwrap().iter().all(|entry| entry["scope"] == "node" || entry["scope"] == "lab"),
        "{listed}"
    );
    Workspace::new().run("fault run agent-kil").exits(2).says(&["did you mean \"agent-kill\""]);
}

#[apply(case!)]
fn on_real_openstack() {
    let Some(here) = RunbookLab::quiet_turn("the lab with OpenStack") else { return };
    let cluster = here.cluster;
    let entries = [&HELD[..], &AT_ONCE].concat();

    crate::soak::real_lab::a_short_soak_passes_and_a_fault_that_leaks_fails(&here);
    a_guest_gets_its_own_servers_uuid(&here);
    here.write("example.rhai", example("docs/guide/faults.md", "rhai"));
    here.run("run example.rhai").exits(0).says(&["PASS fault agent-survives on n1"]);
    here.act_as("breaker", &["read", "fault"]);
    here.run("fault run agent-kill live-migration")
        .exits(2)
        .says(&["needs Nova servers that run"])
        .never_says(&["injected"]);
    here.run("fault run agent-kill --node n3").exits(2).says(&["n1, n2"]);
    no_entry_passes_without_its_injection(
        &here,
        if is_full() { &entries } else { &["northd-kill", "boot-storm"] },
    );
    for held in if is_full() { &HELD[..] } else { &HELD[..1] } {
        recover_mends_the_lab_after_a_kill(&here, cluster, held);
    }
    scripts_drive_openstack_and_leave_nothing(&here);
    if is_full() {
        here.run("fault run agent-down --node n2 --kubeconfig breaker")
            .exits(0)
            .says(&["PASS agent-down: Neutron lists the agent as dead", "Neutron agents: green > red"]);
        here.run("fault run boot-storm --set STORM_LIMIT_MIB=100")
            .exits(1)
            .says(&["FAIL boot-storm: the agent stays under"]);
        let all = here.run(&format!(
            "fault run {} --kubeconfig breaker --hold 8 --set STORM_NETWORKS=6",
            entries
                .iter()
                .filter(|name| !name.starts_with("southbound"))
                .copied()
                .collect::<Vec<_>>()
                .join(" ")
        ));
        all.exits(0).says(&["with 6 networks"]);
    }
}

fn a_guest_gets_its_own_servers_uuid(here: &Workspace) {
    let body = r#"for pod in objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=labrig-guest" }).list() {
        let server = cloud.resources("server", #{ name: `^lab-${pod.spec.nodeName}$` })[0];
        expect(pod.spec.nodeName, pod.logs().contains(`guest ${server.id}`) && pod.logs().contains(" ok 200"));
    }"#;
    here.task(&format!("{CLOUD} {body}")).exits(0).says(&["PASS n1", "PASS n2"]);
}

fn no_entry_passes_without_its_injection(here: &Workspace, entries: &[&str]) {
    let ran = here
        .run(&format!("fault run {} --hold 1 --set FAULT_INJECT=false --format json", entries.join(" ")))
        .exits(3);
    let faults = ran.json()["faults"].take();
    let missed = faults
        .as_array()
        .unwrap()
        .iter()
        .filter(|fault| fault["detail"].as_str().unwrap().contains("did not land"));
    assert_eq!(missed.count(), entries.len(), "{ran}");
}

/// The fault would last for over an hour, so only `recover` can have ended it.
fn recover_mends_the_lab_after_a_kill(here: &Workspace, cluster: &Cluster, fault: &str) {
    let state = || {
        succeed(here.kubectl("--namespace openstack get secrets,daemonsets --output jsonpath={..metadata.name}{..secretKeyRef.name}"))
    };
    let before = state();
    Running::start(here.labrig(&format!("fault run {fault} --hold 1h")))
        .until("the hold of 1h")
        .signal(Signal::SIGKILL)
        .finish();
    cluster.workspace().run("recover").exits(0).says(&["undone: "]);
    assert_eq!(state(), before, "{fault}");
    assert_eq!(succeed(here.kubectl("get pods --namespace labrig-system --output name")), "", "{fault}");
    here.task(r#"["DaemonSet", "Deployment", "StatefulSet"].map(|kind| objects(kind, #{ namespace: "openstack" })).wait_ready();"#).exits(0);
    let latest = "logs --namespace openstack --selector app.kubernetes.io/name=labrig-guest --tail 1";
    eventually("both guests to be served", || succeed(here.kubectl(latest)).matches(" ok ").count() == 2);
}

fn scripts_drive_openstack_and_leave_nothing(here: &Workspace) {
    let body = r#"
        let network = cloud.create("network", #{ name: "scripted" });
        let subnet = cloud.create("subnet", #{ network_id: network.id, ip_version: 4, cidr: "10.1.0.0/24" });
        let port = cloud.create("port", #{ network_id: network.id });
        let id = cloud.create("server", #{ name: "scripted", host: "n1", networks: [#{ port: port.id }],
            imageRef: cloud.resources("image")[0].id, flavorRef: cloud.resources("flavor")[0].id }).id;
        cloud.wait_status("server", id, "ACTIVE");
        cloud.reboot(id, "hard");
        cloud.wait_status("server", id, "ACTIVE");
        cloud.live_migrate(id);
        expect("migrated", cloud.wait_status("server", id, "ACTIVE")["OS-EXT-SRV-ATTR:host"] == "n2");
        expect("console", cloud.console_log(id).matches("FAKE CONSOLE|has booted"));
        expect("services", cloud.resources("compute_service", #{ binary: "nova-compute" }).len() == 2);
        expect("pages", cloud.resources("network", #{ limit: 1 }).len() == cloud.resources("network").len());

        let admin = cloud.request("identity", "users", #{ query: #{ name: "admin" } }).users[0].id;
        let credentials = `users/${admin}/application_credentials`;
        let made = cloud.request("identity", credentials, #{ method: "post", json: #{ application_credential: #{ name: "test" } } }).application_credential;
        let auth = #{ auth_url: "http://10.96.0.50:5000/v3", application_credential_id: made.id, application_credential_secret: made.secret };
        temporary(#{ apiVersion: "v1", kind: "Secret", metadata: #{ namespace: "openstack", name: "by-credential" },
            stringData: #{ "clouds.yaml": to_yaml(#{ clouds: #{ app: #{ auth: auth } } }) } });
        expect("credential", openstack(#{ secret: "openstack/by-credential" }).resource("server", id).name == "scripted");

        // Disabling a user revokes its tokens, and enabling it again does not bring them back.
        let project = cloud.request("identity", "projects", #{ query: #{ name: "admin" } }).projects[0].id;
        let role = cloud.request("identity", "roles", #{ query: #{ name: "admin" } }).roles[0].id;
        let user = cloud.request("identity", "users", #{ method: "post", json: #{ user: #{ name: "other", password: "pass-word" } } }).user.id;
        cloud.request("identity", `projects/${project}/users/${user}/roles/${role}`, #{ method: "put" });
        auth = #{ auth_url: auth.auth_url, username: "other", password: "pass-word", project_id: project };
        object("Secret", "openstack/by-credential").patch(#{ stringData: #{ "clouds.yaml": to_yaml(#{ clouds: #{ other: #{ auth: auth } } }) } });
        let other = openstack(#{ secret: "openstack/by-credential" });
        for enabled in [false, true] {
            cloud.request("identity", `users/${user}`, #{ method: "patch", json: #{ user: #{ enabled: enabled } } });
        }
        // Keystone dates a revocation to the second, and revokes what was issued in that second too.
        sleep(2);
        expect("new token", other.request("identity", `users/${user}`).user.name == "other");
        log("holding");
        sleep(3600);"#;
    let running = here.start_task(&format!("{CLOUD} {body}"));
    running.until("one: holding").signal(Signal::SIGKILL).finish().never_says(&["✗", "pass-word"]);
    here.run("recover").exits(0).says(&["undone: the server scripted", "undone: the network scripted"]);
    assert_only_the_labs_own_resources(here);
}

fn assert_only_the_labs_own_resources(here: &Workspace) {
    // The runbooks' tests leave lab-0, lab-1, lab-net and lab-subnet.
    let counts = r#"print(["server", "network", "subnet"].map(|kind| {
        cloud.resources(kind).filter(|each| !each.name.matches("^lab-([01]|net|subnet)$")).len()
    }));"#;
    here.task(&format!("{CLOUD} {counts}")).exits(0).says(&["[2, 2, 2]"]);
}
