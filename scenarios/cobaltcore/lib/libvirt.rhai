// The libvirt pods of the hypervisors.

// The pod on that node, or with `()` all of them.
fn pods(node) {
    objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=libvirt", node: node })
}

// Runs a command beside libvirtd, and returns as `exec` does, whatever the exit code.
fn run(node, command) {
    pods(node).exec(command, #{ container: "libvirtd", check: false, timeout: "1m" })
}

fn virsh(node, arguments) {
    pods(node).exec(["virsh"] + arguments, #{ container: "libvirtd", timeout: "1m" }).stdout.trimmed()
}

// The NFS shares that nova-compute has mounted on that node, as lines of /proc/mounts.
fn shares(node) {
    let mounts = pods(node).exec(["cat", "/proc/mounts"], #{ container: "libvirtd", timeout: "1m" }).stdout;
    mounts.lines().filter(|line| line.contains(" /var/lib/nova/mnt/"))
}
