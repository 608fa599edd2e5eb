// More guests on a sandbox node.

import "../lib/lab" as lab;

// A copy of the node's guest pod that idles, and on its way out removes the guests that were added.
fn workbench(it) {
    let spec = lab::guest_pods(it.node).get().spec;
    let idle = "trap 'sh /scripts/guest.sh purge; exit' TERM; sleep infinity & wait";
    spec.containers[0].command = ["sh", "-c", idle];
    spec.containers[0].remove("startupProbe");
    spec.terminationGracePeriodSeconds = 110;
    let pod = temporary(#{
        apiVersion: "v1",
        kind: "Pod",
        metadata: #{ namespace: "openstack", name: `guests-of-${it.name}` },
        spec: spec,
    });
    pod.wait_ready();
    pod
}

fn plug(pod, name) {
    attempt(|| {
        pod.exec(["sh", "/scripts/guest.sh", "create-network", name]);
        pod.exec(["sh", "/scripts/guest.sh", "plug", name, name, "10"]);
    }, |error| {
        let refusal = error.message.captures(#"(Quota exceeded[^"\n]*)"#);
        if refusal != () {
            inconclusive(`the guest ${name} is refused: ${refusal[0]}`);
        }
        throw error;
    });
    name
}

fn ask(pod, name) {
    let asked = pod.exec(["sh", "/scripts/guest.sh", "ask", name], #{ check: false });
    if asked.code > 1 {
        throw `the guest ${name} could not ask: ${asked.stderr}`;
    }
    asked.code == 0
}
