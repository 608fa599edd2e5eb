// The readiness of CobaltCore's kinds, as the bundled profile has labrig judge it.

// A condition is written `Type=Status/Reason@generation`.
fn resource(group, kind, written) {
    let conditions = written.split(" ").map(|text| {
        let parts = text.captures(#"(\w+)=(\w+)/?(\w*)@(\d)"#);
        #{ type: parts[0], status: parts[1], reason: parts[2], observedGeneration: parse_int(parts[3]) }
    });
    let metadata = #{ name: "a", generation: 2 };
    #{ apiVersion: `${group}/v1alpha1`, kind: kind, metadata: metadata, status: #{ conditions: conditions } }
}

fn judged(name, item, state, reason) {
    task(name, || {
        let status = readiness(item);
        expect(name, status.state == state && reason in status.reason, status);
    });
}

let unready = "Ready=False/NotAllReady@2 ExtraConfigHealthy=False@2";
for row in [
    ["Ready=True@2 ExtraConfigHealthy=False@2", "ready", ""],
    ["Ready=True@1", "pending", "generation"],
    [`${unready} ChassisReady=True@2 SecretsReady=False/WaitingForSecret@2`, "pending", "SecretsReady=False (Waiting"],
    [`${unready} ChassisReady=False/ChassisNotFound@2`, "pending", "ChassisNotFound"],
    [`${unready} ChassisReady=False/ChassisOnAnotherCluster@2`, "failed", "ChassisOnAnotherCluster"],
    [`${unready} ChassisReady=False/CentralNotExternallyReachable@2`, "failed", "CentralNotExternallyReachable"],
    [`${unready} ChassisReady=False/ChassisOnAnotherCluster@1`, "pending", "NotAllReady"],
] {
    judged(row[0], resource("neutron.openstack.c5c3.io", "NeutronMetadataAgent", row[0]), row[1], row[2]);
}

for row in [
    ["ovn.openstack.c5c3.io", "OVNChassis", "CentralReady=False/CentralOnAnotherCluster@2", "failed"],
    ["ovn.openstack.c5c3.io", "OVNCentral", "NorthdReady=False/DeploymentProgressing@2", "pending"],
    ["c5c3.io", "ControlPlane", "KeystoneReady=False@2", "pending"],
] {
    judged(row[1], resource(row[0], row[1], `${unready} ${row[2]}`), row[3], row[2].split("=")[0]);
}

let pod = #{ apiVersion: "v1", kind: "Pod", metadata: #{ name: "a" } };
let held = #{ initContainerStatuses: [#{ name: "wait-for-chassis", state: #{ running: #{} } }] };
judged("held", pod + #{ status: held }, "pending", "held by wait-for-chassis");
let killed = #{
    name: "metadata-agent",
    state: #{ waiting: #{ reason: "CrashLoopBackOff" } },
    lastState: #{ terminated: #{ exitCode: 137, reason: "OOMKilled" } },
};
judged("killed", pod + #{ status: #{ containerStatuses: [killed] } }, "pending", "raise it in spec.resources");
