// A change of the pool's cpuMode under a running server: with the rollout awaited, and with a pod that predates it.

import "lib/bounds" as bounds;
import "../../lib/cloud" as clouds;
import "../../lib/libvirt" as libvirt;
import "daemon" as daemon;
import "judge" as judge;
import "pool" as pool;

setting("CPU_MODEL", "Skylake-Server-IBRS", "A CPU model that the first node can run", #{ pattern: "[A-Za-z0-9_.-]+" });

// Holds the spec to go back to, so that the run after a killed one does not take the leftover for it.
const BEFORE = "labrig.dev/before-cpu-mode-check";

fn baseline(cloud) {
    let node = daemon::nodes()[0];
    let fields = #{
        name: "cpu-a",
        host: node,
        imageRef: clouds::required(cloud, "image", "cirros-kvm").id,
        flavorRef: "1",
        networks: [#{ uuid: clouds::required(cloud, "network", "lab-net").id }],
    };
    remember();
    defer(|| restore(), #{ timeout: setting("POOL_CONFIG_TIMEOUT") + setting("POOL_ROLLOUT_TIMEOUT") });
    pool::resource().patch(#{ spec: #{ updateStrategy: #{ type: "RollingUpdate" }, libvirt: passthrough() } });
    pool::wait_pool("A");
    judge::pool_file("A", pool::file(node), passthrough());
    pool::wait_compute("A", cloud, node);
    let id = cloud.create("server", fields).id;
    let server = bounds::holds("A: cpu-a is ACTIVE", "SERVER_TIMEOUT", |within| {
        cloud.wait_status("server", id, "ACTIVE", within)
    });
    judge::domain_cpu("A", definitions(server), passthrough());
    server
}

fn change_awaited(cloud, server) {
    let node = clouds::host_of(server);
    pool::resource().patch(#{ spec: #{ libvirt: custom() } });
    pool::wait_pool("B");
    judge::pool_file("B", pool::file(node), custom());
    judge::domain_cpu("B, before the reboot", definitions(server), passthrough());
    pool::wait_compute("B", cloud, node);
    let pods = pool::compute_pods(node).list();
    daemon::hard_reboot(cloud, server);
    judge::domain_cpu("B, after the reboot", definitions(server), custom());
    judge::same_pods("B: the reboot restarts no pod", pods, pool::compute_pods(node).list());
}

fn change_under_old_pod(cloud, server) {
    let node = clouds::host_of(server);
    let old = pool::compute_pods(()).list();
    pool::resource().patch(#{ spec: #{ updateStrategy: #{ type: "OnDelete" }, libvirt: passthrough() } });
    pool::wait_seen("C");
    bounds::holds("C: the pool says that its pods are outdated", "POOL_CONFIG_TIMEOUT", |within| {
        pool::resource().wait_condition("DaemonSetReady=False", within)
    });
    judge::pool_file("C, old pod", pool::file(node), custom());
    daemon::hard_reboot(cloud, server);
    judge::domain_cpu("C, first reboot", definitions(server), custom());
    judge::same_pods("C: OnDelete restarts no pod", old, pool::compute_pods(()).list());

    old.delete(#{ timeout: setting("POOL_ROLLOUT_TIMEOUT") });
    pool::wait_pool("C, new pods");
    pool::wait_compute("C", cloud, node);
    judge::pool_file("C, new pod", pool::file(node), passthrough());
    daemon::hard_reboot(cloud, server);
    judge::domain_cpu("C, second reboot", definitions(server), passthrough());
}

fn restore() {
    let stored = pool::resource().get().at(`metadata.annotations.${global::BEFORE}`, "");
    if stored != "" {
        pool::resource().patch(#{ metadata: #{ annotations: annotation(()) }, spec: parse_json(stored) });
        pool::wait_pool("D");
    }
}

private fn remember() {
    let found = pool::resource().get();
    if !found.has(`metadata.annotations.${global::BEFORE}`) {
        let cpu = #{ cpuMode: found.at("spec.libvirt.cpuMode", ()), cpuModels: found.at("spec.libvirt.cpuModels", ()) };
        let strategy = #{ type: found.at("spec.updateStrategy.type", "RollingUpdate") };
        pool::resource().annotate(annotation(to_json(#{ libvirt: cpu, updateStrategy: strategy })));
    }
}

private fn annotation(value) {
    let annotations = #{};
    annotations[global::BEFORE] = value;
    annotations
}

private fn passthrough() {
    #{ cpuMode: "host-passthrough", cpuModels: () }
}

private fn custom() {
    #{ cpuMode: "custom", cpuModels: [setting("CPU_MODEL")] }
}

private fn definitions(server) {
    [[], ["--inactive"]].map(|flags| {
        libvirt::virsh(clouds::host_of(server), ["dumpxml"] + flags + [clouds::domain_of(server)])
    })
}
