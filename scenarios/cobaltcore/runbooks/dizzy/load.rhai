// dizzy on this machine: installing it, and running it against the lab's public endpoints.

import "../../lib/control_plane" as control_plane;
import "../../lib/gateway" as gateway;
import "../../lib/public_names" as public_names;
import "../../lib/dizzy_tool" as tool;

setting("DIZZY_BIN", "", "A dizzy binary; if empty, Go installs DIZZY_VERSION into ./bin", #{ path: true });
setting(
    "DIZZY_GATEWAY_PORT",
    gateway::PUBLIC_PORT,
    "The local port of the Gateway's tunnel, which the catalogue must name; unless set, the lab's own",
    #{ min: 0, max: 65535 },
);
setting(
    "DIZZY_SECRET",
    `${control_plane::name()}-keystone-admin-credentials`,
    "The Secret with the admin's password",
    #{ pattern: "[a-z0-9.-]+" },
);
setting("DIZZY_TIMEOUT", duration("2h"), "How long one run of dizzy may take");
setting("DIZZY_STOP_TIMEOUT", seconds(540), "How long dizzy may clean up after an interruption");
setting("KIND_EXPERIMENTAL_PROVIDER", "docker", "kind's container engine", #{ one_of: ["docker", "podman"] });

const CLOUD = "devstack-c5c3";

// Returns the binary's path.
fn install_dizzy() {
    if is_set("DIZZY_BIN") {
        return tool::file_named_by("DIZZY_BIN");
    }
    if !has_program("go") {
        refuse("installing dizzy needs Go: install that, or set DIZZY_BIN");
    }
    let directory = `${machine().dir}/bin`;
    let release = `github.com/B42Labs/dizzy/cmd/dizzy@${setting("DIZZY_VERSION")}`;
    command(["go", "install", release], #{ env: #{ GOBIN: directory }, timeout: "15m" });
    `${directory}/dizzy`
}

// The `suffix`, `port` and `ca` by which dizzy reaches an external lab. It follows the catalogue, so it can use a
// tunnel only where the host names resolve to this machine.
fn reach_gateway() {
    let names = gateway::locate();
    if names.suffix != public_names::LOOPBACK {
        return names + gateway::trust();
    }
    let opened = gateway::open(if is_set("DIZZY_GATEWAY_PORT") { setting("DIZZY_GATEWAY_PORT") } else { names.port });
    opened + #{ port: opened.tunnel.port }
}

// Writes the admin's clouds.yaml, which is removed when the run ends, and returns dizzy's environment.
// `opened` is what `reach_gateway` returns, or `()` on kind.
fn prepare_access(opened) {
    let password = if is_set("ADMIN_SECRET") {
        object("Secret", setting("ADMIN_SECRET")).secret_value("password")
    } else {
        object("Secret", `${setting("DIZZY_CP_NAMESPACE")}/${setting("DIZZY_SECRET")}`).secret_value("password")
    };
    let names = opened
        ?? #{ suffix: public_names::LOOPBACK, port: if is_set("DIZZY_AUTH_URL") { 443 } else { kind_host_port() } };
    let url = public_names::url(names, "keystone", "/v3");
    log(`Keystone auth URL: ${if is_set("DIZZY_AUTH_URL") { setting("DIZZY_AUTH_URL") } else { url }}`);

    // The certificates come from Secrets, so an ordinary file would have them masked.
    let trust = #{ cacert: write_file("gateway-ca.pem", (opened ?? gateway::trust()).ca, #{ credential: true }) };
    let path = write_file(
        "clouds.yaml",
        tool::clouds_yaml(global::CLOUD, url, "admin", password, trust),
        #{ credential: true },
    );
    defer(|| command(["rm", "-f", path]), #{ local: true });
    // An OS_CACERT of the user's would beat the file's.
    #{ OS_CLIENT_CONFIG_FILE: path, OS_CACERT: "" } + metrics_export()
}

// Runs dizzy with `words`, such as `keystone chaos`, in the directory `name` of the run, and records how it ended.
// Returns whether it got as far as a run record.
fn run_dizzy(binary, environment, name, words, scenario) {
    let file = write_file(`${name}/scenario.yaml`, scenario);
    let directory = file.captures("^(.*)/")[0];
    let otel = if "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT" in environment { ["--otel"] } else { [] };
    let arguments = [binary] + words + ["--os-cloud", global::CLOUD, "--scenario", file] + otel
        + tool::extra_arguments();
    let ran = command(arguments, #{
        env: environment,
        dir: directory,
        timeout: setting("DIZZY_TIMEOUT"),
        grace: setting("DIZZY_STOP_TIMEOUT"),
        check: false,
    });
    // Its results are on stdout, and its log and its last error on stderr.
    let log = ran.stdout + ran.stderr;
    write_file(`${name}/dizzy.log`, log);
    print(ran.stdout.trimmed());
    tool::expect_clean_exit(`dizzy ${words.join(" ")} exits 0 with one record`, ran.code, list_files(directory), log);
    tool::expect_no_leak(`dizzy ${words.join(" ")} leaves nothing behind`, log);
    list_files(directory).some(|name| name.starts_with("run-"))
}

// Saves dizzy's comparison of two records of `keystone pressure`.
fn compare_records(binary, base, other) {
    let arguments = [binary, "keystone", "report", "--run", base, "--compare", other, "--format"];
    let table = command(arguments + ["table"], #{ quiet: true }).stdout;
    write_file("comparison.txt", table);
    write_file("comparison.html", command(arguments + ["html"], #{ quiet: true }).stdout);
    print(table.trimmed());
}

// A load is worth running without its metrics, so this only warns.
private fn metrics_export() {
    tolerate(|| {
        let address = tool::victoria_metrics().tunnel(tool::METRICS_PORT).address;
        if http(`http://${address}/health`).status != 200 {
            throw "it is not healthy";
        }
        tool::export_to(address)
    }, |error| {
        warn(`VictoriaMetrics cannot be reached, so dizzy exports nothing: ${error}`);
        #{}
    })
}

private fn kind_host_port() {
    let engine = setting("KIND_EXPERIMENTAL_PROVIDER");
    let node = `${setting("KIND_CLUSTER")}-control-plane`;
    let mapped = if has_program(engine) {
        command([engine, "port", node, "31443/tcp"], #{ check: false, quiet: true }).stdout
    } else {
        ""
    };
    let found = mapped.captures("(?m):([0-9]+)$");
    if found == () {
        warn(`${engine} names no host port for 31443 of ${node}: taking 443`);
        return 443;
    }
    parse_int(found[0])
}
