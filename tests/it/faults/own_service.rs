//! A user's own HTTP service, on a cluster without nodes or metrics: its faults, its soak, and `labrig judge`.

use serde_json::json;

use super::bare::Bare;
use crate::soak::shop::{plan, step};
use crate::support::verdict::{assert_check, names_with};
use crate::support::{Cluster, Running, Workspace};

/// Sets the stand-in's `mode`, and lets it stand for so many milliseconds.
const PLAY: &str = r#"fn play(mode, time) {
    command(["sh", "-c", `echo ${mode} >mode.new; mv mode.new mode`]);
    sleep(millis(time));
    if mode in ["down", "wrong"] { play("up", 0) }
}"#;

fn serve(here: &Workspace) -> (Running, String) {
    let (server, port) = here.python_server("shop_server.py", &[]);
    (server, format!(r#"http_probe("http://127.0.0.1:{}/", #{{ every: "50ms", name: "shop", "#, port.trim()))
}

#[apply(case!)]
fn an_http_probe_measures_the_outage_and_judge_holds_it_to_other_bounds() {
    let lab = Bare::turn("probed");
    let (_server, probe) = serve(&lab);
    let observe = |asking: &str, options: &str, act: &str, out: &str| {
        let body = format!(r#"disturb("it", || {act}, || true)"#);
        let fault =
            format!(r#"observe("f", [{probe}{asking} }})], #{{ settle: "300ms", {options} }}, || {body})"#);
        lab.write("s.rhai", format!("{PLAY}\ntask(\"a\", || {fault});"));
        lab.run(&format!("run s.rhai --format json --out {out}"))
    };
    let passed =
        observe("", r#"symptom: "503", max_outage: 30"#, r#"play("down", 1500)"#, "down").exits(0).json();
    let (fault, stored) = (&passed["faults"][0], lab.all_text("down"));
    assert!(fault["outage_ms"].as_u64() > Some(500) && fault["observers"][0]["latency_ms"]["p99"].is_u64());
    lab.run("judge down").exits(0).says(&["PASS fault f: outage"]);
    lab.run("judge down --max-outage 100ms").exits(1).says(&["shop was out for", "may be for 100ms"]);
    lab.run("judge down --max-recovery 100ms").exits(1).says(&["to recover"]);
    lab.run("judge down --max-outage soon").exits(2).says(&["not a duration"]);
    assert_eq!(lab.all_text("down"), stored);

    // The verdict follows from the samples, and not from what the run made of them.
    lab.write("edited/events.jsonl", lab.read("down/events.jsonl").replace(r#""ok":false"#, r#""ok":true"#));
    lab.run("judge edited").exits(3).says(&["no request failed with 503"]);

    let wrong = r#"play("wrong", 1000)"#;
    observe(r#"contains: "open""#, "max_outage: 0", wrong, "wrong").exits(1);
    lab.run("judge wrong --max-outage 30s").exits(0);
    observe("", "disrupts: true", wrong, "unseen").exits(3);

    let slow = observe("timeout: 60", r#"max_outage: "1s""#, r#"play("3", 500)"#, "slow").exits(1).json();
    assert!(slow["faults"][0]["observers"][0]["slow"].as_u64() > Some(0), "{slow}");
    observe("timeout: 60", r#"max_outage: 0, max_latency: 50"#, r#"play("3", 500)"#, "patient").exits(0);
    lab.assert_nothing_is_left();
}

#[apply(case!)]
fn a_refused_connection_is_an_outage_and_a_bad_probe_is_refused() {
    let lab = Bare::turn("refused");
    let (server, probe) = serve(&lab);
    let body =
        r#"disturb("it", || print("end it"), || true); eventually("the end", || file_exists("ended"));"#;
    let options = r#"settle: "300ms", recovery_timeout: 1"#;
    let running =
        lab.start_task(&format!(r#"observe("f", [{probe} }})], #{{ {options} }}, || {{ {body} }})"#));
    running.until("end it");
    server.signal(nix::sys::signal::Signal::SIGKILL).finish();
    lab.write("ended", "");
    running.finish().exits(1).says(&["shop had not recovered"]);

    for (probe, said) in [
        (r#"http_probe("ftp://127.0.0.1/")"#, "begins with http://"),
        (r#"http_probe("http://127.0.0.1/", #{ port: 1 })"#, "a URL has its own"),
        (r#"http_probe("http://127.0.0.1/", #{ every: 5 })"#, "under 5s"),
        (r#"http_probe("http://127.0.0.1/", #{ headers: #{ "a\nb": "c" } })"#, "the header"),
        (r#"conduct("f", [], #{ max_outage: 1 }, || ())"#, "conduct judges nothing"),
    ] {
        lab.task(probe).exits(2).says(&[said]);
    }
}

#[apply(case!)]
fn its_soak_passes_without_metrics_and_a_planted_outage_turns_it_red() {
    let cluster = Cluster::own();
    let here = cluster.namespace("shop");
    let (_server, probe) = serve(&here);
    here.write(
        "catalogue.rhai",
        format!(
            r#"import "lib/soak" as soak;
            {PLAY}
            let usual = #{{ recovery: "60s", expected: #{{ disrupts: true, max_outage: "3s" }} }};
            soak::fault("blip", usual, |plan| disturb("a blip", || play("down", 500), || true));
            soak::fault("long", usual, |plan| disturb("a long one", || play("down", 4500), || true));
            soak::fault("thief", #{{ recovery: "60s" }}, |plan| disturb("a theft", || command(["touch", "lost"]), || true));
            soak::declare(#{{}}, || [{probe} }}), invariant("no order is lost", || !file_exists("lost"))]);"#
        ),
    );
    let start = |names: &[&str], tail: u64, arguments: &str| {
        let steps: Vec<_> = names.iter().map(|name| step(&[(name, 0, 60)])).collect();
        let plan = plan(&steps, json!({"SOAK_SETTLE": "300ms"}));
        here.write("plan.json", plan.replace(r#""tail":1"#, &format!(r#""tail":{tail}"#)));
        here.start(&format!("soak --replay plan.json --format json {arguments}"))
    };
    let green = start(&["blip", "blip"], 1, "").finish().exits(0).says(&["memory-growth is left out"]).json();
    assert_check(&green, "no order is lost", "pass", "2 times since");
    let asked = start(&["blip"], 1, "--set SOAK_CHECKS=Memory-Growth").finish().exits(3);
    assert_eq!(names_with(&asked.says(&["cannot pass"]).json(), "inconclusive"), ["memory-growth"]);
    start(&["blip"], 1, "--set SOAK_CHECKS=memory").finish().exits(2).says(&["no check memory"]);

    let red = start(&["long", "thief"], 1, "--out red").finish().exits(1).json();
    assert_check(&red, "every fault recovers within its budget", "fail", "s01-long: shop was out for");
    assert_check(&red, "no order is lost", "fail", "after s02-thief");
    start(&["blip"], 1, "").finish().exits(3).says(&["no healthy baseline: no order is lost"]);
    std::fs::remove_file(here.path("lost")).unwrap();

    let relapsing = start(&["blip"], 6, "--out relapse");
    relapsing.until("s01-blip: done");
    here.write("mode", "down");
    crate::support::eventually("a long relapse", || {
        let failed = here.events("relapse").into_iter().filter(|event| event["ok"] == false);
        let times: Vec<_> = failed.map(|event| event["started_ms"].as_u64().unwrap()).collect();
        times.windows(2).map(|pair| pair[1] - pair[0]).filter(|pause| *pause < 300).sum::<u64>() > 3500
    });
    here.write("mode", "");
    let relapsed = relapsing.finish().exits(1).says(&["is judged again"]).json();
    assert_eq!(relapsed["faults"].as_array().unwrap().len(), 1);
    assert_check(&relapsed, "every fault recovers within its budget", "fail", "s01-blip: shop was out for");
    here.run("judge relapse --max-outage 1m").exits(0);

    here.run("fault list --catalogue catalogue.rhai").exits(0).says(&["blip\nlong\nthief"]);
    let alone = "fault run --catalogue catalogue.rhai --set SOAK_SETTLE=300ms";
    here.run(&format!("{alone} blip --repeat 2")).exits(0).says(&["blip in 2 runs: outage ", "median"]);
    here.run(&format!("{alone} blib")).exits(2).says(&["did you mean \"blip\""]);
}

#[apply(full_case!)]
fn a_way_through_the_api_server_that_breaks_is_a_gap_and_no_outage() {
    let Some(toy) = super::toy::Toy::deploy_on_own_nodes("gaps") else { return };
    let scenario = r#"task("t", || {
        let probes = [http_probe(object("Service", "web")), exec_probe(object("deploy", "web"), ["true"])];
        observe("gap", probes, #{ max_outage: 0 }, || disturb("wait", || sleep(20), || true));
    });"#;
    let running = toy.write("s.rhai", scenario).start("run s.rhai --out run --format json");
    running.until("injected: ");
    toy.cluster().kill_api_server();
    let ran = running.finish();
    let observers = ran.json()["faults"][0]["observers"].take();
    assert!(
        matches!(ran.code, Some(0 | 3)) && observers[0]["failed"] == 0 && observers[1]["failed"] == 0,
        "{ran}"
    );
    assert!(
        toy.read("run/events.jsonl").contains("could not ask") || ran.stdout.contains("was blind"),
        "{ran}"
    );
}
