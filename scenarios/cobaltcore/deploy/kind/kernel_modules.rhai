// Step 1: loads the modules that the opt-ins need. kind's nodes share this machine's kernel.

import "../../lib/deployment/settings" as settings;
import "../../lib/deployment/kind_engine" as engine;

let modules = [];
if setting("WITH_CHAOS_MESH") {
    modules += ["ip_set", "ip_set_hash_ip", "ip_set_hash_net", "xt_set", "sch_netem", "sch_tbf"];
}
if setting("WITH_OVN_KERNEL_MODULES") {
    modules += ["openvswitch", "geneve"];
}
if setting("WITH_NFS") {
    modules += ["nfs", "nfsv4"];
}

task("kernel-modules", #{
    needs: ["render"],
    when: settings::ON_KIND && !modules.is_empty(),
    about: "Load kernel modules on this machine",
}, || {
    let missing = modules.filter(|name| !file_exists(`/sys/module/${name}`));
    if !missing.is_empty() {
        engine::softly(`load the kernel modules ${missing.join(", ")}`, || load(missing));
    }
});

private fn load(modules) {
    let host = machine();
    if host.os != "linux" {
        throw #{ message: "this is not Linux, so the kernel is that of the engine's virtual machine" };
    }
    let as_root = if host.is_root { [] } else { ["sudo", "-n"] };
    if !host.is_root && !(has_program("sudo") && succeeds(as_root + ["true"])) {
        throw #{ message: "that needs root, or sudo without a password" };
    }
    let failed = modules.filter(|name| !succeeds(as_root + ["modprobe", name]));
    if failed.is_empty() {
        return;
    }
    // Ubuntu's cloud kernels keep them in a package of their own.
    succeeds(as_root + ["apt-get", "update"]);
    command(as_root + ["apt-get", "install", "-y", `linux-modules-extra-${host.kernel}`]);
    failed = failed.filter(|name| !succeeds(as_root + ["modprobe", name]));
    if !failed.is_empty() {
        throw #{ message: `modprobe still fails for ${failed.join(", ")}` };
    }
}

private fn succeeds(arguments) {
    command(arguments, #{ check: false, quiet: true }).code == 0
}
