// Asks the registries whether the charts and images of a deploy with these settings resolve. It needs no cluster.

import "lib/registry" as registry;
import "lib/stack" as stack;
import "lib/deployment/overlays";
import "lib/deployment/pin_answers" as answers;
import "lib/deployment/korc" as korc;

guard("overlays", #{ about: "The overlay root has a stack" }, || stack::require_core_overlays());

task("later-overlays", #{ about: "Ask about the overlays that other scenarios apply to the deployed lab" }, || {
    let names = ["controlplane", "chaos-lab", "hypervisor"].filter(|name| stack::has_overlay(name));
    registry::look_up(names.reduce(|all, name| all + overlay(`${stack::ROOT}/${name}`), []))
});

task("pins", #{ needs: ["pin-answers", "operator-images", "later-overlays"], about: "Each pin resolves" }, || {
    if result("pin-answers").is_empty() {
        inconclusive("no pin was looked up: see UNCHECKED_PINS");
    }
    for answer in result("pin-answers") {
        if answer.state == "missing" && korc::is_replaceable(answer) {
            judge_successor(answer);
        } else {
            judge(answer, answers::ways_round(answer));
        }
    }
    for answer in result("operator-images") ?? [] {
        judge(answer, ["OPERATOR_REGISTRY_URL to a mirror, or empty"]);
    }
    for answer in result("later-overlays") {
        judge(answer, [registry::OTHER_TREE]);
    }
    for chart in answers::floors() {
        print(`${chart.name} needs Kubernetes ${chart.kubernetes}`);
    }
});

private fn judge(answer, ways) {
    let name = registry::subject(answer);
    switch answer.state {
        "found" => expect(name, true, if answer.version == "" { answer.digest } else { answer.version }),
        "missing" => expect(name, false, `${answer.problem}: set ${ways.join(", or ")}`),
        _ => undecided(name, answer.problem),
    }
}

private fn judge_successor(answer) {
    let build = korc::newest_build(result("overlays-built").base);
    if "problem" in build {
        return judge(answer + #{ problem: `${answer.problem}, and ${build.problem}` }, answers::ways_round(answer));
    }
    warn(korc::notice(build));
    expect(`${answer.kind} ${answer.name}: the newest build of its main branch`, true, build.digest);
}
