//! Dropping ports with whichever filter a node has.

use nix::sys::signal::Signal;
use serde_json::json;

use super::safety::plant;
use super::toy::Toy;
use crate::support::cluster::manifest;
use crate::support::eventually;

const IMAGE: &str = "localhost/labrig/tools:1";

/// As a metal-stack worker is.
const ONLY_LEGACY_IPTABLES: &str = "cd /usr/sbin; rm nft
    ln -sf xtables-legacy-multi iptables; ln -sf xtables-legacy-multi ip6tables";

#[apply(full_case!)]
fn a_node_without_nft_takes_iptables_and_one_with_neither_is_refused() {
    let Some(toy) = Toy::deploy_on_own_nodes("filters") else { return };
    let (node, uid) = toy.web_pod();
    a_record_of_version_1_is_replayed(&toy, &node, &uid);

    toy.on_node(&node, ONLY_LEGACY_IPTABLES);
    in_web(&toy, "ip address add fd00::2/64 dev eth0");
    let rules =
        || ["iptables", "ip6tables"].map(|each| in_web(&toy, &format!("{each} -S")).matches("DROP").count());
    toy.judged("inject: false", "inject(drop_ports(web, [8080]));", 3, "it shows no effect");
    let fault = "inject(drop_ports(web, [9, 8080]));";
    toy.judged("disrupts: true", &format!("{fault} hold(3);"), 0, "after it was lifted");
    assert_eq!(rules(), [0, 0]);

    // With the run and its helper both killed, only the record can end the fault.
    toy.fault("", &format!("{fault} hold(3600);")).until("injected: ").signal(Signal::SIGKILL).finish();
    let helper = "grep -lsz ^MODE=inject /proc/[0-9]*/environ | cut -d / -f 3";
    toy.on_node(&node, &format!("kill -KILL $({helper}) || true"));
    eventually("the rules to bite", || !toy.is_answered());
    assert_eq!(rules(), [2, 2]);
    toy.run("recover").exits(0).says(&["undone: drop ports [9, 8080]"]);
    assert_eq!(rules(), [0, 0]);
    eventually("an answer", || toy.is_answered());

    toy.on_node(&node, "rm /usr/sbin/ip6tables");
    toy.judged("", fault, 2, "neither a working nft nor ip6tables");
    toy.on_node(&node, "rm /usr/sbin/iptables");
    let refusal =
        format!("the node {node} cannot take this fault: it has neither a working nft nor iptables");
    toy.judged("", fault, 2, &refusal);
    no_pod_is_cut_off_unless_all_can_be(&toy, if node == "n1" { "n2" } else { "n1" }, &refusal);
}

/// What the first release left when it was killed: its record, its helper's pod and its table.
fn a_record_of_version_1_is_replayed(toy: &Toy, node: &str, uid: &str) {
    toy.run("recover").exits(0);
    let chain = "chain input { type filter hook input priority -10; tcp dport 8080 drop; }";
    in_web(toy, &format!("nft 'table inet labrig_old_00000 {{ {chain}; }}'"));
    let name = "labrig-old-00000, namespace: labrig-system, labels: {labrig.dev/record: labrig-old-00000}";
    let ended = format!(
        "nodeName: {node}, restartPolicy: Never, containers: [{{name: helper, image: '{IMAGE}', command: ['true']}}]"
    );
    toy.create(&manifest("v1", "Pod", name, &format!("spec: {{{ended}}}")));
    let does = json!({"kind": "drop", "ports": [8080]});
    let lift = json!({"action": "lift", "node": node, "pod_uid": uid, "container": "main", "image": IMAGE, "does": does});
    plant(toy, "labrig-old-00000", lift);
    toy.run("recover").exits(0).says(&["undone: labrig-old-00000"]);
    assert_eq!(in_web(toy, "nft list tables"), "");
}

fn no_pod_is_cut_off_unless_all_can_be(toy: &Toy, able_node: &str, refusal: &str) {
    let spec = format!("spec: {{nodeName: {able_node}, containers: [{{name: main, image: '{IMAGE}'}}]}}");
    toy.write("peer.yaml", manifest("v1", "Pod", "peer", &spec)).run("apply -f peer.yaml --wait").exits(0);
    // Each helper that was to inject is followed by one that lifts.
    let lifters = || {
        let is_lifter = |name: &str| name.ends_with("-lift");
        let requests = toy.cluster().requests();
        requests.iter().filter(|request| request["objectRef"]["name"].as_str().is_some_and(is_lifter)).count()
    };
    let before = lifters();
    toy.judged("", r#"inject(drop_ports([object("Pod", "peer"), web], [8080]));"#, 2, refusal);
    assert!(before > 0 && lifters() == before);
}

/// Runs a command of the node's in the web server's network namespace.
fn in_web(toy: &Toy, command: &str) -> String {
    let (node, uid) = toy.web_pod();
    let oldest =
        format!("grep -ls {uid}/containers/ /proc/[0-9]*/mountinfo | cut -d / -f 3 | sort -n | head -n 1");
    toy.on_node(&node, &format!("nsenter --target $({oldest}) --net {command}"))
}
