// What no controller removes: claims, namespaces, hook objects and CRDs; and the final count.

import "../lib/ownership" as ownership;
import "../lib/survey" as survey;
import "ours" as ours;
import "removal" as removal;

// Again, because an uninstall has hooks too.
fn find() {
    survey::take(result("survey").known).ours
}

// The openbao-operator's admission policy forbids this, and the API server drops it a moment after the uninstall.
fn delete_claims() {
    let holders = ["openstack", "shared-services", setting("OPENBAO_NAMESPACE")];
    for namespace in ours::namespaces().filter(|name| name in holders) {
        retry(|| removal::remove_claims(namespace), #{ attempts: 10 });
    }
}

fn delete_namespaces() {
    removal::remove_exactly("the stack's namespaces", surveyed().only("Namespace"));
}

fn delete_cluster_objects() {
    removal::remove_exactly(
        "the stack's roles, webhooks and other cluster-scoped objects",
        cluster_objects(surveyed()),
    );
}

// Only now that their pods have gone can nothing write these again. A stale Lease would delay the next deploy.
fn clean_other_namespaces() {
    let own = ours::namespaces();
    let outside = surveyed().filter(|found| found.has("metadata.namespace") && found.metadata.namespace !in own);
    removal::remove("what the stack has in namespaces that stay", [exactly(outside), ownership::unmarked()]);
}

fn delete_crds() {
    let crds = surveyed().only("CustomResourceDefinition");
    // Again, since a teardown takes minutes.
    survey::refuse_if_strangers(#{ known: result("inventory"), ours: crds });
    removal::remove_exactly("the stack's CRDs", crds);
}

fn recount() {
    if is_plan() {
        return;
    }
    let seen = survey::take(ownership::read());
    let counts = [seen.ours.only("CustomResourceDefinition"), seen.ours.only("Namespace"), cluster_objects(seen.ours)];
    print(`Stack CRDs left: ${counts[0].len()}; stack namespaces left: ${counts[1].len()}; `
        + `cluster-scoped chart objects left: ${counts[2].len()}`);
    let present = seen.ours.map(|found| ownership::describe(found));
    for name in present {
        print(`Still present: ${name}`);
    }
    if expect("nothing of the stack is left", present.is_empty(), present.join(", ")) && seen.known.since != () {
        drop_inventory();
    }
}

private fn surveyed() {
    result("leftovers")
}

private fn cluster_objects(listed) {
    listed.without("Namespace").without("CustomResourceDefinition").filter(|found| !found.has("metadata.namespace"))
}
