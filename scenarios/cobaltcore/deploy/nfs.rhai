// Step 3: the NFS server and its CSI driver.

import "../lib/deployment/settings" as settings;
import "releases" as releases;
import "nfs_checks" as checks;

task("nfs", #{
    needs: ["openbao-tenant"],
    when: setting("WITH_NFS"),
    about: "The NFS server, its client policy and its CSI driver",
}, || {
    let release = object("HelmRelease.helm.toolkit.fluxcd.io", "kube-system/csi-driver-nfs").if_served();
    let driver = checks::driver();
    let live = driver.list();

    // A driver's modes are immutable, so the chart cannot add one. A release without a driver is
    // what a run leaves that died after the delete.
    let needs_new_driver = if live.is_empty() { release.exists() } else { !checks::mounts_inline(live[0]) };
    if needs_new_driver {
        live.delete(settings::within("POD_TIMEOUT") + #{ allow_empty: true });
    }

    // First, so that the server never listens without it.
    let node_network = result("nfs-platform");
    if node_network != () {
        parse_manifests(read_file(checks::client_policy()).replaced("NODE_NETWORK", node_network)).apply();
    }
    releases::apply_opt_in("nfs");

    if needs_new_driver {
        releases::force(release);
        // Not just its existence: a rollback may bring the old one back.
        driver.wait_until(
            "it lists the Ephemeral mode",
            |found| checks::mounts_inline(found),
            settings::within("HELMRELEASE_TIMEOUT"),
        );
    }
    releases::wait_for_opt_in("nfs");
});
