// K-ORC's objects, which can only go while Keystone answers.

import "inventory" as inventory;
import "removal" as removal;

// Removes those whose names start with `prefix`, and with them an overlay's objects.
fn remove(what, prefix, rendered) {
    let standalone = inventory::find_standalone(["openstack.k-orc.cloud"]);
    let named = standalone.filter(|found| found.metadata.name.starts_with(prefix));
    let present = [named, rendered].list();
    disable(present.only("Domain.openstack.k-orc.cloud"));
    removal::remove(what, present);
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
