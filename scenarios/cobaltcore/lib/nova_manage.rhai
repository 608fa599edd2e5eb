// Running nova-manage in the pod of a ControlPlane's Nova API, which reaches both databases and Placement.

const OPERATORS_CONFIG = "/etc/nova/nova.conf.d";

// Returns as `exec` does, whatever the exit code.
fn nova_manage(cp, ns, arguments) {
    let api = object("Deployment", `${ns}/${cp}-nova`);
    let container = api.get().spec.template.spec.containers.find(|each| each.name == "nova-api") ?? #{};
    exec(
        api,
        ["nova-manage", "--config-dir", config_directory(container)] + arguments,
        #{ container: "nova-api", check: false, timeout: "5m" },
    )
}

// The sandbox lab mounts the configuration elsewhere, and says where.
private fn config_directory(container) {
    let usual = global::OPERATORS_CONFIG;
    if container.at("volumeMounts", []).some(|mount| mount.mountPath.starts_with(usual)) {
        return usual;
    }
    (container.at("env", []).find(|variable| variable.name == "OS_NOVA_CONFIG_DIR") ?? #{}).at("value", usual)
}
