// F1 to F5: what each does to which pod.

import "../../lib/lab" as lab;
import "../../lib/libvirt" as libvirt;
import "../../lib/chaos_mesh" as mesh;
import "session" as session;
import "state" as state;

setting("LAB_FAULTS_READY_TIMEOUT", seconds(600), "For a new pod to be Ready, and for the NFS server to roll out");
setting("LAB_FAULTS_GONE_TIMEOUT", seconds(120), "For the NFS server's pod to go in F5");
setting("LAB_FAULTS_HOLD", seconds(300), "How long F5 keeps the NFS server at 0");

fn libvirt() {
    kill(#{ id: "F1", title: "F1 libvirt", pods: libvirt::pods(host()), container: "libvirtd", tries_console: true })
}

fn nova_compute() {
    let labels = "app.kubernetes.io/name=novacompute,app.kubernetes.io/instance=lab,"
        + "app.kubernetes.io/component=nova-compute";
    let pods = objects("Pod", #{ namespace: "openstack", labels: labels, node: host() });
    kill(#{ id: "F2", title: "F2 nova-compute", pods: pods, container: "nova-compute", counts_errors: true })
}

fn ovn_controller() {
    kill(#{
        id: "F3",
        title: "F3 ovn-controller",
        pods: lab::chassis("ovn-controller", host()),
        container: "ovn-controller",
    })
}

fn nfs_kill() {
    kill(on_nfs() + #{ id: "F4", title: "F4 NFS server killed" })
}

// `inject` stores the undo first, so the server is scaled back however the run ends.
fn nfs_scale() {
    session::run(on_nfs() + #{ id: "F5", title: "F5 NFS server scaled to 0" }, |began| {
        let server = object("Deployment", "openstack/nfs-server");
        let pod = #{ from: state::nfs_pods().list().at("0.spec.nodeName", "") };
        let scaled = inject(scale_to(server, 0));
        pod.stays = obstacle_of(|| state::nfs_pods().wait_gone(#{ timeout: setting("LAB_FAULTS_GONE_TIMEOUT") }));
        pod.gone_ms = (run_time() - began).millis;
        hold(setting("LAB_FAULTS_HOLD"));
        pod.scaled_up_ms = (run_time() - began).millis;
        scaled.lift();
        pod.waits = at_most_twice(|| {
            obstacle_of(|| server.wait_rollout(#{ timeout: setting("LAB_FAULTS_READY_TIMEOUT") }))
        });
        pod + #{ ms: (run_time() - began).millis, to: state::nfs_pods().list().at("0.spec.nodeName", "") }
    })
}

private fn host() {
    result("baseline").host
}

// The restarted server has a grace period, and the client a back-off of its own.
private fn on_nfs() {
    #{ pods: state::nfs_pods(), container: "nfs-server", gate: setting("LAB_FAULTS_NFS_GATE") }
}

private fn kill(fault) {
    let pods = fault.pods;
    session::run(fault, |began| {
        let before = pods.list();
        inject(chaos_mesh(pods, "PodChaos", #{ action: "pod-kill" }));
        let waits = at_most_twice(|| {
            mesh::await_replacement(pods, before, setting("LAB_FAULTS_READY_TIMEOUT")).obstacle
        });
        #{
            waits: waits,
            ms: (run_time() - began).millis,
            from: before[0].spec.nodeName,
            to: pods.list().at("0.spec.nodeName", ""),
        }
    })
}

// The obstacle of each try; "" is a wait that held.
private fn at_most_twice(wait) {
    let first = wait.call();
    if first == "" {
        return [first];
    }
    warn(`GATE FAILED: ${first}`);
    [first, wait.call()]
}

private fn obstacle_of(wait) {
    attempt(|| {
        wait.call();
        ""
    }, |error| error.message.lines()[0])
}
