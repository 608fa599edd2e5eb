//! Each way to reach a cluster, the roles of `docs/rbac.yaml`, and what is said when something is lacking.

mod children;
mod clouds;
mod kubeconfigs;
mod witness;

use std::io::Write;
use std::net::TcpStream;
use std::sync::mpsc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::faults::toy::Toy;
use crate::support::cluster::manifest;
use crate::support::command::{overriding, run};
use crate::support::{Cluster, LABRIG, Ran, Workspace, has_root, proxy};

const LOOK: &str = "wait serviceaccount/default";

fn kubeconfig(here: &Workspace) -> Value {
    run(here.kubectl("config view --raw --flatten --output json")).exits(0).json()
}

fn token(config: &Value) -> String {
    config["users"][0]["user"]["token"].as_str().unwrap().into()
}

/// Apart from the line that names the cluster.
#[track_caller]
fn assert_one_line(ran: Ran, texts: &[&str]) {
    let ran = ran.exits(2).says(texts);
    let is_progress = |line: &&str| line.starts_with("cluster: ") || line.contains("waiting for an answer");
    assert_eq!(ran.stderr.lines().filter(|line| !is_progress(line)).count(), 1, "{ran}");
}

#[apply(case!)]
fn an_exec_plugin_gives_the_credentials_and_is_asked_again_when_they_expire() {
    let here = Cluster::shared().namespace("exec-plugin");
    let mut config = kubeconfig(&here);
    let status = json!({"token": token(&config), "expirationTimestamp": "2020-01-01T00:00:00Z"});
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
    let secret = token(&config);
    let mut with_plugin = |command: &str, script: &str| {
        let plugin = json!({"apiVersion": credential["apiVersion"], "command": command, "args": ["-c", script], "interactiveMode": "Never"});
        config["users"][0]["user"] = json!({"exec": plugin});
        here.write("plugged", config.to_string()).run(&format!("{LOOK} --kubeconfig plugged"))
    };
    here.write("credential", credential.to_string());

    with_plugin("sh", "echo asked >>calls; cat credential").exits(0);
    assert!(here.read("calls").lines().count() > 1);
    let failed = with_plugin("sh", "cat credential; echo 'log in first' >&2; exit 4").never_says(&[&secret]);
    assert_one_line(failed, &["the credential plugin sh failed", "log in first"]);
    let garbled = with_plugin("sh", "head -c -1 credential").never_says(&[&secret]);
    assert_one_line(garbled, &["printed no ExecCredential"]);
    assert_one_line(with_plugin("absent-plugin", ""), &["credential plugin cannot be started"]);
}

#[apply(case!)]
fn a_proxy_is_used_where_kubectl_uses_it() {
    let here = Cluster::shared().namespace("behind-proxy");
    let mut config = kubeconfig(&here);
    let server = config["clusters"][0]["cluster"]["server"].as_str().unwrap().replace("https://", "");
    let (asked, tunnels) = mpsc::channel();
    let address = proxy::serve(move |mut exchange| {
        asked.send(exchange.line().to_string()).unwrap();
        let (mut far, mut near) =
            (TcpStream::connect(&server).unwrap(), exchange.client.get_ref().try_clone().unwrap());
        near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let mut back = far.try_clone().unwrap();
        std::thread::spawn(move || std::io::copy(&mut back, &mut near));
        std::io::copy(&mut exchange.client, &mut far).ok();
    });
    let look = |config: &Value, proxy: String| {
        here.write("config", config.to_string());
        let command = here.labrig(&format!("{LOOK} --kubeconfig config")).before_spawn(move |process| {
            process.env("HTTPS_PROXY", &proxy).env_remove("NO_PROXY").env_remove("no_proxy");
            Ok(())
        });
        run(command).exits(0);
        tunnels.try_iter().last()
    };

    assert_eq!(look(&config, format!("http://{address}")), None, "loopback is exempt");
    let mut named = config.clone();
    named["clusters"][0]["cluster"]["proxy-url"] = format!("http://{address}").into();
    assert!(look(&named, String::new()).unwrap().starts_with("CONNECT 127.0.0.1:"));
    config["clusters"][0]["cluster"]["server"] = "https://lab.invalid:6443".into();
    config["clusters"][0]["cluster"]["tls-server-name"] = "127.0.0.1".into();
    for proxy in [format!("http://{address}"), address.to_string()] {
        assert!(look(&config, proxy).unwrap().starts_with("CONNECT lab.invalid:6443"));
    }
}

#[apply(case!)]
fn the_files_of_kubeconfig_are_merged_and_a_missing_one_is_passed_over() {
    let here = Cluster::shared().namespace("merged");
    let config = kubeconfig(&here);
    let contexts = json!({"current-context": config["current-context"], "contexts": config["contexts"]});
    let rest = json!({"current-context": "other", "clusters": config["clusters"], "users": config["users"]});
    here.write("my contexts", format!("\u{feff}{contexts:#}").replace('\n', "\r\n"))
        .write("rest", rest.to_string());
    let look = |files: &str| run(overriding(here.labrig(LOOK), "KUBECONFIG", files));
    look("absent:my contexts::rest").exits(0).says(&["merged/default"]);
    assert_one_line(look("rest:my contexts"), &["no context \"other\""]);
    assert_one_line(look("absent"), &["there is no kubeconfig", "absent"]);
}

/// In a mount namespace that has the account's files where a kubelet puts them.
#[apply(case!)]
fn a_pod_uses_its_own_account_unless_it_has_a_kubeconfig() {
    if !has_root("the in-cluster account") {
        return;
    }
    let here = Cluster::shared().namespace("in-cluster");
    let config = kubeconfig(&here);
    let cluster = &config["clusters"][0]["cluster"];
    let pod = Workspace::new();
    pod.write("account/token", token(&config)).write("account/namespace", "in-cluster");
    pod.write(
        "account/ca.crt",
        BASE64_STANDARD.decode(cluster["certificate-authority-data"].as_str().unwrap()).unwrap(),
    );
    let script = format!(
        "mount -t tmpfs none /var/run; mkdir -p /var/run/secrets/kubernetes.io
        cp -r account /var/run/secrets/kubernetes.io/serviceaccount
        KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT={} exec \"$0\" \"$@\"",
        cluster["server"].as_str().unwrap().rsplit(':').next().unwrap()
    );
    let labrig =
        |verb, what| run(pod.command("unshare", &["--mount", "sh", "-ec", &script, LABRIG, verb, what]));
    let look = || labrig("wait", "serviceaccount/default");
    look().exits(0).says(&["context in-cluster", "in-cluster/default"]);
    let child = r#"["kubectl", "--context", cluster().context, "--cache-dir", "cache", "get", "sa", "default", "-o", "yaml"]"#;
    pod.write("child.rhai", format!(r#"task("a", || print(command({child}).stdout));"#));
    labrig("run", "child.rhai").exits(0).says(&["namespace: in-cluster"]);
    std::fs::write(&pod.kubeconfig, "clusters: [").unwrap();
    assert_one_line(look(), &["kubeconfig"]);
}

#[apply(case!)]
fn what_is_lacking_takes_one_line() {
    let here = Cluster::shared().namespace("lacking");
    here.write("base/kustomization.yaml", "resources: [a.yaml]")
        .write("base/a.yaml", manifest("v1", "ConfigMap", "a", ""));
    here.act_as("nobody", &[]);
    assert_one_line(
        here.run("apply -f base/a.yaml --kubeconfig nobody"),
        &["cannot get resource \"configmaps\""],
    );
    assert_one_line(
        here.run(&format!("{LOOK} --kubeconfig nobody")),
        &["cannot list resource \"serviceaccounts\""],
    );

    let mut config = kubeconfig(&here);
    config["users"][0]["user"]["token"] = "expired-token".into();
    let expired = here.write("config", config.to_string()).run(&format!("{LOOK} --kubeconfig config"));
    assert_one_line(expired, &["does not accept the credentials", "expired"]);

    let (gone, _proxy) = proxy::through(&here, |_, _| {});
    assert_one_line(gone.run(LOOK), &["cannot reach http://127.0.0.1"]);

    let without_tools = overriding(here.labrig("apply -k base"), "PATH", "/nowhere");
    assert_one_line(run(without_tools), &["neither kustomize nor kubectl is on the PATH"]);

    if has_root("a full disk") {
        let script = format!(
            "mkdir full; mount -t tmpfs -o size=4k none full; echo >full/all; exec \"$0\" {LOOK} --out full/run"
        );
        let full = run(here.command("unshare", &["--mount", "sh", "-ec", &script, LABRIG]));
        assert_one_line(full, &["full/run", "No space left on device"]);
    }
}

#[apply(case!)]
fn the_documented_roles_suffice() {
    let Some(toy) = Toy::deploy("roles") else { return };
    toy.act_as("reader", &["read"])
        .act_as("prober", &["read", "probe"])
        .act_as("breaker", &["read", "fault"]);
    toy.run("status --kubeconfig reader").exits(0).says(&["lock: free"]);
    toy.run("wait deployment/web --kubeconfig reader").exits(0);
    toy.run("probe ports --kubeconfig reader").exits(2).says(&["cannot patch resource \"pods\""]);
    toy.run("probe ports --kubeconfig prober --set NODE_PORTS_TCP=16514").exits(0);
    toy.run("probe nodes --kubeconfig prober").exits(1).says(&["FAIL: 0 ERROR"]);
    toy.run("recover --kubeconfig prober").exits(2).says(&["cannot create resource"]);
    toy.run("recover --kubeconfig breaker").exits(0);

    toy.write("exec.rhai", r#"task("a", || object("Deployment", "web").exec(["true"]));"#);
    toy.run("run exec.rhai --kubeconfig reader")
        .exits(2)
        .says(&["get and create on the resource \"pods/exec\" in roles"]);
    toy.run("run exec.rhai --kubeconfig breaker").exits(0);
}
