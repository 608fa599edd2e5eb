// Kills libvirt, nova-compute, ovn-controller and the NFS server under a running server, and judges by its network and
// disk.
// Needs Chaos Mesh, two hypervisors and the NFS backend. It makes and removes its own servers and volumes.

import "lib/chaos_mesh" as mesh;
import "lib/watched_server" as watched;
import "runbooks/lab-faults/preflight" as preflight;
import "runbooks/lab-faults/faults" as faults;
import "runbooks/lab-faults/ending" as ending;
import "runbooks/lab-faults/session" as session;

exclusive();

let with_nfs = setting("LAB_FAULTS_NFS", true, "false leaves out the volume and all after F3, for a lab without NFS");
setting("FAULT_INJECTOR", "chaos-mesh", "What kills pods: chaos-mesh or direct", #{ one_of: ["direct", "chaos-mesh"] });

guard("consent", #{ about: "The user agrees" }, || {
    let action = "Kill hypervisor pods and the NFS server";
    if setting("FAULT_INJECTOR") == "direct" { ask_before_faults(action) } else { mesh::ask(action) }
});
guard("table", #{ about: "Print the faults' table when the run ends" }, || {
    defer(|| session::print_table(), #{ local: true })
});

task("preflight", #{ about: "The lab has what the faults need" }, || preflight::run());
task("guests", #{
    needs: ["preflight"],
    about: "Boot lab-chaos-0 with an NFS volume and both probes, and its peer",
}, || {
    let site = result("preflight");
    watched::create_all(site.cloud, site.hosts, if with_nfs { "nfs" })
});
task("baseline", #{ needs: ["guests"], about: "Read the state that the faults are measured against" }, || {
    session::baseline(result("guests"))
});

// Each step needs the baseline, and follows the step before it if that is in the run.
fn step(name, previous, about, body) {
    let is_on = setting("LAB_FAULTS_NFS") || name in ["f1", "f2", "f3"];
    task(name, #{ needs: ["baseline"], after: [previous], when: is_on, about: about }, body);
}

step("f1", "baseline", "Kill the libvirt pod of the server's node", || faults::libvirt());
step("f2", "f1", "Kill the nova-compute pod of that node", || faults::nova_compute());
step("f3", "f2", "Kill the ovn-controller pod of that node", || faults::ovn_controller());
step("f4", "f3", "Kill the NFS server's pod, as a reschedule does", || faults::nfs_kill());
step("f5", "f4", "Scale the NFS server to 0 and back, as a node replacement does", || faults::nfs_scale());
step("after-f5", "f5", "A new volume on the NFS backend becomes available", || ending::new_volume(result("baseline")));
step("counter", "after-f5", "Stop the disk probe; the volume's file has its last counter", || {
    ending::counter(result("baseline"))
});
