// The checks that are made on plain data.

fn key_files() {
    ["/etc/pki/libvirt/private/serverkey.pem", "/etc/pki/qemu/server-key.pem"]
}

fn pin(image, found) {
    let name = "libvirt's tag names the pinned digest";
    if found.problem != "" {
        return undecided(name, found.problem);
    }
    let named = if found.digest == "" { "nothing" } else { found.digest };
    expect(name, found.digest != "" && image.ends_with(`@${found.digest}`), `the tag of ${image} names ${named}`);
}

fn published(release, image, prefix, found) {
    expect(
        `${release} runs the image of its chart`,
        image.starts_with(prefix),
        `it runs ${image}; the manifests give ${prefix}`,
    );
    let name = `the image of ${release} is published`;
    if found.problem != "" {
        return undecided(name, found.problem);
    }
    expect(name, found.digest != "", image);
}

// `stat` is the result of `stat -c "%a %n"` on the key files.
fn key_modes(node, stat) {
    let lines = stat.stdout.lines();
    expect(
        `the private keys on ${node} have mode 600`,
        key_files().all(|key| `600 ${key}` in lines),
        (lines + stat.stderr.lines()).join("; "),
    );
}

// `before` and `after` are the ids of the domain's QEMU processes.
fn survival(server, before, after) {
    expect(`${server.name} is ACTIVE after the restart`, server.status == "ACTIVE", server.status);
    expect(`the QEMU of ${server.name} outlives the libvirt pod`, !before.is_empty()
        && before == after, `pid ${before}, then ${after}`);
}

// Earlier migrations of this pod may have dialed other nodes.
fn dialed(log, destination) {
    let uris = [];
    for word in log.split().filter(|word| word.contains("qemu+")) {
        uris += word.captures("(qemu\\+[a-z]+://[^,]*)") ?? [];
    }
    uris.sort();
    uris.dedup();
    let is_reached = uris.some(|uri| uri == `qemu+tls://${destination}/system`);
    let detail = `libvirtd logged ${uris}; the destination is ${destination}`;
    expect("the migration dials libvirt over TLS", is_reached && uris.all(|uri| {
        uri.starts_with("qemu+tls://")
    }), detail);
}

// `wanted` is a pool's `cpuMode` and `cpuModels`.
fn pool_file(when, file, wanted) {
    let keys = file.lines().map(|line| line.replaced(" ", "")).filter(|line| line.matches("^cpu_(mode|models)="));
    let expected = [`cpu_mode=${wanted.cpuMode}`];
    if wanted.cpuModels != () {
        expected.push(`cpu_models=${wanted.cpuModels.join(",")}`);
    }
    keys.sort();
    expect(`${when}: the pod's file says ${wanted.cpuMode}`, keys == expected, keys.join(" "));
}

// `definitions` is the XML of the running domain, and of the stored one.
fn domain_cpu(when, definitions, wanted) {
    let found = definitions.map(|xml| {
        let element = xml.captures("(?s)(<cpu [^>]*/>|<cpu .*?</cpu>)")?.get(0) ?? "";
        let mode = element.captures("^<cpu [^>]*mode='([^']*)'")?.get(0) ?? "none";
        if mode == "custom" { `custom ${element.captures("<model[^>]*>([^<]*)<")?.get(0)}` } else { mode }
    });
    let expected = if wanted.cpuModels == () { wanted.cpuMode } else { `custom ${wanted.cpuModels[0]}` };
    expect(
        `${when}: the domain is ${wanted.cpuMode}`,
        found == [expected, expected],
        `live ${found[0]}, inactive ${found[1]}`,
    );
}

// A reboot that nova-compute was not there to take leaves the server ACTIVE as well. `actions` has the latest first.
fn reboot(server, actions) {
    let latest = actions.filter(|each| each.action == "reboot").get(0);
    let outcome = if latest == () { "Nova recorded none" } else { latest.get("message") ?? "" };
    expect(`the hard reboot of ${server.name} is carried out`, outcome == "", outcome);
}

fn same_pods(name, before, after) {
    let uids = [before, after].map(|pods| {
        let uids = pods.filter(|pod| !pod.has("metadata.deletionTimestamp")).map(|pod| pod.metadata.uid);
        uids.sort();
        uids
    });
    expect(
        name,
        !before.is_empty() && uids[0] == uids[1],
        `${before.map(|pod| pod.metadata.name)}, then ${after.map(|pod| pod.metadata.name)}`,
    )
}

// `printed` is the output of `virsh version`.
fn has_versions(printed, libvirt, qemu) {
    let lines = printed.lines().map(|line| line.trimmed());
    `Using library: libvirt ${libvirt}` in lines && `Running hypervisor: QEMU ${qemu}` in lines
}

fn versions(node, printed, libvirt, qemu) {
    expect(
        `${node} runs libvirt ${libvirt} and QEMU ${qemu}`,
        has_versions(printed, libvirt, qemu),
        printed.lines().join("; "),
    )
}

fn machine_of(xml) {
    xml.captures("<type [^>]*machine='([^']*)'")?.get(0) ?? "none"
}

fn machine_change(server, found, wanted) {
    expect(`${server.name} moves from ${wanted[0]} to ${wanted[1]}`, found == wanted, `${found[0]}, then ${found[1]}`);
}
