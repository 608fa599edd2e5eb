// Asks the registries about what the overlays pin, and for the operators' images. It needs no cluster.

import "../registry" as registry;
import "settings" as settings;
import "intended_operators" as operators;

setting("OPERATOR_REGISTRY_URL", "https://ghcr.io", "Where the digests of the operators' images are looked up; "
    + "empty: nowhere", #{
    keep_empty: true,
    pattern: #"https?://[^\s?#]+"#,
});

// What is known of a chart even where its registry does not answer.
const KNOWN_FLOORS = #{ "openbao-operator": ">=1.33.0-0" };

task("pin-answers", #{ needs: ["overlays-built"], about: "Ask the registries about each chart and pinned image" }, || {
    registry::look_up(result("overlays-built").values().reduce(|all, part| all + part, []))
});

// A release that names the tag `latest` would never see a newer image. Each reads a digest from a ConfigMap.
task("operator-images", #{
    needs: ["overlays-built"],
    when: settings::RUNS_OPERATORS && setting("OPERATOR_REGISTRY_URL") != "",
    about: "Ask for the digest of each operator's tag latest",
}, || {
    let readers = result("overlays-built").base.filter(|item| {
        let config = `${item.metadata.name}-image-digest`;
        operators::is_operator(item) && item.at("spec.valuesFrom", []).some(|source| source.name == config)
    });
    let options = registry::options();
    if is_set("OPERATOR_REGISTRY_URL") {
        options += #{ mirror: "", registry: setting("OPERATOR_REGISTRY_URL") };
    }
    parallel_map(readers, |release| {
        let name = release.metadata.name;
        let user = #{ kind: release.kind, namespace: release.metadata.namespace, name: name };
        resolve_image(`ghcr.io/c5c3/${name}:latest`, options) + user
    })
});

// The charts that admit only some versions of Kubernetes, each with that range as `kubernetes`.
fn floors() {
    let found = result("pin-answers").filter(|answer| answer.is_chart && answer.state == "found");
    let floors = found.filter(|answer| answer.kubernetes != "");
    for name in global::KNOWN_FLOORS.keys() {
        let is_deployed = result("overlays-built").base.only("HelmRelease", name).some(|it| {
            !it.at("spec.suspend", false)
        });
        if is_deployed && !registry::is_unchecked(name) && !found.some(|answer| answer.name == name) {
            let chart = #{ kind: "HelmRelease", name: name, pin: "its chart", is_chart: true };
            floors.push(chart + #{ kubernetes: global::KNOWN_FLOORS[name] });
        }
    }
    floors
}

// The settings that get round a pin.
fn ways_round(answer) {
    let built = result("overlays-built");
    let ways = if answer.name == "k-orc" {
        ["KORC_COMMIT to a commit of K-ORC's main branch from the last 28 days"]
    } else if !answer.is_chart || built.values().all(|part| part.only("HelmRelease", answer.name).is_empty()) {
        [registry::OTHER_TREE]
    } else if answer.name == "envoy-gateway" {
        ["ENVOY_GATEWAY_VERSION to another release"]
    } else {
        [`CHART_VERSIONS=${answer.name}=VERSION`]
    };
    let holders = settings::opt_ins().filter(|opt_in| !built[opt_in.name].only(answer.kind, answer.name).is_empty());
    ways + holders.extract(0, 1).map(|opt_in| `${opt_in.flag}=false`)
}
