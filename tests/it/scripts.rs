//! The script host, with no cluster.

mod blame;
mod check;
mod endings;
mod graphs;
mod seeing;
mod settings;
mod signals;

use serde_json::json;

use crate::support::{Ran, Workspace, eventually, proxy};

fn scenario(text: &str, arguments: &str) -> (Workspace, Ran) {
    let here = Workspace::new();
    let ran = here.write("s.rhai", text).run(&format!("run s.rhai --out run {arguments}"));
    (here, ran)
}

#[apply(case!)]
fn a_task_runs_with_what_it_needs_and_nothing_else() {
    let text = r#"
        guard("first", || print("guard"));
        task("c", ["b"], || print(`c got ${result("a")} and ${result("b") == ()}`));
        task("b", #{ needs: ["a"], when: false }, || print("b"));
        task("a", || { print("a"); 7 });
        task("other", #{ after: ["c"] }, || print("other"));
        task("extra", #{ on_request: true }, || print("extra"));"#;
    let printed =
        |tasks: &str| scenario(text, &format!("{tasks} --format json")).1.exits(0).json()["output"].take();
    assert_eq!(printed("c"), json!(["guard", "a", "c got 7 and true"]));
    assert_eq!(printed("other"), json!(["guard", "other"]));
    assert_eq!(printed(""), json!(["guard", "a", "c got 7 and true", "other"]));
    scenario(text, "c").1.says(&["b: skipped", "critical path: first > a > c"]);
    scenario(text, "othre").1.exits(2).says(&["did you mean \"other\""]).never_says(&["guard"]);
}

/// Each side goes on only once it has seen the other, so taking turns would time out.
#[apply(case!)]
fn independent_tasks_and_parallel_maps_run_at_once() {
    let text = r#"
        fn meet(own, other) {
            write_file(own, "");
            eventually(other, || file_exists(`run/${other}`), #{ timeout: 120, pause: "10ms" });
            own
        }
        task("a", || meet("a", "b"));
        task("b", || meet("b", "a"));
        let pairs = [["c", "d"], ["d", "c"]];
        task("map", || print(parallel_map(pairs, |pair| { pairs.len(); meet(pair[0], pair[1]) })));"#;
    scenario(text, "").1.exits(0).says(&[r#"["c", "d"]"#]);
}

#[apply(case!)]
fn a_failure_cancels_the_others_and_clean_up_runs_latest_first() {
    let text = r#"
        task("slow", || { defer(|| print("undo 1")); write_file("started", ""); sleep("1h"); });
        task("bad", || {
            eventually("slow", || file_exists("run/started"), #{ pause: "10ms" });
            defer(|| throw "undo 2 breaks");
            defer(|| print("undo 3"));
            parallel([|| sleep("1h"), || fail("broken")]);
        });
        task("later", ["bad"], || print("later"));"#;
    let (here, ran) = scenario(text, "--format json");
    let ran = ran.exits(1).says(&["slow: cancelled", "undo 2 breaks", "s.rhai:7:"]);
    assert_eq!(ran.json()["output"], json!(["undo 3", "undo 1"]));
    let verdict = here.json("run/verdict.json");
    assert_eq!((&verdict["version"], &verdict["verdict"]), (&json!(1), &json!("fail")));
    assert_eq!(verdict["checks"][0]["name"], "task bad");
}

#[apply(case!)]
fn a_clean_up_that_hangs_ends_at_its_own_deadline() {
    let body = r#"defer(|| print("still run")); defer(|| { loop {} }, #{ timeout: "50ms" });"#;
    Workspace::new().task(body).exits(2).says(&["not finished after 50ms", "still run"]);
}

#[apply(case!)]
fn catch_cannot_turn_a_run_green() {
    for (body, code) in [
        (r#"try { expect("x", false); } catch {}"#, 1),
        (r#"try { fail("x"); } catch {}"#, 1),
        (r#"try { [1].map(|_x| fail("x")); } catch {}"#, 1),
        (r#"try { parallel([|| inconclusive("x")]); } catch {}"#, 3),
        (r#"try { retry(|| refuse("x")); } catch {}"#, 2),
        (r#"expect("x", false); inconclusive("y");"#, 1),
        ("exit(0);", 2),
        (r#"try { command(["false"]); } catch (error) { print(error.message); }"#, 0),
    ] {
        Workspace::new().task(body).exits(code);
    }
}

#[apply(case!)]
fn a_comparison_with_a_missing_field_is_an_error() {
    for comparison in ["m.b < 1", "m.b != 0", "1 == m.b", "m.get(\"b\") > 0", "\"3\" > 2"] {
        Workspace::new()
            .task(&format!("let m = #{{ a: 1 }}; if {comparison} {{}}"))
            .exits(2)
            .says(&["one.rhai:1:"]);
    }
    Workspace::new()
        .task(r#"let m = #{ a: [1] }; print([m.at("a.0", 5), m.at("b.c", 5), m.has("b")]);"#)
        .says(&["[1, 5, false]"]);
}

#[apply(case!)]
fn an_assignment_that_would_be_lost_is_an_error() {
    for change in ["seen = [2]", "seen.push(2)", "seen[0] = 2"] {
        let text = format!("let seen = [1];\ntask(\"a\", || {{ {change}; }});");
        scenario(&text, "").1.exits(2).says(&["would be lost", "s.rhai:2:"]);
        Workspace::new()
            .task(&format!("let seen = [1]; parallel([|| {{ {change}; }}]);"))
            .exits(2)
            .says(&["would be lost"]);
    }
    let in_a_loop = r#"for n in 0..2 { task(`t${n}`, || { let own = [n]; own.push(5); print(own); }); }"#;
    scenario(in_a_loop, "").1.exits(0).says(&["[0, 5]", "[1, 5]"]);
}

#[apply(case!)]
fn a_result_needs_an_order() {
    scenario(r#"task("a", || 1); task("b", || result("a"));"#, "").1.exits(2).says(&["needs or after"]);
}

#[apply(case!)]
fn an_error_in_a_module_names_that_file_and_its_callers() {
    let here = Workspace::new();
    here.write(
        "my lib/util.rhai",
        "\u{feff}task(\"once\", || 1);\r\nfn call_back(f) { f.call() } // ends with CR alone\rfn broken() {\r\n  [1][4]\r\n}\r\n",
    );
    let imports = "import \"my lib/util\" as util;\nimport \"my lib/../my lib/util\" as again;\nimport \"lib/lab\" as lab;";
    here.write(
        "s.rhai",
        format!("{imports}\ntask(\"a\", || util::broken());\ntask(\"b\", || util::call_back(|| 1 / 0));"),
    );
    here.run("run s.rhai a").exits(2).says(&["my lib/util.rhai:4:", "4 |   [1][4]", "called from s.rhai:4:"]);
    here.run("run s.rhai b").exits(2).says(&["--> s.rhai:5:"]);
}

#[apply(case!)]
fn endless_recursion_and_a_closure_that_captures_itself_are_script_errors() {
    scenario("fn f(n) { f(n + 1) }\ntask(\"a\", || f(0));", "").1.exits(2).says(&["endless recursion"]);
    Workspace::new().task("let f = 0; f = || f; parallel([f]);").exits(2).says(&["captures itself"]);
}

#[apply(case!)]
fn a_run_directory_is_never_reused() {
    let (here, ran) = scenario(r#"task("a", || expect("fine", true));"#, "");
    ran.exits(0);
    let events = here.read("run/events.jsonl");
    here.run("run s.rhai --out run").exits(2).says(&["already holds a run"]);
    assert_eq!(here.read("run/events.jsonl"), events);
    assert_eq!(here.events("run")[0]["version"], 1);
}

#[apply(case!)]
fn a_secret_reaches_no_output_file_or_command_line() {
    let text = r#"
        let token = setting("TOKEN", "", "A token", #{ secret: true });
        task("a", || {
            print(token); log(base64_encode(token)); expect(token, false, token); write_file("note", token);
            print(command(["cat"], #{ stdin: token }).stdout);
            command(["echo", `--token=${token}`]);
        });"#;
    let (here, ran) = scenario(text, "--set TOKEN=hunter2-marked");
    ran.exits(1).says(&["[redacted]", "holds a secret"]).never_says(&["hunter2", "aHVudGVy"]);
    assert!(!here.all_text("run").contains("hunter2"));
    here.run("list s.rhai --set TOKEN=hunter2-marked").exits(0).never_says(&["hunter2"]);
}

#[apply(case!)]
fn text_stays_text_on_the_terminal_and_in_a_command() {
    let body = r#"print("\x1b[2Jgone"); print(command(["echo", "$HOME; exit 3"]).stdout);"#;
    Workspace::new().task(body).exits(0).says(&["$HOME; exit 3", "[2Jgone"]).never_says(&["\x1b"]);
    let pasted = r#"print(command(["sh", "-c", `printf '<%s>' ${shell_word("my lab's $HOME")}`]).stdout);"#;
    Workspace::new().task(pasted).exits(0).says(&["<my lab's $HOME>"]);
}

#[apply(case!)]
fn a_command_that_outlasts_its_timeout_is_killed_with_its_children() {
    let here = Workspace::new();
    let body = r#"command(["sh", "-c", "sleep 1000 & echo $! >child; wait"], #{ timeout: 3 });"#;
    here.task(body).exits(1).says(&["had not finished"]);
    let child = here.read("child");
    eventually("the child to end", || {
        !std::fs::read_to_string(format!("/proc/{}/stat", child.trim()))
            .is_ok_and(|stat| !stat.contains(") Z"))
    });
}

#[apply(case!)]
fn a_plan_lists_what_it_does_not_do() {
    let here = Workspace::new();
    let address = proxy::serve(|exchange| match exchange.line().starts_with("GET") {
        true => exchange.reply(200, "read"),
        false => panic!("a plan wrote"),
    });
    let text = format!(
        r#"task("a", || {{ print(http("http://{address}").body); http("http://{address}", #{{ method: "post" }}); }});
        task("b", || {{ let made = command(["touch", "made"]);
            if made.code == 0 {{ print("beyond"); }} }});
        task("c", ["b"], || print(`${{result("b")}} beyond`));"#
    );
    let listed = [
        "read",
        "> POST",
        "> run [\"touch\"",
        "? b: unknown",
        "s.rhai:3:",
        "? c: unknown",
        "2 tasks not known",
    ];
    here.write("s.rhai", text)
        .run("plan s.rhai")
        .exits(0)
        .says(&listed)
        .never_says(&["\nbeyond", "UnknownInAPlan"]);
    assert!(!here.path("made").exists());
}

#[apply(case!)]
fn a_question_without_a_terminal_is_refused_unless_answered() {
    let text = r#"guard("ask", || { try { confirm("Sure?"); } catch {} }); task("a", || print("changed"));"#;
    scenario(text, "").1.exits(2).says(&["--yes"]).never_says(&["changed"]);
    scenario(text, "--yes").1.exits(0).says(&["changed"]);
}

#[apply(case!)]
fn a_seed_gives_the_same_draws_in_every_release() {
    let body =
        "let r = random(42); print([r.between(1, 1000), r.pick([1, 2, 3, 4]), r.shuffled([1, 2, 3, 4])]);";
    Workspace::new().task(body).exits(0).says(&["[682, 4, [2, 4, 1, 3]]"]);
}

#[apply(case!)]
fn doctor_names_what_a_target_lacks() {
    let here = Workspace::new();
    here.run("doctor").exits(0).says(&["kustomize build"]);
    here.run("doctor --target external").exits(1).says(&["missing", "no-kubeconfig"]);
}
