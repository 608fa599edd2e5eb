// F1 to F5: what each does to which pod.

import "../../lib/lab" as lab;
import "../../lib/libvirt" as libvirt;
import "../../lib/injector" as injector;
import "session" as session;
import "state" as state;

setting("LAB_FAULTS_READY_TIMEOUT", seconds(600), "For a new pod to be Ready, and for the NFS server to roll out");
setting("LAB_FAULTS_GONE_TIMEOUT", seconds(120), "For the NFS server's pod to go in F5");
setting("LAB_FAULTS_NFS_GATE", seconds(900), "For the gate to hold after F4 and F5");
setting("LAB_FAULTS_MAX_STALL", seconds(3), "For how long F1 to F3 may stall the guest's network or disk");
setting("LAB_FAULTS_HOLD", seconds(300), "How long F5 keeps the NFS server at 0");

fn libvirt() {
    kill(on_host("F1", "libvirt") + #{ pods: libvirt::pods(host()), container: "libvirtd", tries_console: true })
}

fn nova_compute() {
    let labels = "app.kubernetes.io/name=novacompute,app.kubernetes.io/instance=lab,"
        + "app.kubernetes.io/component=nova-compute";
    let pods = objects("Pod", #{ namespace: "openstack", labels: labels, node: host() });
    kill(on_host("F2", "nova-compute") + #{ pods: pods, counts_errors: true })
}

fn ovn_controller() {
    kill(on_host("F3", "ovn-controller") + #{ pods: lab::chassis("ovn-controller", host()) })
}

fn nfs_kill() {
    kill(on_nfs("F4", "killed"))
}

// `inject` stores the undo first, so the server is scaled back however the run ends.
fn nfs_scale() {
    session::run(on_nfs("F5", "scaled to 0"), || {
        let server = object("Deployment", "openstack/nfs-server");
        let scaled = inject(scale_to(server, 0));
        let within = #{ timeout: setting("LAB_FAULTS_GONE_TIMEOUT") };
        check("F5: the pod goes in time", || state::nfs_pods().wait_gone(within));
        hold(setting("LAB_FAULTS_HOLD"));
        scaled.lift();
        time_return("F5", |within| server.wait_rollout(within)) + " after the scale-up"
    })
}

private fn host() {
    result("baseline").host
}

private fn on_host(id, name) {
    let promise = `A running server does not need ${name}`;
    #{ id: id, title: `${id} ${name}`, container: name, promise: promise, max_outage: setting("LAB_FAULTS_MAX_STALL") }
}

// The restarted server has a grace period, and the client a back-off of its own.
private fn on_nfs(id, how) {
    #{
        id: id,
        title: `${id} NFS server ${how}`,
        promise: "A server's volume outlives a restart of its NFS server",
        pods: state::nfs_pods(),
        container: "nfs-server",
        gate: setting("LAB_FAULTS_NFS_GATE"),
    }
}

private fn kill(fault) {
    let pods = fault.pods;
    session::run(fault, || {
        let killed = inject(injector::kill(pods));
        time_return(fault.id, |within| killed.wait_replaced(within))
    })
}

private fn time_return(id, wait) {
    let began = run_time();
    let within = #{ timeout: setting("LAB_FAULTS_READY_TIMEOUT") };
    let is_back = check(`${id}: the pod is back in time`, || wait.call(within));
    if is_back { `${(run_time() - began).millis / 1000} s` } else { "not back" }
}
