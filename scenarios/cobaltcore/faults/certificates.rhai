// Faults against the agent's TLS. The kubelet takes up to 90 s to show a running pod a changed Secret.

import "../lib/lab" as lab;
import "trial" as trial;

trial::entry("foreign-certificate", #{
    scope: "node",
    promise: "A certificate that the Southbound database rejects holds the gate",
    bound: "The pod stays in Init, and its guests recover within 150 s of the right one",
    requires: ["ovn-tls"],
}, |it| {
    let secret = lab::mounted_secret("/etc/ovn/tls");
    let data = secret.get().data;
    let foreign = random_certificate([]);
    for key in ["tls.crt", "tls.key"] {
        data[key] = base64_encode(foreign[key]);
    }
    trial::judge(it, #{ disrupts: true, max_recovery: seconds(150) }, || {
        let changed = inject(patch_field(secret, "/data", data));
        let agent = lab::agent_on(it.node);
        let killed = inject(kill_pods(agent));
        agent.wait_until("its gate has begun", |pod| !pod.at("status.initContainerStatuses.0.state", #{ waiting: 0 })
            .has("waiting"));
        hold(max(it.hold, seconds(10)));
        let gate = agent.logs(#{ container: "wait-for-chassis" }).trimmed();
        expect(`${it.name}: the gate holds the agent`, agent.get().status.phase == "Pending", gate);
        for resource in lab::agent_resource().list() {
            let status = resource.by_condition("DaemonSetReady");
            expect(`${it.name}: DaemonSetReady is False`, status.state != "ready", status.reason);
        }
        changed.lift();
        killed.wait_replaced();
    });
});

// The wrong bundle proves that the pods read it, and its undo is the new one.
trial::entry("new-ca-bundle", #{
    scope: "lab",
    promise: "A new CA bundle for Nova needs no rollout",
    bound: "The same pods serve within 2 minutes of the right bundle",
    requires: ["nova-https"],
}, |it| {
    let secret = lab::mounted_secret("/etc/nova-metadata-ca");
    let uids = || lab::agent_on(()).list().map(|pod| pod.metadata.uid);
    let before = ();
    let foreign = random_certificate([])["ca.crt"];
    let data = secret.get().data;
    for key in data.keys() {
        data[key] = base64_encode(foreign);
    }
    trial::judge(it, #{ max_recovery: minutes(2) }, || {
        before = uids.call();
        inject(patch_field(secret, "/data", data));
        trial::expect_within(it, "each running agent takes the bundle", minutes(2), || {
            latest_requests().all(|request| "503" in request.detail)
        });
    });
    if before != () {
        expect(`${it.name}: the same pods serve`, uids.call() == before);
    }
});
