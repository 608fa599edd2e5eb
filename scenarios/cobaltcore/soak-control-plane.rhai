// What `labrig soak --catalogue control-plane` runs: faults of the control plane's components, or those of your own
// YAML file, judged by when all is ready again, and on a lab by a guest.
// Needs a Ready ControlPlane and, for network faults, Chaos Mesh.

import "lib/cloud" as clouds;
import "lib/control_plane" as control_plane;
import "lib/lab_soak" as soak;
import "lib/watched_server" as watched;
import "soak/experiments" as experiments;

let environment = setting(
    "CHAOS_RANDOM_ENV",
    "ci",
    "ci is a kind cluster without guests, and lab has hypervisors",
    #{ one_of: ["ci", "lab"] },
);
let is_lab = environment == "lab";
let seed = setting("CHAOS_RANDOM_SEED", 0, "As --seed", #{ min: 0 });
let window = setting(
    "CHAOS_RANDOM_WINDOW",
    minutes(if is_lab { 360 } else { 30 }),
    "The time with faults, unless --duration is given",
);
let tail = setting("CHAOS_RANDOM_TAIL", minutes(10), "The default of SOAK_TAIL");
let warmup = setting("CHAOS_RANDOM_WARMUP", seconds(120), "The default of SOAK_WARMUP");
let plane = #{
    name: setting("CHAOS_RANDOM_CP_NAME", control_plane::name(), "The ControlPlane, for @CP@"),
    namespace: setting("CHAOS_RANDOM_CP_NAMESPACE", "openstack", "Its namespace, for @NS@"),
};
let path = setting(
    "SOAK_CATALOGUE",
    "",
    "A file of faults, as --catalogue names one; by default the bundled",
    #{ path: true },
);
let path = if path == "" { "soak/control-plane.yaml" } else { path };

experiments::declare_faults(chaos_catalogue(path, #{ "@CP@": plane.name, "@NS@": plane.namespace }), environment);

let volume_type = setting("SOAK_VOLUME_TYPE", "nfs", "Of the guest's volume, where the lab has it; else it has none");

// After an NFS kill a guest's disk can stay broken while every status is green.
task("guest", #{ needs: ["preflight"], when: is_lab, about: "Boot a guest to watch" }, || {
    let cloud = clouds::admin();
    let computes = cloud.resources("compute_service", #{ binary: "nova-compute" });
    let hosts = computes.filter(|each| each.state == "up" && each.status == "enabled").map(|each| each.host);
    if hosts.is_empty() {
        refuse("CHAOS_RANDOM_ENV=lab needs a hypervisor, and no nova-compute is up");
    }
    hosts.sort();
    let listed = if cloud.has_service("block-storage") { cloud.request("block-storage", "types") };
    let types = listed?.volume_types ?? [];
    let lab = watched::create_all(cloud, [hosts[0], hosts[-1]], types.find(|each| each.name == volume_type)?.name);
    watched::observers(lab) + [probe_console(cloud, lab.server)]
});

let rules = #{
    needs: ["preflight", "guest"],
    duration: warmup + window + tail,
    warmup: warmup,
    tail: tail,
    seed: if is_set("CHAOS_RANDOM_SEED") { seed },
    rest: if is_lab { [seconds(60), seconds(600)] } else { [seconds(30), seconds(120)] },
    control_plane: plane,
};
soak::declare_soak(rules, || [soak::all_workloads()] + (result("guest") ?? []));
