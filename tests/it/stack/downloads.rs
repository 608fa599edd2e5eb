//! The deploy's downloads are fetched once, and refused once they have changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::host::Host;
use crate::support::cluster::manifest;
use crate::support::command::run;
use crate::support::{Cluster, proxy};

#[test]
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
