// dizzy: the soak, whose servers would hold the hypervisors, and its metrics stack.

import "identities" as identities;
import "removal" as removal;

fn remove_soak() {
    // The runner cleans up and writes its report when it is told to end, so its pod is awaited too.
    let runners = objects("Pod", #{ namespace: "dizzy", labels: "batch.kubernetes.io/job-name=dizzy-soak" });
    let reader = object("Pod", "dizzy/dizzy-soak-reader");
    removal::remove("the dizzy soak", [object("Job", "dizzy/dizzy-soak"), reader, runners]);

    identities::remove("the dizzy soak's identity", "dizzy-soak");
}

fn remove() {
    removal::remove(
        "the dizzy HelmReleases",
        objects("HelmRelease.helm.toolkit.fluxcd.io", #{ namespace: "dizzy" }).if_served(),
    );
    removal::remove_claims("dizzy");
}
