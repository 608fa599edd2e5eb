// Reaching OpenBao, and writing to it only what differs, so that a second run and a plan show no change.

// A connection to one of the server's pods, with the stack's client certificate and no token.
fn reach(namespace, pod) {
    openbao(pod, object("Secret", `${namespace}/openbao-client-tls`), #{ server_name: `openbao.${namespace}.svc` })
}

// Writes unless every field already has its value. Give values in the form that a read returns:
// lists as arrays, and times in seconds.
fn ensure(bao, path, wanted) {
    let found = bao.read(path) ?? #{};
    if found + wanted != found {
        bao.write(path, wanted);
    }
}

// Enables what is missing of `mounts`, a map of paths to their bodies, under `sys/mounts` or `sys/auth`.
fn enable(bao, table, mounts) {
    let enabled = bao.read(table);
    for path in mounts.keys() {
        if `${path}/` !in enabled {
            bao.write(`${table}/${path}`, mounts[path]);
        }
    }
}

fn ttl(text) {
    duration(text).millis / 1000
}
