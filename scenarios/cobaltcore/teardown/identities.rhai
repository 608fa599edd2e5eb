// K-ORC's objects, which can only go while Keystone answers.

import "ours" as ours;
import "removal" as removal;

// Removes those whose names start with `prefix`.
fn remove(what, prefix) {
    let standalone = ours::standalone(["openstack.k-orc.cloud"]);
    let named = standalone.filter(|found| found.metadata.name.starts_with(prefix));
    disable(named.only("Domain.openstack.k-orc.cloud"));
    removal::remove(what, named);
}

// Keystone keeps an enabled domain, and K-ORC ignores an edit once the object is being deleted.
private fn disable(domains) {
    for domain in domains.filter(|domain| domain.has("spec.resource") && !removal::is_deleting(domain)) {
        domain.patch(#{ spec: #{ resource: #{ enabled: false } } });
        if domain.has("status.id") {
            domain.wait_field("status.resource.enabled", false, removal::patience());
        }
    }
}
