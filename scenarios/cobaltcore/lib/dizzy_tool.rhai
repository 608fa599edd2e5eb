// What every use of dizzy shares: its release, scenario, arguments and clouds.yaml, and how its ending is judged.

import "dizzy_release";

setting("DIZZY_SCENARIO", "", "A scenario file for dizzy, in place of the default one", #{ path: true });
setting("DIZZY_ARGS", "", "More arguments for dizzy, split at white space");
setting("DIZZY_AUTH_URL", "", "Replaces the URL of Keystone", #{ pattern: "https?://\\S+" });
setting("DIZZY_CP_NAMESPACE", "openstack", "The namespace of the ControlPlane", #{ pattern: "[a-z0-9-]+" });

export const METRICS_SERVICE = "dizzy-victoria-metrics-server";
export const METRICS_PORT = 8428;

fn victoria_metrics() {
    object("Service", `dizzy/${global::METRICS_SERVICE}`)
}

// The text of DIZZY_SCENARIO, or else of the release's small scenario for this service.
fn scenario_for(service) {
    if is_set("DIZZY_SCENARIO") {
        return read_file(file_named_by("DIZZY_SCENARIO"));
    }
    read_archive(download(setting("DIZZY_ARCHIVE_URL")), `scenarios/${service}/small.yaml`)
}

fn extra_arguments() {
    setting("DIZZY_ARGS").split().filter(|word| word != "")
}

// The path in a setting that was declared as one.
fn file_named_by(name) {
    if !is_set(name) {
        refuse(`${name} is not set`);
    }
    let path = setting(name);
    if !file_exists(path) {
        refuse(`${name}: there is no file ${path}`);
    }
    path
}

// As JSON, which is YAML too. `user` is also the project. `more` adds to the cloud's entry.
fn clouds_yaml(cloud, auth_url, user, password, more) {
    let auth = #{
        auth_url: if is_set("DIZZY_AUTH_URL") { setting("DIZZY_AUTH_URL") } else { auth_url },
        username: user,
        password: password,
        project_name: user,
        user_domain_name: "Default",
        project_domain_name: "Default",
    };
    let clouds = #{};
    clouds[cloud] = #{ auth: auth, identity_api_version: 3 } + more;
    to_json(#{ clouds: clouds })
}

// dizzy's environment for an export to the VictoriaMetrics at `address`.
fn export_to(address) {
    #{
        OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `http://${address}/opentelemetry/v1/metrics`,
        OTEL_METRIC_EXPORT_INTERVAL: "15000",
    }
}

// `code` is `()` if dizzy was not seen to end. `files` are the names in its working directory.
fn expect_clean_exit(name, code, files, log) {
    let records = files.filter(|file| file.matches("^run-[^/]*\\.json$")).len();
    let ending = if code == () { "no exit code" } else { `exit code ${code}` };
    let cause = if code == 0 { "" } else { `; its last line: ${log.trimmed().lines().pop()}` };
    expect(name, code == 0 && records == 1, `${ending}, run records: ${records}${cause}`)
}

// dizzy exits 0 also when it leaves resources behind.
fn expect_no_leak(name, log) {
    let line = leak_line(log);
    expect(name, line.matches("^leak check: no run-(tagged|named) (resources|images) remain$"), line)
}

fn leak_line(log) {
    log.lines().filter(|line| line.starts_with("leak check: ")).pop() ?? "dizzy printed no leak check"
}
