//! A marked secret in every place that one can be, and none in what labrig shows or keeps.
//! `stack` does the same for a deploy's generated passwords and OpenBao's keys.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::cluster::{manifest, quiet_machine, template};
use crate::support::command::{run, succeed};
use crate::support::{Cluster, Ran, Workspace, has_root, proxy};

const MARK: &str = "MARKED";

/// Also in base64, at each of its three alignments.
#[track_caller]
fn assert_unseen(here: &Workspace, runs: &[Ran]) {
    let printed: String = runs.iter().map(Ran::to_string).collect();
    let all = printed + &here.all_text("runs");
    assert!(all.contains("[redacted]"), "{all}");
    for form in [MARK, "TUFSS0VE", "1BUktFR", "NQVJLRU", "86420975"] {
        assert_eq!(all.lines().find(|line| line.contains(form)), None);
    }
}

#[test]
fn those_of_manifests_and_live_objects() {
    let here = Cluster::shared().namespace("secret-manifests");
    let secret = |name: &str, rest: &str| manifest("v1", "Secret", name, rest);
    let encoded = format!("data: {{a: {}}}", BASE64_STANDARD.encode("MARKED-encoded"));
    let list = json!({"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "listed"}, "stringData": {"a": "MARKED-listed"}}]});
    here.write("good.yaml", secret("plain", "stringData: {a: MARKED-plain}") + &secret("encoded", &encoded))
        .write("list.json", list.to_string())
        .write(
            "copy.yaml",
            secret("plain", "stringData: {a: MARKED-changed}")
                + &manifest("v1", "ConfigMap", "copy", "data: {a: MARKED-changed}"),
        )
        .write(
            "refused.yaml",
            secret("number", "stringData: {a: 86420975}") + &secret("raw", "data: {a: MARKED-raw!}"),
        )
        .write("broken.yaml", secret("broken", "stringData: {a: MARKED-broken: b: c}"))
        .write("made/kustomization.yaml", "secretGenerator: [{name: made, literals: [a=MARKED-generated]}]");
    here.write("adopted.yaml", secret("adopted", "stringData: {a: MARKED-in-the-annotation}"));
    succeed(here.kubectl("apply -f adopted.yaml"));
    let script = r#"task("a", || {
        print(objects("Secret").list().to_json());
        print(api_get("/api/v1/namespaces/secret-manifests/secrets").to_json());
        object("Secret", "plain").patch(#{ stringData: #{ b: "MAR" + "KED-patched" } });
        let read = object("Secret", "plain").secret_value("b");
        write_file("note", read);
        expect(read, false, url_encode(read));
    });"#;
    here.write("s.rhai", script);

    let commands = [
        ("apply -f good.yaml -f list.json -f adopted.yaml -k made --dry-run", 0),
        ("apply -f good.yaml -f list.json -k made --wait --format json", 0),
        ("apply -f copy.yaml --dry-run", 0),
        ("apply -f refused.yaml", 2),
        ("apply -f broken.yaml", 2),
        ("explain -f good.yaml --format json", 0),
        ("run s.rhai", 1),
    ];
    let runs = commands
        .iter()
        .zip(1..)
        .map(|((command, code), number)| here.run(&format!("{command} --out runs/{number}")).exits(*code));
    assert_unseen(&here, &runs.collect::<Vec<_>>());
}

#[test]
fn those_of_settings_requests_and_credentials() {
    let here = Cluster::shared().namespace("secret-settings");
    // It answers with all that it was sent.
    let echo = proxy::serve(|mut exchange| {
        let said = format!("{} {}", exchange.head.clone(), exchange.body());
        exchange.reply(500, &said);
    });
    let clouds = json!({"clouds": {"lab": {"auth": {"auth_url": format!("http://{echo}"), "username": "u", "project_name": "p", "password": "MARKED-cloud"}}}});
    let script = r#"
        let given = setting("GIVEN", "", "", #{ secret: true });
        let inherited = setting("INHERITED", "", "", #{ secret: true });
        let echo = setting("ECHO", "", "");
        task("a", || {
            let mark = "MAR" + "KED";
            print(`${given} ${inherited} ${secret(mark + "-made")} ${base64_encode(given)}`);
            let headers = #{ Authorization: `Bearer ${mark}-bearer`, "X-Api-Key": `${mark}-key`, Cookie: `id=${mark}-cookie` };
            print(http(`http://${echo}/?q=${url_encode(given)}`, #{ headers: headers }).body);
            try { http(`http://user:${mark}-in-url@127.0.0.1:1/`); } catch (error) { warn(error.message); }
            try { openstack(#{ cloud: "lab" }); } catch (error) { warn(error.message); }
            print(read_file("clouds.yaml"));
            print(command(["sh", "-c", "cat; echo $KEY"], #{ stdin: given, env: #{ KEY: inherited } }).stdout);
            try { command(["touch", "ran", given]); } catch (error) { warn(error.message); }
            try { object("Pod", "any").exec(["echo", inherited]); } catch (error) { warn(error.message); }
            throw given;
        });
        task("keep", #{ on_request: true }, || write_file("kept", given, #{ credential: true }));"#;
    here.write("clouds.yaml", clouds.to_string()).write("s.rhai", script);
    let scenario = |arguments: &str| {
        let command = here.labrig(&format!("{arguments} --set GIVEN=MARKED/given --set ECHO={echo}"));
        run(command.env("INHERITED", "MARKED-inherited"))
    };
    let mut runs = vec![
        scenario("run s.rhai --out runs/1").exits(2).says(&["touch: the argument", "echo: the argument"]),
        scenario("plan s.rhai --out runs/2"),
        scenario("list s.rhai --format json").exits(0),
        scenario("run s.rhai keep --out credentials").exits(0),
    ];
    assert!(!here.path("ran").exists());
    assert_eq!(here.path("credentials/kept").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let cluster =
        json!({"server": "https://127.0.0.1:1", "proxy-url": "http://user:MARKED-proxy@127.0.0.1:1"});
    let config = json!({
        "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": {"token": "MARKED-token"}}],
    });
    here.write("unreachable", config.to_string())
        .write("broken", config.to_string().replace("-token\"", "-token\" x"));
    runs.extend(
        ["unreachable", "broken"]
            .map(|file| here.run(&format!("wait cm/a --kubeconfig {file} --out runs/{file}")).exits(2)),
    );
    assert_unseen(&here, &runs);
}

#[test]
fn those_that_only_a_pod_was_given() {
    let Some(_alone) = has_root("a pod's secrets").then(quiet_machine) else { return };
    let here = Cluster::with_nodes().namespace("secret-pods");
    here.create(
        &["variable", "file"]
            .map(|name| manifest("v1", "Secret", name, &format!("stringData: {{KEY: MARKED-in-a-{name}}}")))
            .concat(),
    );
    let given = |script: &str| {
        template("leaks", script, "Never")
            .replace("name: main,", "name: main, envFrom: [{secretRef: {name: variable}}], volumeMounts: [{name: file, mountPath: /file}],")
            .replace("containers:", "volumes: [{name: file, secret: {secretName: file}}], containers:")
    };
    let job = |name: &str, script: &str| {
        manifest("batch/v1", "Job", name, &format!("spec: {{backoffLimit: 0, template: {}}}", given(script)))
    };
    here.create(&(job("fails", "echo $KEY; cat /file/KEY; exit 1") + &job("stays", "sleep 3600")));
    let exec = r#"task("a", || {
        objects("Pod", #{ labels: "job-name=stays" }).wait_ready().exec(["sh", "-c", "echo $KEY >&2; exit 1"]);
    });"#;
    let runs = [
        here.run("wait job/fails --out runs/1").exits(1).says(&["| [redacted]"]),
        here.run("status").exits(0),
        here.write("s.rhai", exec)
            .run("run s.rhai --out runs/2")
            .exits(1)
            .says(&["exit code 1", "[redacted]"]),
    ];
    assert!(here.all_text("runs/1/diagnostics/logs").contains("[redacted]"));
    assert_unseen(&here, &runs);
    succeed(here.kubectl("delete namespace secret-pods --wait=false"));
}

#[test]
fn a_sandboxs_credentials_are_for_its_owner_only() {
    let cluster = Cluster::shared();
    let token = succeed(cluster.workspace().kubectl("config view --raw --output jsonpath={..token}"));
    let files = walkdir::WalkDir::new(&cluster.state)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let holds_one = |text: String| text.contains("PRIVATE KEY") || text.contains(&token);
    let credentials: Vec<_> =
        files.filter(|file| std::fs::read_to_string(file.path()).is_ok_and(holds_one)).collect();
    assert!(credentials.len() > 2);
    for file in credentials {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
    assert_eq!(cluster.state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
