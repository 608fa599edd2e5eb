// The Services and endpoints of kube-system, saved before the deploy and compared after the teardown.

fn save() {
    let path = write_file("kube-system-before.txt", `${([heading()] + names()).join("\n")}` + "\n");
    print(`After the teardown: labrig run prometheus after-teardown --set KUBE_SYSTEM_BEFORE=${path}`);
}

fn expect_unchanged() {
    let path = setting("KUBE_SYSTEM_BEFORE");
    if path == "" {
        refuse("set KUBE_SYSTEM_BEFORE to the file that `labrig run prometheus before-deploy` wrote");
    }
    let before = read_file(path).lines();
    if before.shift() != heading() {
        refuse(`${path} was not written by before-deploy on this cluster`);
    }
    let after = names();
    let added = after.filter(|name| name !in before);
    let removed = before.filter(|name| name !in after);
    expect(
        "kube-system is unchanged",
        added.is_empty() && removed.is_empty(),
        `added: [${added.join(", ")}], removed: [${removed.join(", ")}]`,
    );
}

// The namespace's UID tells one cluster from another.
private fn heading() {
    `# kube-system ${object("Namespace", "kube-system").get().metadata.uid}`
}

private fn names() {
    let kinds = ["Service", "Endpoints", "EndpointSlice"].map(|kind| objects(kind, #{ namespace: "kube-system" }));
    let names = kinds.list().map(|found| `${found.kind}/${found.metadata.name}`);
    names.sort();
    names
}
