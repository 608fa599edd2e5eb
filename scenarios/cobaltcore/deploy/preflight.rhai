// The refusals that need no cluster: flags that contradict each other, and overlays that are missing.

import "../lib/control_plane" as control_plane;
import "../lib/stack" as stack;
import "../lib/deployment/settings" as settings;
import "cinder_backends" as cinder;

guard("flags", #{ about: "The flags fit each other and the target" }, || {
    if setting("INFRA_ONLY") && setting("WITH_CONTROLPLANE_CR") {
        problem("INFRA_ONLY=true contradicts WITH_CONTROLPLANE_CR=true: "
            + "no operator would run to admit the ControlPlane");
    }
    if setting("CONTROLPLANE_DB_REPLICAS") == "2" {
        problem("CONTROLPLANE_DB_REPLICAS=2: two Galera nodes lose their quorum with either; use 1, or 3 and more");
    }
    if settings::EXTERNAL {
        refuse_kind_flags();
    } else if setting("WITH_CEPH") {
        problem("WITH_CEPH=true needs EXTERNAL_CLUSTER=true: there is no Ceph overlay for kind");
    }
    if setting("WITH_CONTROLPLANE_CR") && !settings::FLUX_CONTROLPLANE {
        warn("WITH_CONTROLPLANE_CR has no effect without WITH_CONTROLPLANE=true and CONTROLPLANE_OPERATORS=flux");
    }
});

guard("overlays", #{ about: "Every overlay that the flags ask for exists" }, || {
    stack::require_core_overlays();
    for opt_in in settings::opt_ins() {
        if !file_exists(`${opt_in.directory}/kustomization.yaml`) {
            problem(`${opt_in.flag}=true needs ${opt_in.directory}/kustomization.yaml, which does not exist`);
        }
    }
    if settings::APPLIES_CONTROLPLANE && !file_exists(overlay_path("kind/controlplane/kustomization.yaml")) {
        problem(`WITH_CONTROLPLANE_CR=true needs ${overlay_path("kind/controlplane/kustomization.yaml")}, `
            + `which does not exist`);
    }
});

// Returns the ControlPlane that the user will apply by hand.
let by_hand = settings::EXTERNAL && setting("WITH_CONTROLPLANE") && !setting("WITH_CONTROLPLANE_CR");
guard("lab-controlplane", #{
    when: by_hand,
    about: "The overlay's ControlPlane has the right name, and its storage is deployed",
}, || {
    if !stack::has_overlay("controlplane") {
        return;
    }
    let planes = overlay(`${stack::ROOT}/controlplane`).only("ControlPlane");
    let names = planes.map(|plane| `${plane.at("metadata.namespace", "")}/${plane.metadata.name}`);
    let wanted = control_plane::id();
    if names != [wanted] {
        return problem(`${stack::ROOT}/controlplane must render exactly one ControlPlane, `
            + `${wanted} (CONTROLPLANE_NAME), but renders [${names.join(", ")}]`);
    }
    if cinder::uses_lab_nfs(planes[0]) && !setting("WITH_NFS") {
        problem(`the ControlPlane ${wanted} has a Cinder backend on the lab's NFS server: set WITH_NFS=true`);
    }
    if cinder::uses_lab_ceph(planes[0]) && !setting("WITH_CEPH") {
        problem(`the ControlPlane ${wanted} has a Cinder backend on the lab's Ceph: set WITH_CEPH=true`);
    }
    planes[0]
});

private fn refuse_kind_flags() {
    let reasons = [
        ["WITH_VPA", "the platform runs its own VPA, "
            + "which spec.sizing.<component>.<workload>.verticalAutoscaling of the ControlPlane uses"],
        ["WITH_METRICS_SERVER", "the platform runs its own metrics-server, "
            + "which spec.sizing.<component>.api.autoscaling of the ControlPlane uses"],
        ["WITH_FRR_K8S", "a metal-stack node runs an FRR of its own, and a second cannot share its network"],
        ["WITH_REGISTRY_CACHE", "the caches are containers beside the kind nodes"],
        ["WITH_OVN_KERNEL_MODULES", "it loads modules on this machine, which is not a node"],
    ];
    for row in reasons {
        if setting(row[0]) {
            problem(`${row[0]}=true is refused on an external cluster: ${row[1]}`);
        }
    }
}
