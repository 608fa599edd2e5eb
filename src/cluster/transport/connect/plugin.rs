//! A kubeconfig's exec plugin. It runs within the request that needs it, and ends with that.

use std::io::{ErrorKind, IsTerminal, stderr, stdin};
use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::event::secrets;
use crate::manifest;

/// Less than a request has, so that the message names the plugin.
const LONGEST: Duration = Duration::from_secs(30);
/// Somebody may be logging in with a browser.
const LONGEST_AT_A_TERMINAL: Duration = Duration::from_secs(300);
/// Even an operation that only looks once has to log in.
const SHORTEST: Duration = Duration::from_secs(5);
/// So that a token does not expire on its way.
const MARGIN: Duration = Duration::from_secs(10);

const CLUSTER_EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Plugin {
    api_version: String,
    command: String,
    args: Vec<String>,
    env: Vec<Variable>,
    install_hint: Option<String>,
    provide_cluster_info: bool,
    interactive_mode: Mode,
}

#[derive(Clone, Deserialize)]
struct Variable {
    name: String,
    value: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
enum Mode {
    Never,
    #[default]
    IfAvailable,
    Always,
}

pub struct Issued {
    pub token: Option<String>,
    pub identity: Option<(String, String)>,
    pub expires: Option<Timestamp>,
}

/// Kills the plugin, and what it started if it leads a process group.
struct Running(Arc<duct::Handle>);

impl Plugin {
    /// `cluster` is the kubeconfig's entry, and `authorities` the PEM that it names.
    pub async fn ask(&self, cluster: &Value, authorities: Option<&str>, timeout: Duration) -> Result<Issued> {
        let name = &self.command;
        let at_a_terminal = stdin().is_terminal();
        if name.is_empty() {
            bail!("the kubeconfig's credential plugin has no command");
        } else if self.interactive_mode == Mode::Always && !at_a_terminal {
            bail!("the credential plugin {name} has interactiveMode Always, and stdin is not a terminal");
        }
        let mut spec = json!({"interactive": at_a_terminal && self.interactive_mode != Mode::Never});
        if self.provide_cluster_info {
            spec["cluster"] = cluster_info(cluster, authorities);
        }
        let running = self.start(spec, at_a_terminal)?;
        let handle = running.0.clone();
        let ended = tokio::task::spawn_blocking(move || handle.wait().cloned());
        let limit = timeout.clamp(SHORTEST, if at_a_terminal { LONGEST_AT_A_TERMINAL } else { LONGEST });
        let Ok(output) = tokio::time::timeout(limit, ended).await else {
            bail!("the credential plugin {name} had not finished after {}", text::duration(limit))
        };
        let output = output.context(name)?.context(name)?;
        // What it wrote to stdout is never shown: that may hold a token.
        let issued = issued(&String::from_utf8_lossy(&output.stdout));
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let last_words = said.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
            bail!("the credential plugin {name} failed with {}{last_words}", output.status);
        }
        let lack = "printed no ExecCredential with a token, or with a certificate and its key";
        issued.ok_or_else(|| Error::harness(format!("the credential plugin {name} {lack}")))
    }

    fn start(&self, spec: Value, at_a_terminal: bool) -> Result<Running> {
        let is_interactive = spec["interactive"] == true;
        let request = json!({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": spec});
        let mut command =
            duct::cmd(&self.command, &self.args).env("KUBERNETES_EXEC_INFO", request.to_string());
        // Of two values duct takes the first, and kubectl the last.
        for Variable { name, value } in self.env.iter().rev() {
            command = command.env(name, value.as_deref().unwrap_or_default());
        }
        if !is_interactive {
            command = command.stdin_null();
        }
        // Otherwise it may show a link or a code there.
        if self.interactive_mode == Mode::Never && !stderr().is_terminal() {
            command = command.stderr_capture();
        }
        let confine = move |process: &mut std::process::Command| {
            // Only the foreground group may read the terminal.
            if !at_a_terminal {
                process.process_group(0);
            }
            // A watch in the background is not dropped when labrig exits.
            #[cfg(target_os = "linux")]
            // SAFETY: prctl is async-signal-safe.
            unsafe {
                process.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?));
            }
            Ok(())
        };
        let refusal = format!("the kubeconfig's credential plugin cannot be started: {}", self.command);
        match (command.stdout_capture().unchecked().before_spawn(confine).start(), &self.install_hint) {
            (Err(error), Some(hint)) if error.kind() == ErrorKind::NotFound => {
                bail!("{refusal} is not installed\n{}", text::indent(hint.trim()))
            }
            (started, _) => Ok(Running(Arc::new(started.context(refusal)?))),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // One that has ended may have left a browser or an agent running on purpose.
        if !matches!(self.0.try_wait(), Ok(Some(_))) {
            self.0.pids().into_iter().for_each(|pid| _ = killpg(Pid::from_raw(pid as i32), Signal::SIGKILL));
            self.0.kill().ok();
        }
    }
}

fn cluster_info(cluster: &Value, authorities: Option<&str>) -> Value {
    let mut extensions = cluster["extensions"].as_array().into_iter().flatten();
    let mut info = json!({
        "config": extensions.find(|named| named["name"] == CLUSTER_EXTENSION).map(|named| &named["extension"]),
    });
    for field in ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"]
    {
        if let Some(value) = cluster.get(field) {
            info[field] = value.clone();
        }
    }
    if let Some(pem) = authorities {
        info["certificate-authority-data"] = BASE64_STANDARD.encode(pem).into();
    }
    info
}

fn issued(stdout: &str) -> Option<Issued> {
    let answer = manifest::documents(stdout).ok()?.into_iter().next()?.value;
    let field =
        |name: &str| answer["status"][name].as_str().filter(|text| !text.is_empty()).map(String::from);
    let (token, identity) = (field("token"), field("clientCertificateData").zip(field("clientKeyData")));
    token.iter().for_each(|token| secrets::register(token));
    let expires = field("expirationTimestamp").map(|time| time.parse::<Timestamp>()).transpose().ok()?;
    // Go writes "never" as the year 1.
    let expires = expires.filter(|time| *time >= Timestamp::UNIX_EPOCH).map(|time| time - MARGIN);
    (token.is_some() || identity.is_some()).then_some(Issued { token, identity, expires })
}
