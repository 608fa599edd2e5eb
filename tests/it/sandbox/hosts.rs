//! Machines that cannot run nodes, each made from this one in namespaces of the test's own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use duct::cmd;
use tempfile::TempDir;

use crate::support::command::run;
use crate::support::{LABRIG, Ran, has_root, proxy};

/// Runs `labrig sandbox up` behind the shell words `prefix`, with an empty cache, and expects a refusal.
#[track_caller]
fn refused(prefix: &str) -> Ran {
    let downloads = Arc::new(AtomicUsize::new(0));
    let counted = downloads.clone();
    let channel = proxy::serve(move |exchange| {
        counted.fetch_add(1, Ordering::Relaxed);
        exchange.reply(404, "")
    });
    let home = TempDir::new().unwrap();
    let up = cmd!("sh", "-ec", format!(r#"{prefix} "$0" sandbox up"#), LABRIG).full_env([
        ("PATH", "/usr/sbin:/usr/bin:/sbin:/bin".into()),
        ("HOME", home.path().display().to_string()),
        ("CONDA_CHANNEL_ALIAS", format!("http://{channel}")),
    ]);
    let ran = run(up).exits(2);
    assert_eq!(downloads.load(Ordering::Relaxed), 0, "{ran}");
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 0, "{ran}");
    ran
}

/// A prefix that runs `script` first, with mounts of its own.
fn after_mounting(script: &str) -> String {
    format!(r#"unshare --mount sh -ec '{script}; exec "$@"' sh"#)
}

#[apply(case!)]
fn a_host_that_cannot_run_nodes_is_told_why_and_what_to_run_before_any_download() {
    if !has_root("hosts that cannot run nodes") {
        return;
    }
    let without = |capability| format!("setpriv --bounding-set -{capability} --inh-caps -{capability}");
    let read_only = r#"for point in $(findmnt -nlo TARGET -t cgroup,cgroup2); do mount -o remount,bind,ro "$point"; done"#;
    for (prefix, why, instead) in [
        ("PATH=/nowhere".into(), "need apt-get", "Debian or Ubuntu"),
        (without("sys_admin"), "need to make namespaces", "privileged container"),
        (without("mknod"), "need to make device files", "not rootless"),
        (without("net_admin"), "need bridges", "privileged container"),
        (after_mounting(read_only), "Read-only file system", "privileged container"),
    ] {
        refused(&prefix).says(&[why, instead, "labrig sandbox up --nodes 0"]);
    }
    refused(&after_mounting(r#"mount -t tmpfs -o noexec none "$HOME""#)).says(&["noexec", "LABRIG_CACHE"]);
}

#[apply(case!)]
fn a_time_limit_that_is_no_duration_is_refused() {
    for limit in ["soon", "0s", "300y"] {
        refused(&format!("LABRIG_SANDBOX_TIMEOUT={limit}")).says(&["LABRIG_SANDBOX_TIMEOUT", limit]);
    }
}
