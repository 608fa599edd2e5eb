// When CobaltCore's own kinds are ready, and what it means that an agent's pod is not.

// The operator does not look again after these. Only an edit, or deleting the object, mends them.
const FINAL_REASONS = ["ChassisOnAnotherCluster", "CentralNotExternallyReachable", "CentralOnAnotherCluster"];

// Reported beside the others, and no part of `Ready`.
const INFORMATIONAL = ["Ready", "ExtraConfigHealthy"];

// Their `Ready` only says that some sub-condition is not, so that one is named.
fn by_sub_conditions(resource) {
    let status = by_condition(resource, "Ready");
    let unmet = conditions(resource).filter(|each| !each.is_true && each.type !in global::INFORMATIONAL);
    if status.state == "ready" || unmet.is_empty() {
        return status;
    }
    let terminal = unmet.find(|each| each.reason in global::FINAL_REASONS);
    if terminal != () { failed(terminal.text) } else { pending(unmet.map(|each| each.text).join("; ")) }
}

fn agent_trouble(pod) {
    for container in pod.at("status.initContainerStatuses", []) + pod.at("status.containerStatuses", []) {
        let name = container.at("name", "");
        if name == "wait-for-chassis" && container.has("state.running") {
            return "the pod is held by wait-for-chassis until this node's chassis is registered in the "
                + "Southbound database";
        }
        let endings = [container.at("state.terminated.reason", ""), container.at("lastState.terminated.reason", "")];
        if name == "metadata-agent" && !container.at("ready", false) && "OOMKilled" in endings {
            return "the agent has outgrown its memory limit, and a restart will not help: raise it in spec.resources";
        }
    }
}
