//! `expires`, for the faults that nothing in the cluster holds.

use nix::sys::signal::Signal;

use super::bare::{Bare, SCALE, conducting, wrong_secret};
use crate::support::eventually;

#[apply(case!)]
fn a_changed_field_expires_while_the_script_goes_on_and_after_a_kill() {
    let lab = Bare::turn("expiring");
    let busy = r#"eventually("the test", || file_exists("done"), #{ pause: millis(100) });"#;
    let running = lab.write("s.rhai", conducting("expires: 1", &format!("{} {busy}", wrong_secret())));
    let running = running.start("run s.rhai");
    running.until("expired after 1s");
    assert!(lab.is_unharmed());
    lab.write("done", "");
    running.finish().exits(3).says(&["reverted during its hold"]);
    lab.assert_nothing_is_left();

    lab.write("s.rhai", conducting("expires: 3", &format!("{SCALE} sleep(3600);")));
    lab.start("run s.rhai").until("injected: ").signal(Signal::SIGKILL).finish();
    eventually("the deputy", || lab.is_unharmed());
    lab.run("recover").exits(0);
    lab.assert_nothing_is_left();

    lab.write("s.rhai", conducting("expires: 3600", SCALE)).run("run s.rhai").exits(0);
    lab.write("s.rhai", conducting("expires: 60", r#"disturb("a load", || print("acted"), || true);"#));
    lab.run("run s.rhai").exits(2).says(&["leave out the option expires"]).never_says(&["injected: "]);
}
