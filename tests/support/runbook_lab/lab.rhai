// Turns the sandbox lab with OpenStack into the runbook lab, as it is after Part 2, Step 4 of the quick start.

import "../../../scenarios/cobaltcore/lib/cloud" as clouds;

target("sandbox");

setting("CODE", "", "A digest of the stand-ins' code, so that a change restarts them");
setting("PLUGINS", "", "The directory plugins");

task("stand-ins", || {
    let labels = #{
        "topology.kubernetes.io/zone": "nova",
        "openstack.c5c3.io/nova-compute-pool": "lab",
        "nova.openstack.cloud.sap/virt-driver": "kvm",
        "cobaltcore.cloud.sap/node-hypervisor-lifecycle": "skip-tests",
    };
    objects("Node").label(labels);
    objects("Node").annotate(#{ "nova.openstack.cloud.sap/aggregates": "" });
    let password = object("Secret", "openstack/controlplane-passwords").get().data.ADMIN_PASSWORD;
    let admin = #{ namespace: "openstack", name: "controlplane-keystone-admin-credentials" };
    apply(#{ apiVersion: "v1", kind: "Secret", metadata: admin, data: #{ password: password } });
    manifests("manifests").map(|each| if each.metadata.name.starts_with("stand-in-") { stamped(each) } else { each })
        .apply().wait_ready();
});

task("catalog", || {
    let cloud = clouds::admin();
    if cloud.request("identity", "services", #{ query: #{ type: "volumev3" } }).services.is_empty() {
        let service = cloud.request(
            "identity",
            "services",
            #{ method: "post", json: #{ service: #{ type: "volumev3", name: "cinder" } } },
        );
        let endpoint = #{
            service_id: service.service.id,
            "interface": "public",
            region_id: "RegionOne",
            url: "http://10.96.0.76:8776/v3",
        };
        cloud.request("identity", "endpoints", #{ method: "post", json: #{ endpoint: endpoint } });
    }
});

// The sandbox lab's nova-compute, under the operator's names and with the driver of this package.
task("compute", || {
    let labels = #{
        "app.kubernetes.io/name": "novacompute",
        "app.kubernetes.io/instance": "lab",
        "app.kubernetes.io/component": "nova-compute",
    };
    let pool = overlay("lab/sandbox/openstack").only("DaemonSet", "controlplane-nova-compute")[0];
    object("DaemonSet", "openstack/controlplane-nova-compute").delete();
    objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/component=compute" }).wait_gone();
    let pod = pool.spec.template.spec;
    pod.volumes += [
        #{ name: "stand-ins", hostPath: #{ path: "/opt/stand-ins" } },
        #{ name: "sockets", hostPath: #{ path: "/run/libvirt", type: "DirectoryOrCreate" } },
    ];
    pod.containers[0].volumeMounts += [
        #{ name: "stand-ins", mountPath: "/opt/stand-ins" },
        #{ name: "sockets", mountPath: "/run/libvirt" },
    ];
    pod.containers[0].env += [
        #{ name: "PYTHONPATH", value: "/opt/stand-ins" },
        #{ name: "OS_DEFAULT__COMPUTE_DRIVER", value: "stand_in.Driver" },
    ];
    // Nova loads a driver only from its own package.
    let link = "ln -sf /opt/stand-ins/runbook_lab/nova_entry.py $(echo "
        + "/opt/openstack/lib/*/site-packages/nova/virt)/stand_in.py";
    pod.containers[0].command = ["sh", "-ec", `${link}; exec "$@"`, "sh"] + pod.containers[0].command;
    pool.metadata = #{ namespace: "openstack", name: "lab-nova-compute", labels: labels };
    pool.spec = #{
        selector: #{ matchLabels: labels },
        updateStrategy: #{ rollingUpdate: #{ maxUnavailable: "100%" } },
        template: #{ metadata: #{ labels: labels }, spec: pod },
    };
    stamped(pool).apply().wait_ready();
});

task("resources", ["stand-ins"], || {
    let plugins = list_files(setting("PLUGINS")).filter(|name| name.ends_with(".yaml")).map(|name| {
        manifests(`plugins/${name}`)
    });
    let client = overlay("lab/metal-stack/ceph/cluster/clients.yaml").only("CephClient", "cinder")
        .filter(|each| !each.exists());
    let gateway = overlay("kind/base/openstack-gateway.yaml").only("Gateway");
    for rendered in client + gateway
        + ["controlplane", "hypervisor-fixtures", "hypervisor"].map(|name| manifests(`overlay/${name}`)) + plugins {
        rendered.apply();
    }
    for kind in ["DaemonSet", "Deployment"] {
        objects(kind, #{ namespace: "openstack" }).wait_ready();
    }
    objects("Hypervisor", #{ at_least: 2 }).wait_condition("LibVirtConnection");
});

private fn stamped(workload) {
    workload.merged(#{ spec: #{ template: #{ metadata: #{ annotations: #{ code: setting("CODE") } } } } })
}
