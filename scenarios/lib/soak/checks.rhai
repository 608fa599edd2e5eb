// Which of the built-in checks a soak makes: those that were asked for, or else those that can run on the lab.

import "../breaking" as breaking;
import "workloads" as workloads;

setting(
    "SOAK_CHECKS",
    "",
    "Of ready, restarts, memory-growth, operator-leak and stuck-objects, or none; by default all that can run",
);

export const ALL = ["ready", "restarts", "memory-growth", "operator-leak", "stuck-objects"];

// The names in `SOAK_CHECKS`, else the catalogue's own choice. `()` if nobody has chosen.
fn asked(lab) {
    let words = setting("SOAK_CHECKS").to_lower().replaced(",", " ").split().filter(|word| word != "");
    let names = if words.is_empty() { lab.checks } else { words.filter(|word| word != "none") };
    for name in (names ?? []).filter(|name| name !in global::ALL) {
        refuse(`a soak has no check ${name}; it has ${global::ALL.join(", ")}`);
    }
    names
}

// Says at once if the check cannot run. One that was asked for is made all the same, and so cannot pass.
fn is_made(lab, name) {
    let asked = asked(lab);
    if asked != () && name !in asked {
        return false;
    }
    let lack = lack(lab, name);
    if lack != () && asked == () {
        warn(`the check ${name} is left out: ${lack}`);
    } else if lack != () {
        warn(`the check ${name} was asked for and cannot pass: ${lack}`);
    }
    lack == () || asked != ()
}

private fn lack(lab, name) {
    // A sandbox's processes show in this machine's /proc, and not in a pod's.
    let needs_metrics = name == "memory-growth" && lab.load == ()
        && (machine().is_detached || !breaking::is_on_sandbox());
    // Namespaces that were named and are empty are a mistake, which the check reports.
    if name == "ready" && !is_set("SOAK_NAMESPACES") && workloads::every(lab).is_empty() {
        "the lab has no workload"
    } else if name == "stuck-objects" && !objects("Pod", #{ namespace: "*" }).exists() {
        "the cluster has no pod"
    } else if name in ["restarts", "memory-growth"] && workloads::watched(lab, "Pod").is_empty() {
        "the lab has no pod"
    } else if needs_metrics && !serves("pods.metrics.k8s.io") {
        "the cluster serves no metrics API"
    }
}
