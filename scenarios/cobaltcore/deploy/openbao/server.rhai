// Steps 6 and 7: reaching, initialising and unsealing OpenBao.
//
// The tasks named openbao-* follow the deploy with `after` and do not need it, so each can be run
// on its own against a deployed lab. They share one connection, through `result`.

import "../../lib/openbao_api" as api;
import "../../lib/stack" as stack;
import "../../lib/deployment/settings" as settings;
import "../releases" as releases;

setting("BAO_TOKEN", "", "The token for OpenBao's tasks, in place of the stored root token", #{ secret: true });

task("openbao-release", #{ needs: ["base"], about: "OpenBao's release is Ready" }, || {
    releases::wait_in_base("openbao");
});

task("openbao-connect", #{
    after: ["openbao-release", "certificates", "hypervisors-allowed"],
    about: "Open a tunnel to OpenBao's first pod",
}, || {
    if !server().exists() {
        if !is_plan() {
            refuse(`there is no StatefulSet ${setting("OPENBAO_NAMESPACE")}/openbao: deploy the lab first, `
                + `or set OPENBAO_NAMESPACE`);
        }
        log("would initialise, unseal, configure and seed a new OpenBao");
    }
    connect(0)
});

// Returns whether the server was new.
task("openbao-init", #{
    needs: ["openbao-connect"],
    about: "Initialise OpenBao, and store its keys in a Secret",
}, || {
    let bao = result("openbao-connect");
    let is_new = !bao.seal_status().initialized;
    // A first pod that lost its volume must join its peers. An init would start a second cluster.
    if is_new && pods().extract(1).list().some(|peer| readiness(peer).state == "ready") {
        return false;
    }
    bao.initialize(stack::openbao_keys());
    is_new
});

task("openbao-unseal", #{
    needs: ["openbao-connect"],
    after: ["openbao-init"],
    about: "Unseal each of OpenBao's pods in turn",
}, || {
    // In turn, because a follower joins through an unsealed leader, and may not even start before.
    for (pod, ordinal) in pods() {
        let bao = if ordinal == 0 { result("openbao-connect") } else { connect(ordinal) };
        bao.unseal(stack::openbao_keys());
    }
    pods().wait_ready(settings::within("POD_TIMEOUT"));
});

task("openbao-login", #{
    needs: ["openbao-connect"],
    after: ["openbao-unseal"],
    about: "Take BAO_TOKEN, or else the stored root token",
}, || {
    let bao = result("openbao-connect");
    if bao.seal_status().sealed {
        if !is_plan() {
            fail("OpenBao is sealed: run `labrig up openbao-unseal`");
        }
        // A plan has unsealed nothing. A wait's result makes the later tasks unknown to it.
        return pods().wait_ready();
    }
    // A token from the environment cannot be one of a server that this run has made.
    if is_set("BAO_TOKEN") && result("openbao-init") != true {
        bao.with_token(setting("BAO_TOKEN"))
    } else {
        bao.as_root(stack::openbao_keys())
    }
});

private fn server() {
    object("StatefulSet", `${setting("OPENBAO_NAMESPACE")}/openbao`)
}

private fn pod(ordinal) {
    object("Pod", `${setting("OPENBAO_NAMESPACE")}/openbao-${ordinal}`)
}

private fn pods() {
    let all = [];
    for ordinal in 0..server().get().spec.replicas {
        all.push(pod(ordinal));
    }
    all
}

private fn connect(ordinal) {
    let namespace = setting("OPENBAO_NAMESPACE");
    // Running, not Ready: a sealed pod never is.
    pod(ordinal).wait_field("status.phase", "Running", settings::within("POD_TIMEOUT"));
    api::reach(namespace, pod(ordinal).get())
}
