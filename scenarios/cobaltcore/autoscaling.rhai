// Tries the platform's VPA on Placement (V1 to V6) and an HPA on Keystone under load (H1 to H6), in about an hour.
// Needs a Ready ControlPlane that sets neither block, a VerticalPodAutoscaler and a metrics-server.
// Its patches are removed again.

import "lib/consent" as consent;
import "runbooks/autoscaling/settings";
import "runbooks/autoscaling/block" as block;
import "runbooks/autoscaling/platform" as platform;
import "runbooks/autoscaling/vertical" as vertical;
import "runbooks/autoscaling/horizontal" as horizontal;

exclusive();

task("platform", #{ about: "What the platform provides; changes nothing" }, || platform::judge(platform::read()));

task("consent", #{ after: ["platform"], about: "The ControlPlane sets neither block, and the user agrees" }, || {
    consent::ask("Patch the ControlPlane, replace Placement's pod and put Keystone under load");
    block::refuse_foreign();
});

task("baseline", #{ needs: ["platform", "consent"], about: "One Placement pod with its rendered request" }, || {
    vertical::baseline()
});

// `documented` is what upstream says becomes of the running pod: it is `kept`, `evicted` or `resized`.
// `floor` is in millicores.
let cases = [
    #{ name: "V1", mode: "Off", min_replicas: (), floor: 50, documented: "kept", deletes_pod: true },
    #{ name: "V2", mode: "Initial", min_replicas: (), floor: 60, documented: "kept", deletes_pod: true },
    #{ name: "V3", mode: "Recreate", min_replicas: (), floor: 70, documented: "kept", deletes_pod: false },
    #{ name: "V4", mode: "Recreate", min_replicas: 1, floor: 80, documented: "evicted", deletes_pod: false },
    #{ name: "V5", mode: "InPlaceOrRecreate", min_replicas: (), floor: 90, documented: "kept", deletes_pod: false },
    #{ name: "V6", mode: "InPlaceOrRecreate", min_replicas: 1, floor: 100, documented: "resized", deletes_pod: false },
];
let names = cases.map(|trial| trial.name);
for (trial, index) in cases {
    let earlier = names.extract(0, index);
    let about = `${trial.mode}, minReplicas ${trial.min_replicas ?? "unset"}, minAllowed ${trial.floor}m: `
        + `the pod is ${trial.documented}`;
    // A copy for each closure: they would all share the loop's variable.
    let own = trial;
    task(trial.name, #{ needs: ["baseline"], after: earlier, about: about }, || vertical::run(own, earlier));
}
task("vpa-end", #{
    needs: ["baseline"],
    after: names,
    about: "Without a VPA the request is back; the result table",
}, || {
    vertical::finish(names);
});
task("vpa", #{ needs: names + ["vpa-end"], about: "The VPA part" });

task(
    "H1",
    #{ needs: ["platform", "consent"], after: ["vpa"], about: "An HPA on Keystone reads the metrics-server" },
    || horizontal::opt_in(),
);
task("H2", #{ needs: ["H1"], about: "One replica, then the token load" }, || horizontal::start_load());
task("H3", #{ needs: ["H2"], about: "The scale-out to three ready replicas" }, || horizontal::scale_out());
task("H4", #{ needs: ["H3"], about: "The Job's end and its RESULT line" }, || horizontal::end_of_load());
task("H5", #{ needs: ["H4"], about: "The scale-in to one replica" }, || horizontal::scale_in());
task("H6", #{ needs: ["H1"], after: ["H5"], about: "The Job and the block go, and one ready replica stays" }, || {
    horizontal::opt_out()
});
task("hpa", #{ needs: ["H5", "H6"], about: "The HPA part" });

task("after-teardown", #{ on_request: true, about: "Only the platform's namespaces and VPAs are left" }, || {
    platform::expect_alone()
});
