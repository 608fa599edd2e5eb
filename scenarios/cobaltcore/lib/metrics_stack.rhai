// The checks that the runs of the Prometheus stack and of the dizzy stack share.

// A cluster that carries a stack is not deployed onto.
fn expect_bare(namespaces) {
    let found = present(namespaces);
    expect(
        "the lab is bare",
        found.is_empty(),
        if found.is_empty() { `it has no ${namespaces.join(", ")}` } else { `it has ${found.join(", ")}` },
    )
}

// `release` is `namespace/name`.
fn expect_release(release) {
    let name = `the release ${release} is Ready with a chart version`;
    let found = object("HelmRelease.helm.toolkit.fluxcd.io", release).if_served().list();
    if found.is_empty() {
        return expect(name, false, "there is no such HelmRelease");
    }
    let status = readiness(found[0]);
    let version = found[0].at("status.history.0.chartVersion", "");
    expect(
        name,
        status.state == "ready" && version != "",
        `chart ${if version == "" { "unknown" } else { version }}; ${status.reason}`,
    )
}

// `part` is `labels` or `annotations`.
fn expect_marked(namespace, part, key, value) {
    let found = object("Namespace", namespace).list().at(`0.metadata.${part}.${key}`, "not set");
    expect(`the namespace ${namespace} has ${key}: ${value}`, found == value, `it is ${found}`)
}

// `claims` is a selection that must hold exactly one claim.
fn expect_claim(claims, size) {
    let defaults = objects("StorageClass").list()
        .filter(|class| class.at("metadata.annotations.storageclass.kubernetes.io/is-default-class", "") == "true")
        .map(|class| class.metadata.name);
    let found = claims.list().map(|claim| #{
        name: claim.metadata.name,
        phase: claim.at("status.phase", "Pending"),
        size: claim.at("status.capacity.storage", "no capacity"),
        class: claim.at("spec.storageClassName", "no class"),
    });
    let holds = found.len() == 1 && found[0].phase == "Bound" && found[0].size == size && found[0].class in defaults;
    let shown = found.map(|claim| `${claim.name} is ${claim.phase} with ${claim.size} on ${claim.class}`);
    expect(
        `one claim is Bound with ${size} on the default class`,
        holds,
        `claims: [${shown.join("; ")}], default classes: [${defaults.join(", ")}]`,
    )
}

// Grafana may list more than `uids`. `options` are those of `http`.
fn expect_dashboards(grafana_url, options, uids) {
    let name = `Grafana lists the dashboards ${uids.join(", ")}`;
    let answer = http(`${grafana_url}/api/search?type=dash-db`, options);
    if answer.status != 200 {
        return expect(name, false, `HTTP ${answer.status}: ${answer.body}`);
    }
    let listed = parse_json(answer.body).map(|dashboard| dashboard.uid);
    listed.sort();
    expect(name, uids.all(|uid| uid in listed), `it lists [${listed.join(", ")}]`)
}

// Deletes the first pod of a StatefulSet. Returns its successor, or `()` if none became ready.
fn replace_pod(namespace, stateful_set, timeout) {
    let pod = object("Pod", `${namespace}/${stateful_set}-0`);
    let old = pod.get();
    let claims = claims_of(old);
    pod.delete(#{ wait: false });
    let is_back = check(`the rollout of ${stateful_set} completes`, || {
        pod.wait_successors([old], #{ timeout: timeout });
        object("StatefulSet", `${namespace}/${stateful_set}`).wait_rollout(#{ timeout: timeout });
    });
    if !is_back {
        return;
    }
    let successor = pod.get();
    let after = claims_of(successor);
    expect("the new pod mounts the same claim", !claims.is_empty()
        && after == claims, `before: [${claims.join(", ")}], after: [${after.join(", ")}]`);
    successor
}

// What holds after the teardown.
fn expect_gone(namespace, timeout) {
    expect(`the namespace ${namespace} is gone`, present([namespace]).is_empty());
    let volumes = objects("PersistentVolume", #{ fields: #{ "spec.claimRef.namespace": namespace } });
    check(`no PersistentVolume of ${namespace} is left`, || volumes.wait_gone(#{ timeout: timeout }));
}

private fn present(namespaces) {
    namespaces.filter(|name| object("Namespace", name).exists())
}

// With their UIDs, because a claim that was made anew has the old name.
private fn claims_of(pod) {
    let names = pod.at("spec.volumes", []).map(|volume| volume.at("persistentVolumeClaim.claimName", ""))
        .filter(|name| name != "");
    names.map(|name| {
        let claims = object("PersistentVolumeClaim", `${pod.metadata.namespace}/${name}`).list();
        `${name} ${claims.at("0.metadata.uid", "gone")}`
    })
}
