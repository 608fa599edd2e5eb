// Brings up a whole control plane on a deployed kind cluster, with a fake compute, for a soak to break.
// Needs `labrig up` with WITH_CONTROLPLANE, WITH_MESSAGING, WITH_NFS and WITH_OVN_KERNEL_MODULES.
// A second run converges.

import "lib/control_plane" as control_plane;
import "lib/stack" as stack;
import "lib/nova_manage" as nova;
import "lib/openbao_api" as openbao_api;
import "lib/deployment/settings" as settings;
import "lib/deployment/openbao_engines";
import "lib/deployment/openbao_database_tenant";

// The overlay and the catalogue's defaults have these names.
const NAMESPACE = "openstack";
const PLANE = "controlplane";
const CHASSIS_LABEL = "openstack.c5c3.io/chassis";
// The plane requests about 16, and the metadata agent 2.
const NEEDED_GIB = 18;

setting(
    "TENANT_NAMESPACE",
    NAMESPACE,
    "The ControlPlane's namespace, which the overlay fixes",
    #{ one_of: [NAMESPACE] },
);
setting("CONTROLPLANE_TIMEOUT", seconds(1800), "For the ControlPlane to be Ready");

guard("render", #{ about: "The target is kind, and the overlay is there" }, || {
    if settings::EXTERNAL {
        refuse("chaos-lab is for kind: it would add a fake compute to a lab that has real ones");
    }
    if control_plane::name() != PLANE {
        problem(`chaos-lab's ControlPlane is named ${PLANE}: leave CONTROLPLANE_NAME unset`);
    }
    if !file_exists(overlay_path("kind/chaos-lab/kustomization.yaml")) {
        refuse(`there is no ${overlay_path("kind/chaos-lab")}: run chaos-lab without --overlays`);
    }
    overlay("kind/chaos-lab")
});

guard("deployed", #{ about: "The deploy had the flags that the plane needs, and made no other ControlPlane" }, || {
    let present = #{
        WITH_CONTROLPLANE: serves("ControlPlane.c5c3.io") && serves("OVNCentral.ovn.openstack.c5c3.io"),
        WITH_MESSAGING: broker().exists(),
        WITH_NFS: object("Service", `${NAMESPACE}/nfs-server`).exists(),
    };
    let flags = present.keys();
    let missing = flags.filter(|flag| !present[flag]);
    if !missing.is_empty() {
        return problem(`chaos-lab needs a cluster that was deployed with ${missing.join("=true, ")}=true`);
    }
    if part("ControlPlane").list()
        .some(|plane| plane.at("metadata.labels.app.kubernetes.io/part-of", "") != "chaos-lab") {
        problem(`the ControlPlane ${NAMESPACE}/${PLANE} is not chaos-lab's: `
            + `deploy a fresh cluster without WITH_CONTROLPLANE_CR`);
    }
});

guard("size", #{ about: "The nodes have the memory that the plane and its agent ask for" }, || {
    let nodes = objects("Node").list();
    let gib = nodes.reduce(|sum, node| sum + quantity(node.status.allocatable.memory), 0.0) / quantity("1Gi");
    if gib < NEEDED_GIB {
        problem(`chaos-lab needs ${NEEDED_GIB} GiB of memory, and the nodes have ${gib.to_int()}`);
    }
});

task("ovn-central", #{ about: "OVN's databases and northd" }, || {
    bring_up(part("OVNCentral"));
});

task("broker-vhost", #{ about: "A vhost on the shared broker, and the Secret with its URL" }, || {
    let live = broker().wait_ready(settings::within("POD_TIMEOUT"))[0];
    let account = object("Secret", `${NAMESPACE}/${live.status.defaultUser.secretReference.name}`);
    let user = account.secret_value("username");
    let password = account.secret_value("password");
    let pod = object("Pod", `${NAMESPACE}/shared-rabbitmq-server-0`);
    exec(pod, ["rabbitmqctl", "add_vhost", PLANE], #{ container: "rabbitmq" });
    exec(pod, ["rabbitmqctl", "set_permissions", "--vhost", PLANE, user, ".*", ".*", ".*"], #{ container: "rabbitmq" });
    let url = secret(
        `rabbit://${url_encode(user)}:${url_encode(password)}@shared-rabbitmq.${NAMESPACE}.svc:5672/${PLANE}`
    );
    let metadata = #{ name: `${PLANE}-messaging`, namespace: NAMESPACE };
    apply([#{ apiVersion: "v1", kind: "Secret", metadata: metadata, data: #{ transport_url: base64_encode(url) } }]);
});

// Returns the node. There is one, because the fake compute has one identity.
task("chassis-label", #{ about: "Give one node the chassis role" }, || {
    let nodes = objects("Node", #{ labels: `${CHASSIS_LABEL}=true` }).list()
        + objects("Node").list().filter(|node| node.at("spec.taints", []).is_empty());
    if nodes.is_empty() {
        fail("every node is tainted, so none can be the chassis");
    }
    let labels = #{};
    labels[CHASSIS_LABEL] = "true";
    nodes[0].label(labels);
    nodes[0].metadata.name
});

// The deploy's task `openbao-database-tenant` follows the next two, by their names.
task("controlplane", #{ needs: ["ovn-central", "broker-vhost"], about: "Apply the ControlPlane" }, || {
    part("ControlPlane").apply(settings::within("WEBHOOK_TIMEOUT"));
});

task("openbao-login", #{ about: "Reach OpenBao with the stored root token" }, || {
    let home = setting("OPENBAO_NAMESPACE");
    let server = object("Pod", `${home}/openbao-0`).wait_ready(settings::within("POD_TIMEOUT"))[0];
    openbao_api::reach(home, server).as_root(stack::openbao_keys())
});

task("controlplane-ready", #{
    needs: ["controlplane", "openbao-database-tenant"],
    about: "The ControlPlane is Ready",
}, || {
    part("ControlPlane").wait_ready(settings::within("CONTROLPLANE_TIMEOUT"));
});

task("chassis", #{
    needs: ["controlplane-ready", "chassis-label"],
    about: "The OVN chassis and the metadata agent",
}, || {
    bring_up(part("OVNChassis") + part("NeutronMetadataAgent"));
});

task("fake-compute", #{ needs: ["chassis"], about: "nova-compute with the fake driver" }, || {
    bring_up(config_map(`${PLANE}-fake-compute`) + part("Deployment"));
});

// The scheduler would do this too, within five minutes. The compute registers some time after its pod is ready.
task("host-discovery", #{ needs: ["fake-compute"], about: "Map the compute into its cell" }, || {
    let node = result("chassis-label");
    eventually(`Nova to map the host ${node}`, || {
        cells("discover_hosts");
        cells("list_hosts").split("|").some(|cell| cell.trimmed() == node)
    }, settings::within("POD_TIMEOUT") + #{ pause: 5 });
});

task("seed", #{ needs: ["controlplane-ready"], about: "The flavor and the image that dizzy boots" }, || {
    // A Job runs once, and this one may have failed.
    part("Job").delete();
    bring_up(config_map("chaos-lab-seed") + part("Job"));
    print(`For a soak with dizzy: DIZZY_SCENARIO=${overlay_path("kind/chaos-lab/dizzy-scenario.yaml")}`);
});

private fn part(kind) {
    result("render").only(kind)
}

// Its name ends in a hash of its content.
private fn config_map(name) {
    part("ConfigMap").filter(|item| item.metadata.name.starts_with(name))
}

private fn bring_up(rendered) {
    rendered.apply(settings::within("WEBHOOK_TIMEOUT")).wait_ready(settings::within("POD_TIMEOUT"));
}

private fn broker() {
    object("RabbitmqCluster", `${global::NAMESPACE}/shared-rabbitmq`)
}

private fn cells(action) {
    let ran = nova::nova_manage(global::PLANE, global::NAMESPACE, ["cell_v2", action]);
    if ran.code != 0 {
        fail(`nova-manage cell_v2 ${action} exited ${ran.code}: ${ran.stdout}${ran.stderr}`);
    }
    ran.stdout
}
