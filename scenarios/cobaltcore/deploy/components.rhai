// What the cluster already has of the stack's components. Flux would take over another's installation,
// and a teardown would then uninstall it. So the stack uses the cluster's own, or is refused.

import "../lib/ownership" as ownership;

// The release that brings each of these CRDs.
const CRDS = #{
    "cert-manager": "certificates.cert-manager.io",
    "chaos-mesh": "podchaos.chaos-mesh.org",
    "external-secrets": "externalsecrets.external-secrets.io",
    "garage-operator": "garageclusters.garage.rajsingh.info",
    "k-orc": "domains.openstack.k-orc.cloud",
    "mariadb-operator-crds": "mariadbs.k8s.mariadb.com",
    "memcached-operator": "memcacheds.memcached.c5c3.io",
    "messaging-topology-operator": "vhosts.rabbitmq.com",
    "openbao-operator": "openbaoclusters.openbao.org",
    "prometheus-operator-crds": "servicemonitors.monitoring.coreos.com",
    "rabbitmq-cluster-operator": "rabbitmqclusters.rabbitmq.com",
    "rook-ceph": "cephclusters.ceph.rook.io",
    flux: "helmreleases.helm.toolkit.fluxcd.io",
};

// The stack needs nothing of these but that they work.
const SHAREABLE = ["cert-manager", "prometheus-operator-crds", "flux"];

// Returns the overlays, without what the cluster provides.
task("components", #{ needs: ["pins"], about: "Nothing that the cluster has of its own would be taken over" }, || {
    let built = result("pins");
    if result("kind-tools") == false {
        return built;
    }
    refuse_other_mode();
    let known = ownership::read();
    if ownership::is_unadopted(known) {
        warn("this lab is in no inventory: `labrig down` needs `labrig adopt` first");
    }
    let clashes = [];
    for installer in installers(built) {
        let theirs = sign_of_another(known, installer);
        if theirs == () {
            continue;
        }
        if installer.metadata.name !in global::SHAREABLE {
            clashes.push(`${ownership::describe(installer)} would take over ${theirs}`);
        } else if installer.metadata.name != "cert-manager" || runs_cert_manager() {
            log(`Using the cluster's own ${installer.metadata.name}: there is ${theirs}`);
            for name in built.keys() {
                built[name] = without_provided(built[name], installer);
            }
        }
    }
    if !clashes.is_empty() {
        refuse("the cluster has parts of the stack that labrig did not make:\n  " + clashes.join("\n  ")
            + "\nRemove them, or if they are left from a lab, run `labrig adopt`.");
    }
    built
});

// The objects without an installer, its namespace, and any dependency on it.
private fn without_provided(rendered, installer) {
    let name = installer.metadata.name;
    let namespace = installer.metadata.namespace;
    rendered = rendered.without(installer.kind, `${namespace}/${name}`);
    if !rendered.only("Namespace", namespace).is_empty() && object("Namespace", namespace).exists() {
        rendered = rendered.without("Namespace", namespace);
    }
    if installer.kind == "FluxInstance" {
        // Only the flux-operator would serve these.
        rendered.retain(|item| !item.apiVersion.starts_with("fluxcd.controlplane.io/"));
    }
    for index in 0..rendered.len() {
        if rendered[index].kind == installer.kind && rendered[index].has("spec.dependsOn") {
            rendered[index].spec.dependsOn.retain(|need| need.name != name);
        }
    }
    rendered
}

// Each object that installs something, unless it is rendered suspended.
private fn installers(built) {
    let all = built.values().reduce(|all, rendered| all + rendered, []);
    (all.only("FluxInstance") + all.only("HelmRelease") + all.only("Kustomization")).filter(|item| {
        !item.at("spec.suspend", false)
    })
}

// What shows that somebody else has installed this, or `()`.
private fn sign_of_another(known, installer) {
    let name = installer.metadata.name;
    let live = installer.outlines();
    if !live.is_empty() {
        // The scripts' lab has the same releases, and a deploy may go on with it.
        let is_anothers = ownership::among(known, live).is_empty() && !ownership::is_unadopted(known);
        return if is_anothers { `a ${installer.kind} of that name` };
    }
    let signs = [];
    if name in global::CRDS {
        signs.push(object("CustomResourceDefinition", global::CRDS[name]));
    }
    if installer.kind == "HelmRelease" {
        let labels = #{ owner: "helm", name: installer.at("spec.releaseName", name) };
        signs.push(objects(
            "Secret",
            #{ namespace: installer.at("spec.storageNamespace", installer.metadata.namespace), labels: labels },
        ));
    }
    for found in ownership::not_among(known, signs.outlines()) {
        return `the ${ownership::describe(found)}`;
    }
}

// Its CRDs outlive it, and its chart never deletes them.
private fn runs_cert_manager() {
    let running = objects("Deployment", #{ namespace: "*" }).list().filter(|found| {
        found.metadata.name == "cert-manager"
            || found.at("metadata.labels.app.kubernetes.io/name", "") == "cert-manager"
    });
    let homes = running.map(|found| home_of_cas(found));
    if !running.is_empty() && "cert-manager" !in homes {
        refuse(`the cluster's cert-manager reads the CAs of ClusterIssuers from ${homes[0]}, `
            + `and would not find the stack's: `
            + "start it with --cluster-resource-namespace=cert-manager");
    }
    !running.is_empty()
}

private fn home_of_cas(deployment) {
    let arguments = deployment.at("spec.template.spec.containers.0.args", []).join(" ");
    let given = arguments.captures(#"--cluster-resource-namespace[= ](\S+)"#)?.get(0) ?? "$(POD_NAMESPACE)";
    given.replaced("$(POD_NAMESPACE)", deployment.metadata.namespace)
}

private fn refuse_other_mode() {
    let planes = objects("ControlPlane.c5c3.io", #{ namespace: "*" }).if_served().outlines();
    if !setting("WITH_CONTROLPLANE") && !planes.is_empty() {
        refuse(`this lab has the ${ownership::describe(planes[0])}: set WITH_CONTROLPLANE=true. `
            + "Without it a deploy would suspend its operators, and apply the standalone MariaDB over its own");
    }
}
