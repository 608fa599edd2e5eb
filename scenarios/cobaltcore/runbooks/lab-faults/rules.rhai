// When a state is healthy, when it has moved, and when the gate holds. All of it is pure.
// A state maps each field of state.rhai to a text.

export const KINDS = ["NovaCompute", "OVNChassis", "NeutronMetadataAgent", "Cinder", "CinderBackend"];

fn is_healthy(field, value) {
    let parts = value.split(",");
    switch field {
        "server" => value == "ACTIVE",
        "domain" => value.starts_with("running "),
        "compute" | "cinder-volume" => value == "up",
        "agents" => parts.all(|alive| alive == "True"),
        "volume" => value == "in-use",
        "ready" => parts.all(|part| part.ends_with(":True")) && global::KINDS.filter(|kind| `${kind}:True` !in parts)
            .is_empty(),
        "hypervisor" => value == "True",
        "nfs-server" => parts.all(|pod| pod.ends_with("/Running/true")),
    }
}

// A domain's reason, the number of agents and the NFS server's node may change.
fn has_moved(field, value, baseline) {
    if field in ["domain", "agents", "nfs-server"] { !is_healthy(field, value) } else { value != baseline[field] }
}

// What keeps a look at the lab from passing the gate. It has the fields `server`, `compute` and `agents`,
// each probe's newest line at the start and the end of a window, and `unread`, why the console log could not be read.
fn obstacles(look) {
    let found = ["server", "compute", "agents"].filter(|field| !is_healthy(field, look[field]));
    found = found.map(|field| `${field}=${look[field]}`);
    if look.unread != "" {
        return found + [`the console log: ${look.unread}`];
    }
    for probe in [["net", "network"], ["disk", "disk"]] {
        let seen = look[probe[0]];
        if seen.later == seen.earlier {
            found.push(`the guest's ${probe[1]} probe wrote no line`);
        } else if seen.later.split(" ")[3] != "ok" {
            found.push(`the guest's ${probe[1]} probe wrote "${seen.later}"`);
        }
    }
    found
}

fn baseline_obstacles(baseline) {
    let state = baseline.state;
    let found = keys(state).filter(|field| !is_healthy(field, state[field])).map(|field| `${field}=${state[field]}`);
    for program in keys(baseline.pids).filter(|program| !baseline.pids[program].matches(#"^\d+$"#)) {
        found.push(`no single PID of ${program}: ${baseline.pids[program]}`);
    }
    found + obstacles(baseline.look).filter(|obstacle| obstacle !in found)
}
