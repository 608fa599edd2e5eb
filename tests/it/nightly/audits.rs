//! The audits at the end of a soak. Shell scripts in real pods stand in for `nova-manage` and Neutron's sync tool.

use serde_json::{Value, json};

use crate::soak::shop::SOAK_ROLES;
use crate::support::cluster::{definition, manifest, template};
use crate::support::command::succeed;
use crate::support::machine::quiet_machine;
use crate::support::{Cluster, Ran, Workspace, has_root, proxy};

/// Runs a task that has the module as `audits`.
fn audit(workspace: &Workspace, body: &str, settings: &str) -> Ran {
    workspace.write(
        "audit.rhai",
        format!("import \"lib/lab_soak/audits\" as audits; task(\"audit\", || {{ {body} }});"),
    );
    workspace.run(&format!("run audit.rhai {settings}"))
}

#[apply(case!)]
fn the_placement_audit_follows_nova_manages_exit_code() {
    if !has_root("the placement audit") {
        return;
    }
    let here = Cluster::with_nodes().namespace("audited-nova");
    let call = r#"audits::placement_audit("cp", "audited-nova");"#;
    audit(&here, call, "").exits(1).says(&["FAIL placement-audit: nova-manage did not run"]);

    let program = "#!/bin/sh\n[ \"$*\" = '--config-dir /etc/nova/nova.conf.d placement audit --verbose' ] || exit 127\n\
        echo Allocations were looked at; exit $(cat /tmp/code)\n";
    here.create(&manifest(
        "v1",
        "ConfigMap",
        "programs",
        &format!("data: {}", json!({"nova-manage": program})),
    ));
    let pod = template("nova", "sleep 1000", "Always")
        .replace("name: main", "name: nova-api, volumeMounts: [{name: programs, mountPath: /usr/local/bin}]")
        .replace(
            "containers:",
            "volumes: [{name: programs, configMap: {name: programs, defaultMode: 0755}}], containers:",
        );
    let spec = format!("spec: {{selector: {{matchLabels: {{app: nova}}}}, template: {pod}}}");
    here.write("nova.yaml", manifest("apps/v1", "Deployment", "cp-nova", &spec));
    here.run("apply -f nova.yaml --wait").exits(0);
    for (code, exit, said) in [
        (0, 0, "PASS placement-audit"),
        (3, 1, "FAIL placement-audit: Placement has orphaned allocations"),
        (1, 1, "FAIL placement-audit: nova-manage exited 1"),
    ] {
        let plant =
            format!(r#"exec(object("Deployment", "cp-nova"), ["sh", "-c", "echo {code} >/tmp/code"]);"#);
        audit(&here, &format!("{plant} {call}"), "").exits(exit).says(&[said]).never_says(&["\\n"]);
    }
    succeed(here.kubectl("delete namespace audited-nova --wait=false"));
}

#[apply(case!)]
fn the_ovn_sync_is_judged_by_its_log_and_leaves_neutron_as_it_was() {
    // Its Job takes the lab's lock.
    let Some(_alone) = has_root("the OVN sync").then(quiet_machine) else { return };
    let here = Cluster::with_nodes().namespace("audited-ovn");
    here.act_as("soaker", SOAK_ROLES);
    let sync = |settings| {
        let calls = r#"audits::prepare_ovn_sync("cp", "audited-ovn");
            print(object("Neutron", "cp-neutron").if_served().list().at("0.spec", #{}).to_json());
            audits::ovn_db_sync("cp", "audited-ovn");"#;
        audit(&here, calls, &format!("--kubeconfig soaker {settings}"))
    };
    sync("").exits(3).says(&["ovn-db-sync: there is no Neutron"]);

    here.write("crd.yaml", definition("Neutron", "neutron.openstack.c5c3.io"))
        .run("apply -f crd.yaml --wait")
        .exits(0);
    here.create(&manifest("neutron.openstack.c5c3.io/v1", "Neutron", "cp-neutron", "spec: {replicas: 1}"));
    sync("--set SOAK_OVN_SYNC_TIMEOUT=1").exits(1).says(&["FAIL ovn-db-sync", "cp-neutron-ovn-db-sync"]);

    let routine =
        "echo New host n1 found in OVN SB DB, but not in Neutron; echo pvlan_pg_drop not found in OVN NB DB.";
    let stray = "echo Port found in OVN NB DB but not in Neutron, port_id=p1";
    let done = "echo Neutron OVN DB sync completed";
    for (mode, script, exit, said) in [
        ("log", format!("{routine}; {done}"), 0, "PASS ovn-db-sync"),
        ("log", format!("{stray}; {done}"), 1, "FAIL ovn-db-sync: Port found in OVN NB DB"),
        ("log", routine.into(), 1, "does not say that the sync completed"),
        ("log", format!("{done}; exit 1"), 1, "FAIL ovn-db-sync: the Job failed"),
        ("repair", done.into(), 3, "not in log mode"),
    ] {
        let pod = template("sync", &script, "Never")
            .replace("name: main", &format!("name: main, args: [sync, --ovn-neutron_sync_mode, {mode}]"));
        let spec = format!(
            "spec: {{schedule: '0 0 * * *', suspend: true, jobTemplate: {{spec: {{backoffLimit: 0, template: {pod}}}}}}}"
        );
        here.create(&manifest("batch/v1", "CronJob", "cp-neutron-ovn-db-sync", &spec));
        sync("").exits(exit).says(&[said, r#""ovnDBSync":{"suspend":true,"syncMode":"log"}"#]);
        assert_eq!(here.get("neutron/cp-neutron")["spec"], json!({"replicas": 1}));
        assert!(!here.exists("jobs"));
    }

    let own = json!({"replicas": 1, "ovnDBSync": {"syncMode": "repair"}});
    here.patch("neutron/cp-neutron", json!({"spec": own}));
    sync("").exits(3);
    assert_eq!(here.get("neutron/cp-neutron")["spec"], own);
    succeed(here.kubectl("delete namespace/audited-ovn crd/neutrons.neutron.openstack.c5c3.io --wait=false"));
}

/// A cloud that has the services named in `lists`, and answers 500 where a list is null.
fn stuck_resources(lists: Value) -> Ran {
    let services = [("compute", "servers", "v2.1"), ("volumev3", "volumes", "v3"), ("image", "images", "v2")];
    let address = proxy::serve(move |exchange| {
        let base = format!("http://{}", exchange.client.get_ref().local_addr().unwrap());
        let target = exchange.line().split(' ').nth(1).unwrap().to_owned();
        let mut served = services.iter().filter(|(_, key, _)| lists.get(key).is_some());
        if target.starts_with("/identity/") {
            let catalog = served.map(|(kind, _, version)| {
                json!({"type": kind, "endpoints": [{"interface": "public", "region": "r", "url": format!("{base}/{version}")}]})
            });
            let token = json!({"token": {"expires_at": "2999-01-01T00:00:00Z", "catalog": catalog.collect::<Vec<_>>()}});
            return exchange.reply_with(201, "X-Subject-Token: a-token\r\n", &token.to_string());
        }
        let (_, key, version) =
            served.find(|(.., version)| target.split('/').nth(1) == Some(version)).unwrap();
        if !target.contains(key) {
            let links = json!([{"rel": "self", "href": format!("{base}/{version}")}]);
            let root = json!({"version": {"id": version, "status": "CURRENT", "links": links}});
            return exchange.reply(200, &root.to_string());
        }
        let is_whole = *key == "images" || target.contains("all_tenants=1");
        let list = if is_whole { lists[key].clone() } else { json!([]) };
        exchange.reply(if list.is_null() { 500 } else { 200 }, &json!({*key: list}).to_string());
    });
    let workspace = Workspace::new();
    let auth = json!({"auth_url": format!("http://{address}/identity/v3"), "username": "admin", "password": "a-password", "project_name": "admin"});
    workspace.write("clouds.yaml", json!({"clouds": {"lab": {"auth": auth}}}).to_string());
    audit(&workspace, r#"audits::stuck_resources(openstack(#{ cloud: "lab" }));"#, "")
}

#[apply(case!)]
fn a_resource_in_no_steady_state_or_a_broken_service_is_stuck_and_an_absent_service_is_not() {
    let one = |status: &str| json!([{"id": "i1", "name": null, "status": status}]);
    stuck_resources(json!({"servers": one("SHUTOFF"), "volumes": one("in-use"), "images": one("active")}))
        .exits(0)
        .says(&["servers: 1, volumes: 1, images: 1"]);
    stuck_resources(json!({"servers": one("ACTIVE")}))
        .exits(0)
        .says(&["volumes: no such service, images: no such service"]);
    for (lists, said) in [
        (json!({"servers": one("BUILD")}), "the server i1 () is BUILD"),
        (json!({"servers": [], "volumes": one("detaching")}), "the volume i1 () is detaching"),
        (json!({"servers": [], "images": one("saving")}), "the image i1 () is saving"),
        (json!({"servers": [], "volumes": null}), "the volumes cannot be listed"),
        (json!({"images": []}), "the servers cannot be listed"),
    ] {
        stuck_resources(lists).exits(1).says(&[&format!("FAIL stuck-resources: {said}")]);
    }
}

#[apply(case!)]
fn chaos_objects_old_terminating_pods_and_deleting_services_are_stuck() {
    let cluster = Cluster::own();
    let here = cluster.namespace("audited");
    here.act_as("soaker", SOAK_ROLES);
    let stuck = |settings| {
        audit(
            &here,
            r#"audits::leftovers::stuck_objects(["c5c3.io"]);"#,
            &format!("--kubeconfig soaker --format json {settings}"),
        )
    };
    stuck("").exits(3).says(&["the cluster has no pod"]);

    let held = "held, finalizers: [test.labrig.dev/held]";
    here.create(&manifest("v1", "Pod", held, "spec: {containers: [{name: main, image: none}]}"));
    succeed(here.kubectl("delete pod held --wait=false"));
    stuck("").exits(0).says(&["none of 1 pods"]);

    let chaos = definition("PodChaos", "chaos-mesh.org").replace("podchaoss", "podchaos");
    let services = "Barbican Cinder Glance Horizon Keystone Neutron Nova Ovn Placement".split(' ');
    let services =
        services.map(|kind| definition(kind, &format!("{}.openstack.c5c3.io", kind.to_lowercase())));
    here.write(
        "crds.yaml",
        chaos + &definition("Memcached", "memcached.c5c3.io") + &services.collect::<String>(),
    );
    here.run("apply -f crds.yaml --wait").exits(0);
    here.create(&manifest("nova.openstack.c5c3.io/v1", "Nova", held, ""));
    stuck("").exits(0);

    here.create(&manifest("chaos-mesh.org/v1", "PodChaos", "forgotten", ""));
    succeed(here.kubectl("delete nova held --wait=false"));
    stuck("--set SOAK_MAX_TERMINATING=0").exits(1).says(&[
        "PodChaos audited/forgotten is left over",
        "Pod audited/held has been terminating since",
        "Nova audited/held has been deleting since",
    ]);
}
