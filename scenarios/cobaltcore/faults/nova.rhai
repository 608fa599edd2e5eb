// Faults between the agent and Nova's metadata API.

import "../lib/lab" as lab;
import "trial" as trial;

trial::entry("nova-metadata-down", #{ scope: "lab", recovery: seconds(90), is_held: true, group: "nova" },
    "Every guest gets 503, and recovers within 90 s of the hold", |it| {
    trial::judge(it, #{ disrupts: true, symptom: "503", max_recovery: seconds(90) }, || {
        trial::keep_down(it, lab::nova_metadata());
    });
});

// The agents roll one node at a time, there and back.
trial::entry("secret-mismatch", #{ scope: "lab", recovery: seconds(180), is_held: true },
    "Every guest gets 403, and recovers within 90 s a node", |it| {
    let agents = lab::agent_on(());
    trial::judge(it, #{ disrupts: true, symptom: "403", max_recovery: seconds(90) * it.nodes.len() }, || {
        let before = agents.list();
        let mismatch = inject(agents_with_another_secret());
        agents.wait_successors(before);
        hold(it.hold);
        let meanwhile = agents.list();
        mismatch.lift();
        agents.wait_successors(meanwhile);
    });
});

// Where an operator runs, the reference is changed in its resource: it would take back a change to the DaemonSet.
private fn agents_with_another_secret() {
    for agent in objects("NeutronMetadataAgent.neutron.openstack.c5c3.io", #{ namespace: "openstack" }).if_served()
        .list() {
        let key = agent.at("spec.novaMetadata.sharedSecretRef.key", "shared_secret");
        return wrong_secret(agent, "/spec/novaMetadata/sharedSecretRef/name", key);
    }
    let workload = objects(
        "DaemonSet",
        #{ namespace: "openstack", labels: "app.kubernetes.io/name=neutronmetadataagent" },
    ).get();
    let variables = workload.spec.template.spec.containers[0].env;
    let index = variables.index_of(|variable| variable.name == "OS_DEFAULT__METADATA_PROXY_SHARED_SECRET");
    let pointer = `/spec/template/spec/containers/0/env/${index}/valueFrom/secretKeyRef/name`;
    wrong_secret(workload, pointer, variables[index].valueFrom.secretKeyRef.key)
}
