// Refuses a deploy whose charts or images are gone, or whose Kubernetes a chart does not admit.

import "../../lib/registry" as registry;
import "../../lib/deployment/settings" as settings;
import "../../lib/deployment/pin_answers" as answers;
import "../../lib/deployment/korc" as korc;

// Returns the overlays that are to be deployed.
task("pins", #{
    needs: ["pin-answers"],
    after: ["operator-images"],
    about: "Each chart and pinned image resolves, and each chart admits this Kubernetes",
}, || {
    let built = result("overlays-built");
    let told = result("pin-answers");
    let has_cluster = result("kind-tools") != false;
    let problems = [];

    let korc_pin = told.find(|answer| korc::is_replaceable(answer));
    let build = if has_cluster && korc_pin?.state != "found" { korc::running_build(built.base) };
    if build == () && korc_pin?.state == "missing" {
        build = korc::newest_build(built.base);
        if "problem" !in build {
            warn(korc::notice(build));
        }
    }
    if build != () {
        told = told.filter(|answer| !korc::is_replaceable(answer));
        if "problem" in build {
            told.push(korc_pin + #{ problem: `${korc_pin.problem}, and ${build.problem}` });
        } else {
            built.base = korc::with_build(built.base, build);
        }
    }

    registry::warn_of_unknown(told);
    for answer in told.filter(|answer| answer.state == "missing") {
        problems.push(registry::problem(answer, answer.problem, answers::ways_round(answer)));
    }
    problems += without_digests(result("operator-images") ?? []);
    for version in if has_cluster { [api_get("/version").gitVersion] } else { node_versions(result("kind-config")) } {
        problems += unmet_floors(version);
    }
    registry::refuse_any(problems);
    built
});

// kind chooses the version unless its config does, so only the new cluster can tell.
task("kubernetes-version", #{
    needs: ["kind-cluster"],
    about: "Each chart admits the Kubernetes of a new kind cluster",
}, || {
    if result("kind-tools") == false && !is_plan() {
        registry::refuse_any(unmet_floors(api_get("/version").gitVersion));
    }
});

// The lab would test an old operator, or whichever its node has cached.
private fn without_digests(images) {
    registry::by_problem(images.filter(|image| image.state != "found")).map(|group| {
        `the tag latest of ${group.names} gives no digest: ${group.problem}`
            + "\n    set OPERATOR_REGISTRY_URL to a mirror, or empty to keep the images that were pinned last"
    })
}

private fn node_versions(config) {
    let tags = config.at("nodes", []).map(|node| node.at("image", "").captures(#"/node:(v\d+\.\d+\.\d+)"#));
    let versions = tags.filter(|found| found != ()).map(|found| found[0]);
    versions.sort();
    versions.dedup();
    versions
}

private fn unmet_floors(version) {
    // A vendor's suffix is no pre-release.
    let plain = version.captures(#"^v?(\d+\.\d+\.\d+)"#)[0];
    let other_cluster = if settings::ON_KIND {
        "KIND_CONFIG to a config with another node image (after `labrig down`, if the cluster exists)"
    } else {
        "--context to a cluster of such a version"
    };
    answers::floors().filter(|chart| !admits(chart.kubernetes, plain)).map(|chart| {
        let cause = `it needs Kubernetes ${chart.kubernetes}, and the cluster has ${version}`;
        registry::problem(chart, cause, [other_cluster] + answers::ways_round(chart))
    })
}

// Helm installs no chart whose range it cannot read.
private fn admits(range, version) {
    tolerate(|| version_in(version, range), |_error| false)
}
