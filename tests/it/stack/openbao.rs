//! OpenBao's keys are never lost, and a restarted cluster of three is unsealed.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::cycle::assert_no_secret_shown;
use super::lab::{AS_EXTERNAL, Lab};
use super::snapshot::Snapshot;
use super::{tree, vault};
use crate::support::cluster::manifest;
use crate::support::command::{run, succeed};
use crate::support::{Running, eventually};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const SECRETS: &str =
    "[{apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [secrets]}]";
const IS_KEYS: &str = "object.metadata.name == 'openbao-init-keys'";

#[apply(full_case!)]
fn the_keys_outlive_a_forbidden_secret_and_a_kill() {
    let Some(lab) = Lab::start("OpenBao's init", "") else { return };
    forbid_the_secret(&lab);
    lab.run("up openbao").exits(2).says(&["OpenBao was not initialised", "no keys here"]);
    assert_eq!(vault::seal_status(&lab, "openbao-0")["initialized"], false);
    succeed(lab.kubectl("delete validatingadmissionpolicybinding keys"));
    eventually("the policy to end", || run(create_in_default(&lab, "--dry-run=server")).code == Some(0));

    hold_the_real_write(&lab);
    let deploy = Running::start(lab.labrig("up openbao"));
    eventually("the rescue file", || !rescue_files(&lab).is_empty() || deploy.has_ended());
    let killed = deploy.signal(Signal::SIGKILL).finish();
    lab.write("runs/killed.txt", killed.to_string());
    let [file] = rescue_files(&lab).try_into().unwrap_or_else(|_| panic!("{killed}"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!lab.exists(vault::KEYS));
    assert_eq!(vault::seal_status(&lab, "openbao-0")["initialized"], true);
    let rescued: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();

    succeed(lab.kubectl("delete validatingwebhookconfiguration keys"));
    lab.run("up").exits(0).says(&["resuming with the keys in"]);
    assert_eq!(vault::keys(&lab), rescued["keys"]);
    assert_eq!(rescued["keys"]["unseal_keys_b64"].as_array().unwrap().len(), 5);
    assert_eq!(rescue_files(&lab), [] as [PathBuf; 0]);
    assert_no_secret_shown(&lab, &Snapshot::of(&lab, "secrets"));

    succeed(lab.kubectl(&format!("delete {}", vault::KEYS)));
    vault::restart(&lab, &["openbao-0"]);
    lab.run("up openbao").exits(1).says(&["openbao-init-keys", "restore the Secret"]);
    lab.finish();
}

#[apply(full_case!)]
fn three_restarted_servers_are_unsealed_by_deploy_and_by_teardown() {
    let Some(lab) = Lab::start("OpenBao with three servers", "") else {
        return;
    };
    let three = json!({
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": "openbao", "namespace": "shared-services"},
        "spec": {"values": {"server": {"ha": {"enabled": true, "replicas": 3}}}},
    });
    tree::bundled(&lab);
    tree::extend(&lab, "overlays/kind/base", &[three], "");
    let pods = ["openbao-0", "openbao-1", "openbao-2"];
    let clusters = || pods.map(|pod| vault::seal_status(&lab, pod)["cluster_id"].clone());

    lab.run("up secret-store --overlays tree").exits(0);
    // Only an unsealed server tells which cluster it is in.
    let first = clusters();
    assert!(first[0].is_string() && first.iter().all(|id| *id == first[0]), "{first:?}");
    for command in ["up openbao-unseal --overlays tree".into(), format!("down unseal {AS_EXTERNAL}")] {
        vault::restart(&lab, &pods);
        lab.run(&command).exits(0);
        assert_eq!(clusters(), first);
    }
    lab.finish();
}

fn rescue_files(lab: &Lab) -> Vec<PathBuf> {
    let files = std::fs::read_dir(lab.path("state/openbao")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("json".as_ref())).collect()
}

/// A Secret of the same name shows when the API server has taken up an admission rule.
fn create_in_default(lab: &Lab, flags: &str) -> duct::Expression {
    succeed(lab.kubectl("delete secret openbao-init-keys --ignore-not-found"));
    lab.kubectl(&format!("create secret generic openbao-init-keys {flags}"))
}

fn forbid_the_secret(lab: &Lab) {
    let policy = format!(
        r#"spec: {{matchConstraints: {{resourceRules: {SECRETS}}}, validations: [{{expression: "!({IS_KEYS})", message: no keys here}}]}}"#
    );
    let binding = "spec: {policyName: keys, validationActions: [Deny]}";
    lab.create(&manifest(ADMISSION, "ValidatingAdmissionPolicy", "keys", &policy));
    lab.create(&manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", "keys", binding));
    eventually("the policy", || {
        run(create_in_default(lab, "--dry-run=server")).stderr.contains("no keys here")
    });
}

/// A webhook that hangs up on every write but a dry run, so that labrig keeps trying.
fn hold_the_real_write(lab: &Lab) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = format!(
        r#"webhooks: [{{name: keys.example.org, sideEffects: None, admissionReviewVersions: [v1], rules: {SECRETS},
          clientConfig: {{url: "https://{}"}}, matchConditions: [{{name: real, expression: "{IS_KEYS} && !request.dryRun"}}]}}]"#,
        listener.local_addr().unwrap()
    );
    std::thread::spawn(move || listener.incoming().for_each(drop));
    lab.create(&manifest(ADMISSION, "ValidatingWebhookConfiguration", "keys", &webhook));
    eventually("the webhook", || run(create_in_default(lab, "")).stderr.contains("keys.example.org"));
}
