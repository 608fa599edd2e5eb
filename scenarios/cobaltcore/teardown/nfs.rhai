// The NFS server and its CSI driver. A driver that the platform runs is left alone.

import "ours" as ours;
import "removal" as removal;

const DRIVER = "nfs.csi.k8s.io";

fn remove() {
    let release = removal::release("kube-system/csi-driver-nfs");
    if !ours::live(release).is_empty() {
        wait_unmounted();
    }
    removal::remove("the NFS stack", [release, object("Deployment", "openstack/nfs-server")]);

    let of_release = "helm.toolkit.fluxcd.io/name=csi-driver-nfs,helm.toolkit.fluxcd.io/namespace=kube-system";
    removal::remove("the NFS CSIDriver", objects("CSIDriver", #{ labels: of_release }));
    removal::remove("the NFS client policy", object("NetworkPolicy.networking.k8s.io", "openstack/nfs-server-clients"));
}

// The kubelet unmounts through the driver.
private fn wait_unmounted() {
    let pods = objects("Pod", #{ namespace: "*" }).list().filter(|pod| mounts_inline(pod));
    let bound = #{ "spec.csi.driver": global::DRIVER, "status.phase": "Bound" };
    let volumes = objects("PersistentVolume", #{ fields: bound });
    [pods, volumes].wait_gone(removal::patience());
}

private fn mounts_inline(pod) {
    let has_ended = pod.at("status.phase", "") in ["Succeeded", "Failed"];
    !has_ended && pod.at("spec.volumes", []).some(|volume| volume.at("csi.driver", "") == global::DRIVER)
}
