//! `labrig check`.

use crate::support::Workspace;

#[apply(case!)]
fn all_that_is_bundled_passes() {
    let listed = Workspace::new().run("list").exits(0).stdout.lines().count();
    Workspace::new().run("check").exits(0).says(&[&format!("{listed} scenarios and"), "no problems"]);
}

#[apply(case!)]
fn each_kind_of_mistake_is_found_in_code_that_never_runs() {
    for (mistake, message) in [
        ("let x = ;", "Unexpected"),
        ("print(nowhere);", "nowhere"),
        ("overlay(\"a\").aply();", "unknown function aply; did you mean \"apply\""),
        ("print(`${missing()}`);", "unknown function missing"),
        ("loop { break missing(); }", "unknown function missing"),
        ("object(\"Pod\");", "object takes 2, and is given 1"),
        ("object(\"Pod\", \"a\").scale();", "scale takes 1, and is given 0"),
        ("mine(1, 2);", "mine takes 1, and is given 2"),
        ("lab::agent_on();", "agent_on takes 1"),
        ("lab::nothing();", "unknown function nothing"),
        ("result(\"b\");", "unknown task \"b\""),
        ("setting(\"NONE\");", "unknown setting NONE"),
    ] {
        let here = Workspace::new();
        here.write(
            "s.rhai",
            format!(
                "import \"lib/lab\" as lab; fn mine(x) {{}}\ntask(\"a\", || if false {{\n{mistake}\n}});"
            ),
        );
        here.run("check s.rhai").exits(2).says(&[message, "s.rhai:3:"]);
        here.run("run s.rhai").exits(2).never_says(&["started"]);
    }
}

#[apply(case!)]
fn flaws_of_the_declarations_are_found() {
    for (text, message) in [
        ("task(\"a\", [\"nope\"], || {});", "unknown task \"nope\""),
        ("task(\"a\", [\"b\"]); task(\"b\", [\"a\"]);", "cycle: a -> b -> a"),
        ("task(\"a\", || {}); task(\"a\", || {});", "declared twice"),
        ("task(\"a\", #{ need: [] }, || {});", "no option need"),
        ("object(\"Pod\", \"a\").get();", "belongs inside a task"),
        ("import \"absent\" as a;", "there is no module"),
        ("import \"s\" as s;", "cycle"),
    ] {
        Workspace::new()
            .write("s.rhai", format!("// A scenario.\n{text}"))
            .run("check s.rhai")
            .exits(2)
            .says(&[message, "s.rhai:2:"]);
    }
}

#[apply(case!)]
fn a_closure_in_a_map_and_a_method_of_the_scripts_own_are_no_mistakes() {
    let text = "fn twice() { this * 2 }\ntask(\"a\", || { let m = #{ add: |x| x + 1 }; let n = m.add(1); print(n.twice()); });";
    Workspace::new().write("s.rhai", text).run("run s.rhai --format json").exits(0).says(&["\"4\""]);
}

#[apply(case!)]
fn a_directory_is_checked_with_its_modules_in_their_place() {
    let here = Workspace::new();
    here.write("all/main.rhai", "task(\"a\", || {}); import \"parts/b\";")
        .write("all/parts/b.rhai", "task(\"b\", [\"a\"]);");
    here.run("check all").exits(0).says(&["1 scenario and 0 manifest files checked"]);
    here.write("all/parts/unused.rhai", "missing();").run("check all").exits(2).says(&["unused.rhai:1:"]);
}

/// Every file is imported by another, so none is the scenario.
#[apply(case!)]
fn a_directory_whose_files_import_each_other_is_not_passed_over() {
    let here = Workspace::new();
    here.write("all/a.rhai", "import \"b\";")
        .write("all/b.rhai", "import \"a\";")
        .run("check all")
        .exits(2)
        .says(&["cycle"]);
}

#[apply(case!)]
fn a_name_that_two_files_use_for_different_functions_is_refused() {
    let here = Workspace::new();
    here.write("part.rhai", "fn find(x) { x }\nfn look() { find(1) }");
    here.write(
        "s.rhai",
        "import \"part\" as part;\ntask(\"a\", || { [1].find(|x| x == 1); part::look(); });",
    );
    here.run("check s.rhai").exits(2).says(&["find means something else at s.rhai:2:", "part.rhai:2:"]);

    let (function, user) = ("fn size() { 1 }", "fn sizes(size) { [1].map(|each| each * size) }");
    here.write("s.rhai", format!("{user} {function} task(\"a\", || 1);")).run("check s.rhai").exits(0);
    here.write("s.rhai", format!("{function} {user} task(\"a\", || 1);"));
    here.run("check s.rhai").exits(2).says(&["size is a variable and a function"]);
}

#[apply(case!)]
fn a_metadata_agent_that_its_webhook_would_refuse_is_refused() {
    let here = Workspace::new();
    let agent = "apiVersion: neutron.openstack.c5c3.io/v1alpha1\nkind: NeutronMetadataAgent\nmetadata: {name: a}\n\
                 spec: {openStackRelease: '2026.1', image: {repository: r, tag: t}, chassisRef: {name: c}}";
    here.write("lab/kustomization.yaml", "resources: [agent.yaml]")
        .write("lab/agent.yaml", agent)
        .run("check lab")
        .exits(0);
    here.write("lab/agent.yaml", format!("# old\n{}", agent.replace("2026", "2025")));
    here.run("check lab").exits(2).says(&["agent.yaml:2:", "spec.openStackRelease: must be 2026.1 or later"]);
}
