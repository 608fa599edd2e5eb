// The container engine that kind uses, and commands in its nodes.

// By kind's own rule. A `docker` that is Podman's wrapper does not count as Docker.
fn name() {
    if is_set("KIND_EXPERIMENTAL_PROVIDER") {
        return setting("KIND_EXPERIMENTAL_PROVIDER");
    }
    let has_docker = has_program("docker") && (is_plan()
        || command(["docker", "-v"], #{ check: false, quiet: true }).stdout.starts_with("Docker version"));
    if !has_docker && has_program("podman") { "podman" } else { "docker" }
}

fn check_tools() {
    let engine = name();
    for program in ["kind", engine] {
        if !has_program(program) {
            refuse(`${program} is not on the PATH: install it, or set EXTERNAL_CLUSTER=true`);
        }
    }
    if !is_plan() {
        let answer = command([engine, "info"], #{ check: false, quiet: true, timeout: "30s" });
        if answer.code != 0 {
            refuse(`${engine} does not answer: ${answer.stderr.trimmed()}`);
        }
    }
}

// What a command in a node prints, or `()` if it fails.
fn ask_node(engine, node, arguments) {
    let answer = command([engine, "exec", node] + arguments, #{ check: false, quiet: true });
    if answer.code == 0 { answer.stdout }
}

fn write_to_node(engine, node, directory, file, text) {
    command([engine, "exec", node, "mkdir", "-p", directory]);
    command([engine, "exec", "-i", node, "tee", `${directory}/${file}`], #{ stdin: text, quiet: true });
}

// Runs a step on this machine whose failure is worth only a warning. A plan runs no command, so it
// cannot tell whether the step has anything to do.
fn softly(what, step) {
    if is_plan() {
        return log(`would ${what}, where needed`);
    }
    tolerate(step, |error| warn(`could not ${what}: ${error.message}`));
}
