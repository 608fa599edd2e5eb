//! A marked secret in every place that one can be, and none in what labrig shows or keeps.
//! `stack` does the same for a deploy's generated passwords and OpenBao's keys.

use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::cluster::{manifest, template};
use crate::support::command::{run, succeed};
use crate::support::machine::quiet_machine;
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

#[apply(case!)]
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

#[apply(case!)]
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

#[apply(case!)]
fn those_of_secrets_with_a_slip_and_of_refused_patches() {
    let here = Cluster::shared().namespace("secret-slips");
    let slips = [
        ("Secret", "stringData: {token:MARKED-no-space}"),
        ("Secret", "stringData: [[MARKED-listed]]"),
        ("Secret", "data: {a: {b: MARKED-nested}}"),
        ("SECRET", "stringData: {a: MARKED-kind, b: MARKED}"),
    ];
    let mut runs = Vec::new();
    for (number, (kind, rest)) in slips.iter().enumerate() {
        here.write("slip.yaml", manifest("v1", kind, "slip", rest));
        runs.push(here.run(&format!("apply -f slip.yaml --dry-run --out runs/{number}")));
    }
    here.write("top/kustomization.yaml", "resources: [../base]").write(
        "base/kustomization.yaml",
        "secretGenerator: [{name: made, literals: [good=MARKED-beside, 'bad MARKED-literal']}]",
    );
    runs.push(here.run("apply -k top --out runs/kustomize").exits(2).says(&["literal"]));

    here.create(&manifest("v1", "Secret", "patched", ""));
    let patch = r#"let value = "MAR" + "KED-in-a-patch";
        task("a", || object("Secret", "patched").patch([#{ op: "add", path: "/data", value: #{ a: value } }], #{ type: "json" }));
        task("b", || { let other = "MAR" + "KED-merged"; object("Secret", "patched").patch(#{ stringData: [other] }); });"#;
    here.write("s.rhai", patch);
    runs.extend(["a", "b"].map(|task| here.run(&format!("run s.rhai {task} --out runs/{task}")).exits(2)));
    assert_unseen(&here, &runs);
}

#[apply(case!)]
fn those_in_urls() {
    let here = Workspace::new();
    let server = proxy::serve(|exchange| {
        let said = exchange.head.clone();
        exchange.reply(200, &said);
    });
    let script = r#"
        let mirror = setting("MIRROR", "", "");
        let unused = setting("UNUSED", "", "");
        task("a", || {
            print(read_file(download(mirror)));
            print(unused.split("@")[0].split(":")[2]);
        });"#;
    here.write("s.rhai", script);
    let scenario = |arguments: &str| {
        let command =
            here.labrig(&format!("{arguments} --set MIRROR=http://me:MARKED%2Fmirror@{server}/file"));
        let command = command.env("UNUSED", "amqp://me:MARKED/unescaped@mq");
        run(command.env("LABRIG_CACHE", here.path("cache")))
    };
    let runs = [
        scenario("run s.rhai --out runs/1").exits(0).says(&["Basic [redacted]"]),
        scenario("list s.rhai").exits(0).says(&["amqp://me:[redacted]@mq"]),
    ];
    assert!(here.all_text("state/checksums").ends_with(&format!("  http://{server}/file\n")));
    assert_unseen(&here, &runs);
}

#[apply(case!)]
fn diagnostics_hold_no_configuration_and_no_other_namespace() {
    let elsewhere = Cluster::shared().namespace("secret-elsewhere");
    let here = Cluster::shared().namespace("secret-diagnostics");
    let container = json!({
        "name": "main", "image": "registry.invalid/app:1", "args": ["--dsn", "MARKED-argument"],
        "env": [{"name": "GREETING", "value": "MARKED-literal"}, {"name": "DB_PASSWORD", "value": "MARKED-repeated"}],
        "readinessProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "X", "value": "MARKED-header"}]}},
    });
    let labels = json!({"app": "a"});
    let template = json!({"metadata": {"labels": labels, "annotations": {"note": "MARKED-annotation"}}, "spec": {"containers": [container]}});
    let spec = format!("spec: {}", json!({"selector": {"matchLabels": labels}, "template": template}));
    succeed(
        here.write("own.yaml", manifest("apps/v1", "Deployment", "own", &spec)).kubectl("apply -f own.yaml"),
    );
    elsewhere.create(&manifest("apps/v1", "Deployment", "of-a-stranger", &spec));
    let event = |namespace: &str, message: &str| {
        let rest = json!({"kind": "Deployment", "name": "own", "namespace": namespace});
        manifest("v1", "Event", "told", &format!("message: {message}, involvedObject: {rest}"))
    };
    here.create(&event("secret-diagnostics", "cannot log in with MARKED-repeated"));
    elsewhere.create(&event("secret-elsewhere", "news of-a-stranger"));

    let ran = here.run("wait deployment/own --timeout 1s --out runs/1").exits(1);
    assert!(here.read("runs/1/diagnostics/events.txt").contains("cannot log in with [redacted]"));
    let objects = here.read("runs/1/diagnostics/objects.yaml");
    assert!(
        ["registry.invalid/app:1", "GREETING", "replicas: 1"].iter().all(|kept| objects.contains(kept)),
        "{objects}"
    );
    assert!(!here.all_text("runs").contains("of-a-stranger"));
    assert_unseen(&here, &[ran]);
}

#[apply(case!)]
fn text_from_the_cluster_commands_no_runner_and_reorders_nothing() {
    let here = Cluster::shared().namespace("secret-commands");
    let note = json!({"note": "one\n\t::add-mask::a\r::error::b ##[group]c \u{202e}d"});
    here.create(&manifest("v1", "ConfigMap", "hostile", &format!("data: {note}")));
    let script = r#"task("a", || {
        let note = object("ConfigMap", "hostile").get().data.note;
        print(note);
        warn(note);
        fail(note);
    });"#;
    here.write("s.rhai", script);
    for format in ["human", "json"] {
        let printed =
            here.run(&format!("run s.rhai --format {format} --out runs/{format}")).exits(1).to_string();
        let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
        assert_eq!(printed.split(['\n', '\r']).find(is_command), None);
        assert!(printed.contains("add-mask") && !(printed + &here.all_text("runs")).contains('\u{202e}'));
    }
}

/// No pod runs here, so each read fails. The value is masked only if its Secret was read before that.
#[apply(case!)]
fn every_way_to_a_pods_output_learns_its_secrets_first() {
    let here = Cluster::shared().namespace("secret-ways");
    let spec = "spec: {serviceAccountName: own, containers: [{name: main, image: none, envFrom: [{secretRef: {name: given}}]}]}";
    here.create(&manifest("v1", "Secret", "given", "stringData: {KEY: MARKED-for-the-pod}"));
    here.create(&(manifest("v1", "ServiceAccount", "own", "") + &manifest("v1", "Pod", "idle", spec)));
    let after = |read: &str| {
        here.task(&format!(r#"tolerate(|| object("Pod", "idle").{read}); print("MAR" + "KED-for-the-pod");"#))
    };
    after("get()").exits(0).says(&[MARK]);
    for read in ["logs()", r#"exec(["true"], #{ timeout: "20s" })"#, r#"terminal(["sh"])"#] {
        after(read).says(&["[redacted]"]).never_says(&[MARK]);
    }
}

#[apply(case!)]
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

#[apply(case!)]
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
