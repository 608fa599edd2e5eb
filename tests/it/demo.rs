//! `labrig run demo`, as a user runs it.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::support::command::{TOOLS, run, succeed};
use crate::support::machine::quiet_machine;
use crate::support::{LABRIG, Workspace, has_root};

#[apply(case!)]
fn the_demo_measures_the_outage_in_one_guest_and_none_in_the_other() {
    if !has_root("the demo") {
        return;
    }
    let _quiet = quiet_machine();
    let here = Workspace::new();
    let ran = here.run("run demo --out run").exits(0).says(&["PASS fault agent-kill on n1"]);
    let fault = here.json("run/verdict.json")["faults"][0].take();
    assert_eq!((fault["name"].as_str(), fault["verdict"].as_str()), (Some("agent-kill"), Some("pass")));
    let [hit, spared] = [0, 1].map(|index| &fault["observers"][index]);
    assert!(
        hit["node"] == "n1" && hit["failed"].as_u64() > Some(0) && hit["outage_ms"] == fault["outage_ms"],
        "{fault}"
    );
    assert!(
        spared["node"] == "n2" && spared["failed"] == 0 && spared["requests"].as_u64() > Some(10),
        "{fault}"
    );

    let server = ran.stderr.split("cluster: https://").nth(1).unwrap().split(' ').next().unwrap();
    assert!(std::net::TcpStream::connect(server).is_err(), "the sandbox is still up");
}

#[apply(case!)]
fn without_root_the_demo_says_so_applies_the_lab_and_is_inconclusive() {
    let here = Workspace::new();
    std::fs::set_permissions(here.path(""), std::fs::Permissions::from_mode(0o777)).unwrap();
    // Another user may not be able to read the originals.
    succeed(here.command("cp", &["--recursive", TOOLS.to_str().unwrap(), "bin"]));
    succeed(here.command("cp", &[LABRIG, "bin"]));
    let demo =
        duct::cmd!(here.path("bin/labrig"), "run", "demo", "--out", here.path("run")).dir(here.path(""));
    let demo = demo.full_env([("PATH", here.path("bin")), ("HOME", here.path(""))]).before_spawn(|command| {
        if nix::unistd::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        Ok(())
    });
    let ran = run(demo).exits(3).says(&["guests: done", "no fault was injected"]);
    let (before_the_tools, _) = ran.stderr.split_once("taking etcd").unwrap();
    assert!(before_the_tools.contains("need root") && before_the_tools.contains("`sudo "), "{ran}");
    assert_eq!(here.json("run/verdict.json")["verdict"], "inconclusive");
}
