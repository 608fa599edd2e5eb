// Which containers have ended between two looks at some pods.

export const CHECK = "no restart or OOM kill of an untargeted pod";

fn containers_of(pods) {
    let found = [];
    for pod in pods {
        for status in pod.at("status.containerStatuses", []) + pod.at("status.initContainerStatuses", []) {
            let name = `${pod.metadata.namespace}/${pod.metadata.name}/${status.name}`;
            found.push(#{ id: `${pod.metadata.uid}/${status.name}`, name: name, pod: pod, status: status });
        }
    }
    found
}

// How often each has ended, by its id.
fn counts(containers) {
    let counts = #{};
    for container in containers {
        counts[container.id] = container.status.restartCount + if is_killed(container) { 1 } else { 0 };
    }
    counts
}

// A text for each that has ended since `before`, which are counts. One that was not there starts from nothing.
fn since(before, containers) {
    let now = counts(containers);
    containers.filter(|container| now[container.id] > before.at(container.id, 0)).map(|container| {
        let last = container.status.at("lastState.terminated.reason", "no reason given");
        `${container.name} ended (${if is_killed(container) { "OOMKilled" } else { last }})`
    })
}

// A container that is never restarted, such as a Job's, shows its OOM kill only in its state.
private fn is_killed(container) {
    container.status.at("state.terminated.reason", "") == "OOMKilled"
}
