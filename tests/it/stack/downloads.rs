//! The deploy's downloads are fetched once, and refused once they have changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use super::host::Host;
use crate::support::cluster::manifest;
use crate::support::command::run;
use crate::support::{Cluster, Workspace, proxy};

#[apply(case!)]
fn a_cached_manifest_is_not_fetched_again_and_a_changed_one_is_refused() {
    let fetches = Arc::new(AtomicUsize::new(0));
    let server = proxy::serve({
        let fetches = fetches.clone();
        move |exchange| {
            let name = format!("release-{}", fetches.fetch_add(1, Ordering::SeqCst));
            exchange.reply(200, &manifest("v1", "Namespace", &name, ""));
        }
    });
    let workspace = Cluster::shared().workspace();
    let host = Host::of(&workspace);
    let plan = || {
        let command =
            host.runs(workspace.labrig("plan deploy flux")).env("LABRIG_CACHE", workspace.path("cache"));
        run(command.env("FLUX_OPERATOR_URL", format!("http://{server}/install.yaml")))
    };

    for _ in 0..2 {
        plan().exits(0).says(&["create Namespace release-0"]);
    }
    assert_eq!(fetches.load(Ordering::SeqCst), 1);

    std::fs::remove_dir_all(workspace.path("cache")).unwrap();
    plan().exits(2).says(&["checksum mismatch", "/install.yaml"]).never_says(&["release-1"]);
}

#[apply(case!)]
fn a_pinned_download_is_checked_the_first_time_too() {
    let server = proxy::serve(|exchange| exchange.reply(200, "the content"));
    let here = Workspace::new();
    here.write(
        "s.rhai",
        r#"let url = setting("URL", "", ""); task("a", || print(read_file(download(url))));"#,
    );
    let download = |fragment: String| {
        let command = here.labrig(&format!("run s.rhai --set URL=http://{server}/file#{fragment}"));
        run(command.env("LABRIG_CACHE", here.path("cache")))
    };
    let pin = |content: &str| format!("sha256={}", hex::encode_upper(Sha256::digest(content)));

    download(pin("another")).exits(2).says(&["checksum mismatch"]).never_says(&["the content"]);
    download(pin("the content")).exits(0).says(&["the content"]);
    download(pin("another")).exits(2).says(&["checksum mismatch"]);
    for slip in [pin("the content").replace('=', ":"), "sha256=abcd".into(), String::new()] {
        download(slip).exits(2).says(&["64 hex digits"]);
    }
}

#[apply(case!)]
fn the_default_manifests_are_pinned() {
    let listed = Workspace::new().run("list deploy").exits(0).to_string();
    for setting in ["FLUX_OPERATOR_URL=https://", "GATEWAY_API_CRDS_URL=https://"] {
        assert!(listed.lines().any(|line| line.contains(setting) && line.contains("#sha256=")), "{listed}");
    }
}
