//! What `plan`, `render`, `list` and `check` show.

use super::{offline, project};

#[apply(case!)]
fn a_plan_is_a_line_for_each_object_and_a_total() {
    let here = project("outlined", r#"task("a", || manifests("all.yaml").apply());"#);
    let map = |name, value| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{k: {value}}}}}\n"
        )
    };
    here.write("all.yaml", map("same", "a") + &map("edited", "old") + &map("gone", "a")).run("up").exits(0);
    here.run("plan --exit-code").exits(0);
    here.write("all.yaml", map("same", "a") + &map("edited", "fresh") + &map("new", "a"));
    let plan = here.run("plan").exits(0).stdout;
    let mut lines: Vec<_> = plan.lines().filter(|line| !line.is_empty()).collect();
    lines.sort();
    assert_eq!(
        lines,
        [
            "+ create ConfigMap outlined/new",
            "- delete ConfigMap outlined/gone",
            "Plan for deploy: 1 created, 1 configured, 1 deleted, 1 unchanged",
            "~ configure ConfigMap outlined/edited",
        ]
    );
    here.run("plan --diff --exit-code").exits(1).says(&["-  k: old", "+  k: fresh"]);
    assert!(here.exists("cm/gone") && !here.exists("cm/new"));
}

#[apply(case!)]
fn a_plan_runs_a_command_only_if_it_is_read_only() {
    let deploy = r#"let options = #{ read_only: setting("SAFE", false, "") };
        task("a", || parse_manifests(command(["sh", "-c", "touch ran; cat all.yaml"], options).stdout).apply());"#;
    let here = project("generated", deploy);
    here.write("all.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: made}}");
    here.run("plan --exit-code")
        .exits(3)
        .says(&["? a: unknown from here on", "(at deploy.rhai:2:"])
        .never_says(&["^"]);
    assert!(!here.path("ran").exists());
    here.run("plan SAFE=true --exit-code").exits(1).says(&["+ create ConfigMap generated/made"]);
}

#[apply(case!)]
fn render_prints_only_manifests_masks_secrets_and_needs_no_cluster() {
    let deploy = r#"let token = setting("TOKEN", "", "", #{ secret: true });
        task("a", || {
            print("a remark");
            apply(#{ apiVersion: "v1", kind: "Secret", metadata: #{ name: "s" }, stringData: #{ pin: "123" } }).wait_ready();
        });
        guard("fit", || problem("this cluster is unfit"));
        task("b", || apply(#{ apiVersion: "v1", kind: "ConfigMap", metadata: #{ name: "c" }, data: #{ url: `x/${token}` } }));"#;
    let here = offline("", deploy);
    let rendered = here.run("render TOKEN=very-secret").exits(0).never_says(&["very-secret", "123"]).stdout;
    let read = here.write("all.yaml", rendered).run("explain -f all.yaml --format json").exits(0).json();
    assert_eq!([&read["objects"][0]["name"], &read["objects"][1]["name"]], ["s", "c"]);
    here.run("render deploy b").exits(0).says(&["ConfigMap"]).never_says(&["Secret"]);
}

#[apply(case!)]
fn kustomize_takes_its_helm_and_load_options() {
    let here = offline(
        "",
        r#"task("a", || manifests("../app", parse_json(setting("WITH"))).apply()); setting("WITH", "{}", "");"#,
    );
    here.write(
        "app/kustomization.yaml",
        "resources: [../outside.yaml]\nhelmCharts: [{name: c, releaseName: r}]",
    );
    here.write("outside.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: outside}}");
    here.write("app/charts/c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
        .write("app/charts/c/values.yaml", "{}");
    here.write(
        "app/charts/c/templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: inflated}",
    );
    here.run("render").exits(2);
    let options = r#"{"enable_helm":true,"load_restrictor":"LoadRestrictionsNone"}"#;
    here.run(&format!("render WITH={options}")).exits(0).says(&["name: outside", "name: inflated"]);
}

#[apply(case!)]
fn list_groups_the_tasks_and_names_what_turns_one_on() {
    let deploy = r#"import "parts/extra"; guard("g", || ()); heading("The rest"); task("first", || ());
        task("say \"<hi>\"", #{ needs: ["first"], after: ["metrics"] }, || ());"#;
    let here = offline("", deploy);
    here.write(
        "scenarios/parts/extra.rhai",
        r#"task("metrics", #{ when: setting("WITH_METRICS", false, "") }, || ());
        task("fast", #{ when: setting("MODE", "slow", "", #{ one_of: ["slow", "fast"] }) == "fast" }, || ());"#,
    );
    here.run("list deploy").exits(0).says(&[
        "Guards\n  g\n",
        "Tasks of scenarios/parts/extra.rhai\n  metrics  (off, on with WITH_METRICS=true)",
        "The rest\n  first\n",
        "(off, on with MODE=fast)",
        "(one of slow, fast)",
    ]);
    here.run("up metrics").exits(2).says(&["WITH_METRICS=true turns it on"]);
    let graph = here.run("list deploy --mermaid").exits(0);
    graph.says(&[
        "flowchart TD",
        "t0[\"metrics\"]:::off",
        "t4[\"say #34;#60;hi#62;#34;\"]",
        "t3 --> t4",
        "t0 -.-> t4",
    ]);
}

#[apply(case!)]
fn check_reports_every_error_at_once() {
    let deploy = r#"task("a", #{ neds: [] }, || manifests("nope").apply(#{ timout: 1 }));
        task("b", || { helm("r", "./no-chart"); helm("r", "repo/chart"); shout(); });
        task("c", || if file_exists("maybe") { read_file("maybe") });"#;
    let here = offline("", deploy);
    here.write("scenarios/graph.rhai", r#"task("a", ["x"]); task("b", ["y"]);"#);
    here.write("scenarios/syntax.rhai", r#"import "parts/one"; import "parts/two"; import "three";"#);
    here.write("scenarios/parts/one.rhai", "let = 1;").write("scenarios/parts/two.rhai", "fn (");
    let ran = here.run("check").exits(2).never_says(&["maybe\n", "repo/chart\n"]).says(&[
        "task has no option neds; did you mean \"needs\"",
        "apply has no option timout; did you mean \"timeout\"",
        "scenarios/nope",
        "no-chart\n",
        "unknown function shout",
        "unknown task \"x\"",
        "unknown task \"y\"",
        "one.rhai:1",
        "two.rhai:1",
        "no module \"three\"",
    ]);
    assert_eq!(ran.stderr.matches("error: ").count(), 10, "{ran}");
}
