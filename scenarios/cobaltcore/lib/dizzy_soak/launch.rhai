// Starting a soak: what it needs, its identity, its configuration and its Job.

import "../control_plane" as control_plane;
import "../ownership";
import "../dizzy_tool" as tool;
import "job" as job;
import "limits" as limits;

setting("DIZZY_CP_NAME", control_plane::name(), "The name of the ControlPlane", #{ pattern: "[a-z0-9-]+" });
setting(
    "DIZZY_IMAGE",
    `ghcr.io/b42labs/dizzy:${setting("DIZZY_VERSION")}`,
    "Replaces the image that dizzy is copied from",
);
setting("DIZZY_SOAK_SERVICE", "mix", "What dizzy churns, as in `dizzy mix chaos`", #{ pattern: "[a-z0-9]+" });
setting("DIZZY_SOAK_SAMPLE_INTERVAL", seconds(60), "The pause between two samples of the platform");
setting(
    "DIZZY_SOAK_NAMESPACES",
    "",
    "The namespaces to sample; if empty, all but Kubernetes' own and dizzy",
    #{ pattern: "[a-z0-9, -]+" },
);

const RUNNER_MOUNTS = ["/tools", "/reports", "/runner", "/scenario", "/etc/openstack"];

// Changes nothing. Returns what is to be applied.
fn check_and_render() {
    if setting("DIZZY_SOAK_SAMPLE_INTERVAL").millis == 0 {
        refuse("DIZZY_SOAK_SAMPLE_INTERVAL must be above 0");
    }
    let directory = checkout_path(setting("DIZZY_SOAK_OVERLAY"));
    if !file_exists(`${directory}/kustomization.yaml`) {
        refuse(`DIZZY_SOAK_OVERLAY: there is no ${directory}/kustomization.yaml`);
    }
    let service = setting("DIZZY_SOAK_SERVICE");
    let is_default = service == "mix" && !is_set("DIZZY_SCENARIO");
    let scenario = if is_default { read_file(`${directory}/scenario.yaml`) } else { tool::scenario_for(service) };
    let rendered = #{ objects: overlay(directory), job: job_for_runner(), scenario: scenario };

    if !object("Namespace", "dizzy").exists() {
        refuse("there is no namespace dizzy: deploy with WITH_DIZZY=true");
    }
    require_control_planes();
    let namespace = setting("DIZZY_CP_NAMESPACE");
    if !object("Secret", `${namespace}/k-orc-clouds-yaml`).exists() {
        refuse(`there is no Secret ${namespace}/k-orc-clouds-yaml, with which K-ORC would create the soak's user`);
    }
    if is_default {
        require_boot_fixture("Image", `${namespace}/hvo-cirros-kvm`);
        require_boot_fixture("Flavor", `${namespace}/hvo-smoke-test-flavor`);
    }
    if job::soak_state() == "running" {
        refuse("a soak is running: `labrig run dizzy-soak stop` ends it");
    }
    rendered
}

// Returns the run's name once dizzy has started.
fn launch_soak(rendered, duration, seed) {
    [job::soak_job(), job::runner_pods(), job::reader_pod()].delete();
    let password = create_soak_identity(rendered.objects);

    let run = now().sub_string(0, 19).replaced("-", "").replaced(":", "") + "Z";
    let keystone = `http://${setting("DIZZY_CP_NAME")}-keystone.${setting("DIZZY_CP_NAMESPACE")}.svc:5000/v3`;
    // The public endpoints resolve to 127.0.0.1, which leads nowhere from a pod.
    let clouds = tool::clouds_yaml("dizzy-soak", keystone, "dizzy-soak", password, #{
        "interface": "internal",
        region_name: "RegionOne",
    });
    [
        soak_object("Secret", "dizzy", "clouds", #{ "clouds.yaml": base64_encode(clouds) }),
        soak_object("ConfigMap", "dizzy", "runner", #{ "dizzy-soak-runner.sh": read_beside("runner.sh") }),
        soak_object("ConfigMap", "dizzy", "scenario", #{ "scenario.yaml": rendered.scenario }),
        soak_object("ConfigMap", "dizzy", "config", runner_variables(run, duration, seed)),
    ].apply();

    let annotations = #{};
    annotations[job::RUN_ANNOTATION] = run;
    [rendered.job.merged(#{ metadata: #{ annotations: annotations } })].apply();
    job::runner_pods().wait_until("running", |pod| pod.status.phase != "Pending", job::start_timeout());
    if !is_plan() {
        eventually("the runner to start dizzy", || has_started_dizzy(), job::start_timeout());
    }
    run
}

private fn has_started_dizzy() {
    let has_ended = job::runner_phase() != "Running";
    let log = if job::runner_has_run() { job::runner_log(1000) } else { "" };
    let has_started = log.contains("runner: dizzy started");
    if has_ended && !has_started {
        fail(`the soak's pod ended before it started dizzy: `
            + `${readiness(job::runner_pods().get()).reason}` + "\n" + log);
    }
    has_started
}

private fn require_control_planes() {
    let planes = objects("ControlPlane.c5c3.io", #{ namespace: "*" }).if_served().list();
    if planes.is_empty() {
        refuse("there is no ControlPlane to put under load");
    }
    for plane in planes.filter(|plane| readiness(plane).state != "ready") {
        fail(`the ControlPlane ${plane.metadata.namespace}/${plane.metadata.name} is not Ready: `
            + `${readiness(plane).reason}`);
    }
}

private fn require_boot_fixture(kind, name) {
    let conditions = object(`${kind}.openstack.k-orc.cloud`, name).if_served().list().at("0.status.conditions", []);
    if !conditions.some(|one| one.type == "Available" && one.status == "True") {
        refuse(`the default scenario boots with the K-ORC ${kind} ${name}, which is not Available: `
            + `apply hypervisor-fixtures, or set DIZZY_SCENARIO`);
    }
}

// A checkout's Job may be laid out for another runner.
private fn job_for_runner() {
    let template = job::job_template();
    let mounts = template.at("spec.template.spec.containers.0.volumeMounts", []).map(|mount| mount.mountPath);
    for path in global::RUNNER_MOUNTS {
        if path !in mounts {
            refuse(`the runner needs a volume at ${path}, `
                + `which job.yaml of ${setting("DIZZY_SOAK_OVERLAY")} does not mount`);
        }
    }
    template.spec.template.spec.initContainers[0].image = setting("DIZZY_IMAGE");
    template
}

// Returns the user's password.
private fn create_soak_identity(rendered) {
    let namespace = rendered.only("User.openstack.k-orc.cloud")[0].metadata.namespace;
    let stored = object("Secret", `${namespace}/dizzy-soak-user-password`);
    // K-ORC would not notice a new one.
    let password = if stored.exists() { stored.secret_value("password") } else { random_secret(16) };
    if !stored.exists() {
        [soak_object("Secret", namespace, "user-password", #{ password: base64_encode(password) })].apply();
    }
    rendered.apply();
    rendered.filter(|one| one.apiVersion.starts_with("openstack.k-orc.cloud/"))
        .wait_condition("Available", job::start_timeout());
    password
}

private fn soak_object(kind, namespace, name, data) {
    #{ apiVersion: "v1", kind: kind, metadata: #{ namespace: namespace, name: `dizzy-soak-${name}` }, data: data }
}

// What runner.sh reads.
private fn runner_variables(run, duration, seed) {
    let arguments = [
        "--os-cloud", "dizzy-soak", "--scenario", "scenario.yaml", "--otel", "--duration", `${duration.millis}ms`,
    ];
    if seed != () {
        arguments += ["--seed", `${seed}`];
    }
    arguments += tool::extra_arguments();
    let namespaces = setting("DIZZY_SOAK_NAMESPACES").replaced(",", " ").split().filter(|name| name != "");
    let meta = #{
        version: 1,
        run: run,
        image: setting("DIZZY_IMAGE"),
        service: setting("DIZZY_SOAK_SERVICE"),
        arguments: arguments,
        sampleInterval: `${setting("DIZZY_SOAK_SAMPLE_INTERVAL")}`,
        namespaces: namespaces,
        limits: limits::from_settings(),
    };
    tool::export_to(`${tool::METRICS_SERVICE}.dizzy.svc:${tool::METRICS_PORT}`) + #{
        RUN: run,
        META: to_json(meta),
        SERVICE: meta.service,
        DIZZY_ARGUMENTS: arguments.join("\n"),
        SAMPLE_INTERVAL: `${setting("DIZZY_SOAK_SAMPLE_INTERVAL").millis / 1000.0}`,
        NAMESPACES: to_json(namespaces),
        OPERATORS: to_json(control_plane::operators().map(|one| `${one.namespace}/${one.name}`)),
        KINDS: kinds_with_conditions().join(" "),
        OS_CLIENT_CONFIG_FILE: "/etc/openstack/clouds.yaml",
    }
}

private fn kinds_with_conditions() {
    let services = ["keystone", "horizon", "glance", "placement", "barbican", "cinder", "neutron", "nova"].map(|name| {
        `${name}s.${name}`
    });
    let others = ["neutronmetadataagents.neutron", "novacomputes.nova", "ovncentrals.ovn", "ovnchassis.ovn"];
    ["controlplanes.c5c3.io"] + (services + others).map(|kind| `${kind}.openstack.c5c3.io`)
}
