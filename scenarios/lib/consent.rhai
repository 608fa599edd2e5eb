// Asking before a change to a cluster that labrig did not make.

setting("LAB_CHAOS_CONTEXT", "", "Refuse to run on any other context");
setting("LAB_CHAOS_GO_AHEAD", "", "The lab's shoot name; like --yes, but only for that lab");

guard("context", #{ when: is_set("LAB_CHAOS_CONTEXT"), about: "The context is the one that LAB_CHAOS_CONTEXT names" }, || {
    let context = cluster().context;
    if context != setting("LAB_CHAOS_CONTEXT") {
        refuse(`the context is ${context}, but LAB_CHAOS_CONTEXT is ${setting("LAB_CHAOS_CONTEXT")}`);
    }
});

// `action` starts a question, as in "Tear down the lab".
fn ask(action) {
    let here = cluster();
    if here.target != "external" {
        return;
    }
    if !is_set("LAB_CHAOS_GO_AHEAD") {
        return confirm(`${action} on ${here.server} (context ${here.context})?`);
    }
    let shoot = object("ConfigMap", "kube-system/shoot-info").list().at("0.data.shootName", "");
    if shoot != setting("LAB_CHAOS_GO_AHEAD") {
        refuse(`LAB_CHAOS_GO_AHEAD is ${setting("LAB_CHAOS_GO_AHEAD")}, but this lab's shoot name is "${shoot}"`);
    }
}
