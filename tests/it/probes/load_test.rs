//! The load test's script, with a stand-in for kmod as all that it can find. No test loads a module.

use std::os::unix::fs::symlink;

use crate::support::command::succeed;
use crate::support::{Workspace, source};

/// The script's output, and the modules afterwards.
fn load(before: &str, broken: &str, busy: &str) -> (String, String) {
    let here = Workspace::new();
    here.write("bin/.keep", "").write("kernel", before);
    for program in ["lsmod", "modprobe", "rmmod"] {
        symlink(source("tests/support/kmod/kmod"), here.path("bin").join(program)).unwrap();
    }
    symlink(which::which("grep").unwrap(), here.path("bin/grep")).unwrap();
    let script = source("probes/nfs-module-load.sh");
    let command =
        duct::cmd!("/bin/bash", script).env("PATH", here.path("bin")).env("KERNEL", here.path("kernel"));
    (succeed(command.env("BROKEN", broken).env("BUSY", busy)), here.read("kernel"))
}

#[apply(case!)]
fn it_removes_what_it_added_and_nothing_else() {
    let (output, after) = load("kvm\nsunrpc\nlockd\nnfs\n", "none", "none");
    assert!(output.starts_with("nfsd: loaded\nnfs: already loaded\nnfsv4: loaded\n"), "{output}");
    assert!(output.ends_with("\nmodule list as before"), "{output}");
    assert_eq!(after, "kvm\nsunrpc\nlockd\nnfs\nvhost_net\n");
    assert_eq!(load("kvm\n", "none", "none").1, "kvm\nvhost_net\n");
}

#[apply(case!)]
fn it_names_a_failed_load_and_what_stays_loaded() {
    let (output, _) = load("kvm\n", "nfsv4", "lockd");
    assert!(output.contains("nfsv4: FAILED: modprobe: ERROR: could not insert 'nfsv4'"), "{output}");
    assert!(output.ends_with("\nstill loaded: lockd sunrpc"), "{output}");
}
