// The steps of the HPA part. Each returns its `row` of the result table, and `stop`, a reason to skip what builds on
// it.

import "../../lib/control_plane" as control_plane;
import "lib/table" as table;
import "block" as block;
import "timeline" as timeline;

fn opt_in() {
    let log = timeline::start("hpa.log", setting("HPA_INTERVAL"));
    timeline::note(log, "H1 applied");
    let scale_down = #{
        stabilizationWindowSeconds: 15,
        policies: [#{ type: "Percent", value: 100, periodSeconds: 15 }],
    };
    let autoscaling = #{
        minReplicas: 1,
        maxReplicas: 3,
        targetCPUUtilization: 150,
        behavior: #{ scaleDown: scale_down },
    };
    let refusal = block::put(block::horizontal(), autoscaling);
    if refusal != "" {
        return not_run("H1", `the patch was refused: ${refusal}`) + #{ log: log };
    }
    let seen = timeline::gate(
        log,
        "H1: the HPA reads a CPU utilization",
        setting("HPA_METRIC_TIMEOUT"),
        || state(),
        |state| state.cpu != (),
    );
    if seen.passed {
        write_file("keystone-usage.yaml", api_get(
            "/apis/metrics.k8s.io/v1beta1/namespaces/openstack/pods"
        ).items.filter(|pod| {
            pod.at("metadata.labels.app.kubernetes.io/instance", "") == `${control_plane::name()}-keystone`
        }).to_yaml());
    }
    outcome(seen, "metric") + #{ log: log }
}

fn start_load() {
    if result("H1").stop != "" {
        return not_run("H2", result("H1").stop);
    }
    // Keystone can scale out on the CPU of its own start.
    let seen = gate("H2: one replica is desired and ready", setting("HPA_IDLE_TIMEOUT"), |state| is_at(state, 1));
    if seen.passed {
        temporary(load_job());
        timeline::note(result("H1").log, "the load is applied");
    }
    outcome(seen, "idle")
}

fn scale_out() {
    if result("H2").stop != "" {
        return not_run("H3", result("H2").stop);
    }
    outcome(
        gate("H3: three replicas are desired and ready", setting("HPA_SCALE_TIMEOUT"), |state| is_at(state, 3)),
        "scale-out",
    )
}

fn end_of_load() {
    if result("H2").stop != "" {
        return not_run("H4", result("H2").stop);
    }
    let bound = setting("HPA_LOAD") + setting("HPA_LOAD_GRACE");
    let seen = gate("H4: the load Job ends", bound, |state| state.job in ["ready", "failed"]);
    let output = tolerate(|| job().logs(#{ tail: 60 }), |error| `no log: ${error}`);
    write_file("loadgen.log", output);
    let summary = output.captures("(?m)^(RESULT .*)$").at("0", "no RESULT line");

    let ended = outcome(seen, "end of the load");
    ended.row += `; ${summary}`;
    if seen.samples[-1].job == "failed" && result("H3").stop == "" {
        warn(`finding in H4: the load Job failed, though the scale-out held: ${summary}`);
        ended.row += "; finding: the Job failed";
    } else if seen.passed {
        expect("H4: the load Job succeeds", seen.samples[-1].job == "ready", summary);
    }
    ended
}

fn scale_in() {
    // Without a scale-out, one replica would show nothing.
    for step in ["H3", "H4"].filter(|step| result(step).stop != "") {
        return not_run("H5", result(step).stop);
    }
    // They have the Deployment's labels, and the HPA counts a pod without metrics at the full target.
    let labels = `app.kubernetes.io/name=keystone,job-name,`
        + `app.kubernetes.io/instance=${control_plane::name()}-keystone`;
    let ended_pods = objects(
        "Pod",
        #{ namespace: "openstack", labels: labels, fields: #{ "status.phase": "Succeeded" } },
    );
    let seen = timeline::gate(result("H1").log, "H5: the replicas are back at one", setting("HPA_SCALE_TIMEOUT"), || {
        ended_pods.delete();
        state()
    }, |state| is_at(state, 1));
    outcome(seen, "scale-in")
}

fn opt_out() {
    if result("H2") != () && result("H2").stop == "" {
        job().delete();
    }
    block::remove();
    let gone = gate("H6: no HPA is left", setting("HPA_GONE_TIMEOUT"), |state| state.hpa == ());
    let name = "H6: the ControlPlane is Ready, with one Keystone replica";
    let settled = gate(name, setting("CONTROLPLANE_READY_TIMEOUT"), |state| {
        state.unready.is_empty() && state.wanted == 1 && state.ready == 1
    });

    let steps = ["H1", "H2", "H3", "H4", "H5"].filter(|step| result(step) != ());
    let rows = steps.map(|step| [step, result(step).row]);
    rows.push(["H6", `${outcome(gone, "no HPA").row}; ${outcome(settled, "one replica").row}`]);
    table::publish("hpa", ["Step", "Result"], rows);
}

private fn state() {
    let hpa = objects(
        "HorizontalPodAutoscaler",
        #{ namespace: "openstack", labels: `app.kubernetes.io/instance=${control_plane::name()}-keystone` },
    ).list();
    let keystone = keystone_api().list();
    let state = #{
        hpa: hpa.at("0.metadata.name", ()),
        desired: hpa.at("0.status.desiredReplicas", ()),
        cpu: hpa.at("0.status.currentMetrics.0.resource.current.averageUtilization", ()),
        wanted: keystone.at("0.spec.replicas", 0),
        ready: keystone.at("0.status.readyReplicas", 0),
        job: job().list().map(|job| readiness(job).state).at("0", ""),
        unready: block::unready([block::control_plane()]),
    };
    let line = `hpa=${state.hpa} target=${hpa.at("0.spec.scaleTargetRef.name", ())} desired=${state.desired} `
        + `current=${hpa.at("0.status.currentReplicas", ())} cpu=${state.cpu} ready=${state.ready}`;
    state + #{ line: ([line] + state.unready).join("; ") }
}

// It runs in Keystone's own image, which the nodes have and which holds Python and PyYAML.
private fn load_job() {
    let keystone = keystone_api().get().spec.template.spec;
    let job = parse_yaml(read_beside("load-job.yaml"));
    job.spec.template.spec.imagePullSecrets = keystone.at("imagePullSecrets", []);
    job.spec.template.spec.containers[0] += #{
        image: keystone.containers[0].image,
        command: [
            "python3", "-c", read_beside("load.py"), "/etc/openstack/clouds.yaml",
            `${setting("HPA_LOAD").millis / 1000}`,
        ],
    };
    job
}

private fn keystone_api() {
    object("Deployment", control_plane::id("keystone"))
}

private fn job() {
    object("Job", "openstack/autoscaling-keystone-loadgen")
}

private fn is_at(state, replicas) {
    state.desired == replicas && state.ready == replicas
}

private fn gate(name, bound, holds) {
    timeline::gate(result("H1").log, name, bound, || state(), holds)
}

private fn outcome(seen, what) {
    let readings = seen.samples.map(|sample| sample.cpu).filter(|cpu| cpu != ());
    let peak = if readings.is_empty() { "" } else { `, peak cpu=${readings.reduce(|peak, cpu| max(peak, cpu), 0)}` };
    let stop = if seen.passed { "" } else { `the gate "${what}" failed` };
    #{ row: `${if seen.passed { what } else { stop }} after ${seen.took}${peak}`, stop: stop }
}

private fn not_run(step, reason) {
    undecided(`${step} is run`, reason);
    #{ row: `not run: ${reason}`, stop: reason }
}
