//! Scripts and settings as people save them, and input past the stated limits.

use nix::sys::signal::Signal;

use crate::support::command::run;
use crate::support::{LABRIG, Running, Workspace};

#[apply(case!)]
fn a_script_and_its_settings_mean_the_same_however_they_were_saved() {
    let clean = "// About it.\nimport \"my parts/a\" as a;\nlet size = setting(\"SIZE\", 1, \"\");\n\
                 task(\"t\", || print(to_json([size, a::text(), `x\ny`])));\n";
    let utf_16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (saved, size) in [
        (clean.into(), "7"),
        (format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(), "7\r"),
        (clean.replace('\n', "\r").into_bytes(), " 7 "),
        (format!("#!/usr/bin/env labrig run\n{}", clean.trim_end()).into_bytes(), "+7"),
        (utf_16, "07"),
    ] {
        let here = Workspace::new();
        here.write("my lab/s.rhai", saved)
            .write("my lab/my parts/a.rhai", "\u{feff}fn text() {\r\n\"é\"\r\n}");
        let ran = run(here.command(crate::support::LABRIG, &["run", "my lab/s.rhai"]).env("SIZE", size));
        ran.exits(0).says(&[r#"[7,"é","x\ny"]"#]);
    }
}

#[apply(case!)]
fn input_past_a_limit_is_refused_with_the_limit() {
    let here = Workspace::new();
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for (file, text, words) in [
        ("deep.yaml", format!("a: {}", nested(1_000_000)), "limit"),
        ("deep.json", format!("{{\"a\": {}}}", nested(1_000_000)), "limit"),
        ("deep.rhai", format!("let a = {};", nested(1_000_000)), "maximum complexity"),
        ("long.rhai", "\n".repeat(70_000), "limited to 65000 lines"),
        ("endless.rhai", "fn f() { f() } f();".into(), "endless recursion"),
        ("data.rhai", "let a = []; for _i in 0..300 { a = [a]; } to_json(a);".into(), "limit of 200 levels"),
    ] {
        here.write(file, text).run(&format!("check {file}")).exits(2).says(&[file, words]);
    }
    here.run("explain -f /dev/zero").exits(2).says(&["limit of 64 MiB"]);
    here.run("check /dev/zero").exits(2).says(&["limit of 64 MiB"]);
}

/// If each level doubled the work, this would not end.
#[apply(case!)]
fn modules_that_share_their_imports_load_once() {
    let here = Workspace::new();
    for (level, side) in (0..50).flat_map(|level| [(level, "a"), (level, "b")]) {
        let next = level + 1;
        let text = format!(
            r#"import "a{next}" as a; import "b{next}" as b; fn {side}{level}() {{ a::a{next}() + 1 }}"#
        );
        here.write(&format!("{side}{level}.rhai"), text);
    }
    here.write("a50.rhai", "fn a50() { 0 }").write("b50.rhai", "");
    here.write("outer.rhai", r#"import "a49" as inner;"#);
    let main = r#"import "a0" as top; import "outer" as outer; task("t", || print([top::a0(), outer::inner::a49()]));"#;
    here.write("main.rhai", main).run("run main.rhai").exits(0).says(&["[50, 1]"]);
}

#[apply(case!)]
fn a_script_that_runs_away_before_any_task_stops_at_ctrl_c() {
    let here = Workspace::new();
    here.write("s.rhai", r#"print("busy"); loop {}"#);
    // A job in a shell's background starts with SIGINT ignored.
    for (start, signal) in
        [(":", Signal::SIGINT), ("trap '' INT", Signal::SIGINT), ("trap '' TERM", Signal::SIGTERM)]
    {
        let script = format!(r#"{start}; exec "$0" run s.rhai"#);
        let running = Running::start(here.command("sh", &["-c", &script, LABRIG]));
        assert_eq!(running.until("busy").signal(signal).finish().code, None, "{start}");
    }
}
