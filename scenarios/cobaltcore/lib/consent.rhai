// Asking before a change to a cluster that labrig did not make.

setting("LAB_CHAOS_CONTEXT", "", "Refuse to run on any other context");
setting("LAB_CHAOS_GO_AHEAD", "", "The lab's shoot name; like --yes, but only for that lab, and not for a teardown");

guard("context", #{
    when: is_set("LAB_CHAOS_CONTEXT"),
    about: "The context is the one that LAB_CHAOS_CONTEXT names",
}, || {
    let context = cluster().context;
    if context != setting("LAB_CHAOS_CONTEXT") {
        refuse(`the context is ${context}, but LAB_CHAOS_CONTEXT is ${setting("LAB_CHAOS_CONTEXT")}`);
    }
});

// `action` starts a question, as in "Start a dizzy soak". For faults there is `ask_before_faults`.
fn ask(action) {
    if cluster().target == "external" && !has_go_ahead() {
        ask_in_person(action);
    }
}

// For what cannot be undone. The go-ahead is given once and for faults, so only the user or --yes answers this.
fn ask_in_person(action) {
    let here = cluster();
    if here.target == "external" {
        // One that names another lab still refuses.
        has_go_ahead();
        confirm(`${action} on ${here.server} (context ${here.context})?`);
    }
}
