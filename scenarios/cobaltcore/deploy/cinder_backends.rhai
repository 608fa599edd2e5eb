// Which storage the Cinder backends of a ControlPlane need.

const SERVICE_SUFFIX = #"(\.svc(\.cluster\.local\.?)?)?$"#;

fn uses_nfs(plane) {
    backends(plane).some(|backend| backend.has("nfs"))
}

fn uses_lab_nfs(plane) {
    let server = #"(?i)^nfs-server\.openstack"# + global::SERVICE_SUFFIX;
    backends(plane).some(|backend| backend.at("nfs.server", "").matches(server))
}

fn uses_lab_ceph(plane) {
    let monitor = #"(?i)^rook-ceph-mon-[a-z]+\.rook-ceph"# + global::SERVICE_SUFFIX;
    backends(plane).some(|backend| backend.at("rbd.monitors", []).some(|host| host.split(":")[0].matches(monitor)))
}

private fn backends(plane) {
    plane.at("spec.services.cinder.backends", []) + [plane.at("spec.services.cinder.backupBackend", #{})]
}
