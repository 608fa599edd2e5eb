// dizzy: the soak, whose servers would hold the hypervisors, and its metrics stack.

import "identities" as identities;
import "inventory" as inventory;
import "removal" as removal;

fn remove_soak() {
    // The runner cleans up and writes its report when it is told to end, so its pod is awaited too.
    let runners = objects("Pod", #{ namespace: "dizzy", labels: "batch.kubernetes.io/job-name=dizzy-soak" });
    let reader = object("Pod", "dizzy/dizzy-soak-reader");
    removal::remove("the dizzy soak", [object("Job", "dizzy/dizzy-soak"), reader, runners]);

    let roles = ["ClusterRole", "ClusterRoleBinding"].map(|kind| object(kind, "dizzy-soak-platform-reader"));
    identities::remove("the dizzy soak's identity", "dizzy-soak", [roles, inventory::rendered("dizzy-soak")]);
}

fn remove() {
    removal::remove("the dizzy HelmReleases", objects("HelmRelease.helm.toolkit.fluxcd.io", #{ namespace: "dizzy" }));
    removal::remove_claims("dizzy");
}
