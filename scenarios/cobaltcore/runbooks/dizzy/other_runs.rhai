// What the deploy and the teardown must have said, read from their run directories.

import "../../lib/dizzy_tool" as tool;

setting("DEPLOY_RUN", "", "For after-deploy: the run directory of `labrig up`", #{ path: true });
setting("TEARDOWN_RUN", "", "For after-teardown: the run directory of `labrig down`", #{ path: true });

fn expect_deploy() {
    let said = said_by("DEPLOY_RUN", "deploy");
    let banner = said.filter(|line| line.starts_with("dizzy: "));
    expect("the deploy printed two dizzy: lines", banner.len() == 2, `it printed ${banner.len()}`);
    let warnings = said.filter(|line| line.contains("publishes the port 30428"));
    expect("the deploy did not warn of the metrics port", warnings.is_empty(), warnings.join("; "));
}

// On kind the whole cluster goes, so this is for an external one.
fn expect_teardown() {
    let said = said_by("TEARDOWN_RUN", "teardown");
    let nothing_left = "Stack CRDs left: 0; stack namespaces left: 0; cluster-scoped chart objects left: 0";
    for line in ["Deleting the dizzy HelmReleases...", "Deleting the PVCs in dizzy...", nothing_left] {
        expect(`the teardown said "${line}"`, line in said);
    }
}

// Checks that the run passed, and returns its lines.
private fn said_by(name, scenario) {
    let directory = tool::file_named_by(name);
    let events = read_file(`${directory}/events.jsonl`).lines().map(|line| parse_json(line));
    if events.at("0.scenario", "") != scenario {
        refuse(`${name}: ${directory} is no run of ${scenario}`);
    }
    let verdict = parse_json(read_file(`${directory}/verdict.json`)).verdict;
    expect(`the ${scenario} passed`, verdict == "pass", `its verdict is ${verdict}`);
    events.filter(|event| event.event in ["output", "note", "warning"]).map(|event| event.text)
}
