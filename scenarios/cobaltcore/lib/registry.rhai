// How registries are asked about pins, and what to say of an answer.

setting("REGISTRY_MIRROR", "", "A server to ask about charts and images, in place of every registry", #{
    pattern: #"https?://[^\s?#]+"#,
});
setting("REGISTRY_TIMEOUT", seconds(10), "How long the registries have to answer about a chart or an image");
setting("UNCHECKED_PINS", "", "The releases and workloads whose pins are not looked up, with spaces between; or all");

export const OTHER_TREE = "--overlays to a tree with another pin";

// For `resolve_pins` and `resolve_image`.
fn options() {
    #{ mirror: setting("REGISTRY_MIRROR"), timeout: setting("REGISTRY_TIMEOUT") }
}

fn is_unchecked(name) {
    "all" in unchecked() || name in unchecked()
}

fn look_up(rendered) {
    if "all" in unchecked() { [] } else { resolve_pins(rendered, options() + #{ skip: unchecked() }) }
}

fn subject(answer) {
    `${answer.kind} ${answer.name}: ${answer.pin}`
}

// For a run that is about to apply these pins: the cluster may reach what this machine cannot.
fn warn_of_unknown(answers) {
    for group in by_problem(answers.filter(|answer| answer.state == "unknown")) {
        warn(`the pins of ${group.names} are not checked: ${group.problem}. See REGISTRY_MIRROR and UNCHECKED_PINS`);
    }
}

// Each `problem` once, with the `names` of the objects that have it.
fn by_problem(answers) {
    let problems = distinct(answers.map(|answer| answer.problem));
    problems.map(|problem| {
        let affected = answers.filter(|answer| answer.problem == problem);
        #{ problem: problem, names: distinct(affected.map(|answer| answer.name)).join(", ") }
    })
}

// `ways` are the settings that get round it, besides leaving it unchecked.
fn problem(answer, cause, ways) {
    let last = `UNCHECKED_PINS=${answer.name} to try it anyway`;
    `${subject(answer)}: ${cause}` + "\n    set " + (ways + [last]).join(", or ")
}

fn refuse_any(problems) {
    if !problems.is_empty() {
        refuse("the deploy would fail on its pins:\n  " + problems.join("\n  "));
    }
}

private fn unchecked() {
    setting("UNCHECKED_PINS").replaced(",", " ").split()
}

private fn distinct(texts) {
    texts.sort();
    texts.dedup();
    texts
}
