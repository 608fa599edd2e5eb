// Faults between the agent and Nova's metadata API.

import "../lib/lab" as lab;
import "ports" as ports;
import "trial" as trial;

const SECRET_VARIABLE = "OS_DEFAULT__METADATA_PROXY_SHARED_SECRET";

trial::entry("nova-metadata-down", #{
    scope: "lab",
    promise: "Without Nova the agent answers 503, and needs no restart",
    bound: "Every guest recovers within 90 s of the hold",
    recovery: seconds(90),
    is_held: true,
    group: "nova",
}, |it| {
    trial::judge(it, #{ disrupts: true, symptom: "503", max_recovery: seconds(90) }, || {
        trial::keep_down(it, lab::nova_metadata());
    });
});

// The agents roll one node at a time, there and back.
trial::entry("secret-mismatch", #{
    scope: "lab",
    promise: "Nova refuses a wrong signature with 403",
    bound: "Every guest recovers within 90 s a node",
    recovery: seconds(180),
    is_held: true,
}, |it| {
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

trial::entry("secret-rotation", #{
    scope: "lab",
    promise: "A new value of the shared secret rolls the agents",
    bound: "The 403s end within 90 s a node, and no ConfigMap holds the value",
    requires: ["secret-hash"],
}, |it| {
    let agents = lab::agent_on(());
    let before = agents.list();
    let variable = before[0].spec.containers[0].env.find(|each| each.name == global::SECRET_VARIABLE);
    let source = variable.valueFrom.secretKeyRef;
    let value = random_secret(32);
    let rolling = seconds(90) * it.nodes.len();
    trial::judge(it, #{ max_recovery: rolling, recovery_timeout: rolling * 2 }, || {
        let secret = object("Secret", `openstack/${source.name}`);
        let rotation = inject(patch_field(secret, `/data/${source.key}`, base64_encode(value)));
        let has_rolled = check(`${it.name}: the agents roll to a new hash`, || {
            agents.wait_successors(before, #{ timeout: rolling });
            let old = lab::secret_hash(before[0]);
            agents.list().all(|pod| lab::secret_hash(pod) != old)
        });
        // Nova has to roll too, and a guest's latest line may be from before.
        hold(seconds(5));
        trial::expect_within(it, "the 403s end", seconds(90), || latest_requests().all(|request| request.ok));
        let holders = objects("ConfigMap", #{ namespace: "openstack" }).list().filter(|map| value in to_json(map));
        expect(`${it.name}: no ConfigMap holds it`, holders.is_empty(), holders.map(|map| map.metadata.name).join(" "));
        let meanwhile = agents.list();
        rotation.lift();
        if has_rolled {
            agents.wait_successors(meanwhile, #{ timeout: rolling });
        }
    });
});

// Nova has the old guests' metadata in its cache, and asks its database only about the new one.
trial::entry("nova-slow", #{
    scope: "lab",
    promise: "With metadata workers, a slow answer from Nova holds no other guest",
    bound: "Sandbox only. No other guest loses a request, and the slow one ends within 70 s",
    requires: ["nova-cache"],
}, |it| {
    let stranger = ports::prepare(it, 1, #{ device_id: "57a1e000-0000-4000-8000-000000000001" });
    ports::bind(stranger);
    eventually("the port to be ACTIVE", || ports::inactive(stranger).is_empty());
    let port = stranger.ports[0];
    let request = [
        "curl", "--silent", "--max-time", "90", "--unix-socket", "/var/lib/neutron/metadata_proxy",
        "--header", `X-OVN-Network-ID: ${port.network_id}`,
        "--header", `X-Forwarded-For: ${port.fixed_ips[0].ip_address}`,
        "http://localhost/openstack/latest/meta_data.json",
    ];
    trial::judge(it, #{ max_outage: seconds(0) }, || {
        inject(freeze_process(lab::pods_of("mariadb", "database", ()), "mariadb", "mariadbd"));
        let began = run_time();
        lab::agent_on(it.node).exec(request, #{ check: false });
        let took = run_time() - began;
        if took < seconds(30) {
            inconclusive(`Nova was not slow: its answer came after ${took}`);
        }
        expect(`${it.name}: the slow request ends within 70 s`, took <= seconds(70), `after ${took}`);
    });
    ports::discard(stranger);
});

// Where an operator runs, the reference is changed in its resource: it would take back a change to the DaemonSet.
private fn agents_with_another_secret() {
    for agent in lab::agent_resource().list() {
        let key = agent.at("spec.novaMetadata.sharedSecretRef.key", "shared_secret");
        return wrong_secret(agent, "/spec/novaMetadata/sharedSecretRef/name", key);
    }
    let workload = lab::agent_workload().get();
    let variables = workload.spec.template.spec.containers[0].env;
    let index = variables.index_of(|variable| variable.name == global::SECRET_VARIABLE);
    let pointer = `/spec/template/spec/containers/0/env/${index}/valueFrom/secretKeyRef/name`;
    wrong_secret(workload, pointer, variables[index].valueFrom.secretKeyRef.key)
}
