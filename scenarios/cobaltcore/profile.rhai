// What labrig must know of CobaltCore, whatever the command.

import "profile/readiness" as readiness;
import "profile/metadata_agent" as metadata_agent;
import "profile/node_grades" as grades;

readiness_rule("*.c5c3.io", |resource| readiness::by_sub_conditions(resource));
readiness_advice("Pod", |pod| readiness::agent_trouble(pod));

manifest_check("NeutronMetadataAgent.neutron.openstack.c5c3.io", |agent| metadata_agent::violations(agent));

// They keep a shoot attached to its control plane.
protect(["firewall", "metallb-system"]);
go_ahead(#{
    variable: "LAB_CHAOS_GO_AHEAD",
    context_variable: "LAB_CHAOS_CONTEXT",
    config_map: "kube-system/shoot-info",
    key: "shootName",
});

cluster_grade("default StorageClass", objects("StorageClass.storage.k8s.io"), |all| grades::of_storage_classes(all));
cluster_grade("node-local-dns", object("DaemonSet.apps", "kube-system/node-local-dns"), |found| {
    grades::of_node_local_dns(found)
});
let flags = #{
    WITH_NFS: "Require the NFS client's modules",
    WITH_CHAOS_MESH: "Require Chaos Mesh's modules and containerd's default socket",
};
node_grades(flags, |lab| grades::of_lab(lab));
port_holders(#{ libvirt: "openstack/libvirt", reservation: "hypervisor-system/migration-port-reservation" });
