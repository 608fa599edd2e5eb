//! A script's mistake inside a fault is exit 2, and no verdict on the lab.

use super::bare::{Bare, conducting};
use super::consent::catalogue;

#[apply(case!)]
fn a_mistake_in_a_body_a_proof_or_a_selection_is_the_scripts() {
    let lab = Bare::turn("mistaken");
    let none = r#"objects("Pod", #{ labels: "app=none" })"#;
    for (body, said) in [
        (r#"disturb("a load", || (), || ());"#.into(), "returns true or false"),
        (r#"attempt(|| disturb("a load", || (), || #{}.absent));"#.into(), "absent"),
        (format!("attempt(|| inject(kill_pods({none})));"), "there is no Pod"),
        (r#"inject(scale_to([object("deploy", "web"), object("deploy", "wbe")], 0));"#.into(), "wbe"),
    ] {
        lab.write("s.rhai", conducting("", &body)).run("run s.rhai").exits(2).says(&[said]);
    }
    lab.assert_nothing_is_left();

    let blind = conducting("", "").replace("[]", r#"[signal("api", || { throw "no answer"; })]"#);
    lab.write("s.rhai", blind).run("run s.rhai").exits(3).says(&["api could never be read: no answer"]);
}

#[apply(case!)]
fn a_soak_ends_at_a_mistake_and_does_not_fail_the_lab_for_what_that_left() {
    let lab = Bare::turn("mistaken-soak");
    let halfway = r#"disturb("red", || command(["touch", "red"]), || true); sleep(1); #{}.absent;"#;
    for (options, body, said) in [("max_outage: `soon`", "", "soon"), ("", halfway, "absent")] {
        catalogue(&lab, options, body, 2);
        lab.run("soak --replay plan.json").exits(2).says(&[said, "so the soak ends"]).never_says(&["s02-f"]);
    }

    std::fs::remove_file(lab.path("red")).unwrap();
    catalogue(&lab, "", r#"disturb("red", || command(["touch", "red"]), || true); hold(3600);"#, 2);
    lab.write("catalogue.rhai", lab.read("catalogue.rhai").replace(r#"pending("red")"#, "#{}.colour"));
    lab.run("soak --replay plan.json").exits(2).says(&["colour"]).never_says(&["s02-f", "unreadable"]);
}
