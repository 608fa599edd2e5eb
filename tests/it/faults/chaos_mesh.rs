//! Chaos Mesh's real CRDs. The test stands in for its controller, and writes the records.

use serde_json::json;

use super::toy::Toy;
use crate::support::cluster::deployment;
use crate::support::command::succeed;
use crate::support::{LABRIG, definitions, eventually};

#[apply(case!)]
fn trap_18_an_experiment_counts_by_its_records_and_never_hits_a_nodes_network() {
    let corpus = definitions();
    let Some(toy) = Toy::deploy("meshed") else { return };
    let partition = r#"inject(chaos_mesh(web, "NetworkChaos", #{ action: "partition" })); hold(1);"#;
    toy.judged("", partition, 2, "Chaos Mesh is not installed");
    succeed(toy.command(LABRIG, &["apply", "-f", corpus.join("crds/chaos-mesh").to_str().unwrap()]));

    toy.write(
        "host.yaml",
        deployment("host", "sleep 1000").replace("restartPolicy:", "hostNetwork: true, restartPolicy:"),
    );
    toy.run("apply -f host.yaml --wait").exits(0);
    toy.judged(
        "",
        &partition.replace("web", r#"objects("Pod", #{ labels: "app=host" })"#),
        2,
        "has hostNetwork",
    );

    let web = succeed(toy.kubectl("get pods --selector app=web --output jsonpath={.items[0].metadata.name}"));
    let record = |pod: &str| json!([{"id": format!("meshed/{pod}"), "selectorKey": ".", "phase": "Injected", "injectedCount": 1, "recoveredCount": 0}]);
    let kill = r#"inject(chaos_mesh(web, "PodChaos", #{ action: "pod-kill" }));"#;
    for (fault, records, patience, code, detail) in [
        (partition, json!([]), 15, 3, "did not land"),
        (partition, record("another"), 3600, 3, "not those of the pods"),
        (partition, record(&web), 3600, 0, "lifted: NetworkChaos partition"),
        (kill, record(&web), 3600, 0, "injected: PodChaos pod-kill"),
    ] {
        let running = toy.fault(&format!("landing_timeout: {patience}"), fault);
        let experiment = || succeed(toy.kubectl("get networkchaos,podchaos --output name"));
        eventually("the experiment", || !experiment().is_empty());
        assert_eq!(toy.get(&experiment())["spec"]["selector"], json!({"pods": {"meshed": [web]}}));
        // Releases up to 2.6.2 say this even where nothing was selected.
        let conditions = ["Selected", "AllInjected"].map(|name| json!({"type": name, "status": "True"}));
        toy.patch(&experiment(), json!({"status": {"conditions": conditions, "experiment": {"desiredPhase": "Run", "containerRecords": records}}}));
        running.finish().exits(code).says(&[detail]);
        assert_eq!(experiment(), "");
    }
}
