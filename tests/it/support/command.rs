//! Commands with a timeout, and what they printed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use duct::{Expression, Handle, cmd};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use super::{LABRIG, eventually};

/// A command may have to fill the cache first.
pub const TIMEOUT: Duration = Duration::from_secs(1200);

/// The pinned kubectl, kustomize and servers.
pub static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| succeed(cmd!(LABRIG, "sandbox", "tools")).into());

/// The `PATH` with those tools first.
pub static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let own = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths([TOOLS.clone()].into_iter().chain(std::env::split_paths(&own))).unwrap()
});

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A command in the background. It is killed if the test ends first.
pub struct Running {
    handle: Handle,
    output: TempDir,
}

/// A test's own directory. Commands run in it, keep their state in it, and see no cluster of the user's.
pub struct Workspace {
    directory: TempDir,
    pub kubeconfig: PathBuf,
}

/// Ends only when the command has closed both streams, so a child that keeps one fails the test.
pub fn run(command: Expression) -> Ran {
    let running = command.stdin_null().stdout_capture().stderr_capture().unchecked().start().unwrap();
    let Some(output) = running.wait_timeout(TIMEOUT).unwrap() else {
        running.kill().unwrap();
        panic!("{command:?} timed out");
    };
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Returns stdout.
#[track_caller]
pub fn succeed(command: Expression) -> String {
    run(command).exits(0).stdout
}

/// Returns stderr.
#[track_caller]
pub fn refusal(command: Expression) -> String {
    run(command).exits(2).stderr
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Each text is on stdout or stderr.
    #[track_caller]
    pub fn says(self, texts: &[&str]) -> Self {
        for text in texts {
            assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in {self}");
        }
        self
    }

    #[track_caller]
    pub fn never_says(self, texts: &[&str]) -> Self {
        for text in texts {
            assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} is in {self}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit {:?}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

impl Running {
    pub fn start(command: Expression) -> Self {
        let output = TempDir::new().unwrap();
        let command = command.stdout_path(output.path().join("out")).stderr_path(output.path().join("err"));
        Self { handle: command.stdin_null().unchecked().start().unwrap(), output }
    }

    /// Waits until the command has printed `text`, and fails if it ends without.
    #[track_caller]
    pub fn until(&self, text: &str) -> &Self {
        eventually(text, || {
            let has_ended = self.has_ended();
            let so_far = self.so_far(None);
            let is_there = so_far.stdout.contains(text) || so_far.stderr.contains(text);
            assert!(is_there || !has_ended, "it ended without {text:?}: {so_far}");
            is_there
        });
        self
    }

    pub fn has_ended(&self) -> bool {
        self.handle.try_wait().unwrap().is_some()
    }

    pub fn signal(&self, signal: Signal) -> &Self {
        kill(Pid::from_raw(self.handle.pids()[0] as i32), signal).unwrap();
        self
    }

    #[track_caller]
    pub fn finish(&self) -> Ran {
        let ended = self.handle.wait_timeout(TIMEOUT).unwrap();
        self.so_far(ended.unwrap_or_else(|| panic!("timed out: {}", self.so_far(None))).status.code())
    }

    pub fn so_far(&self, code: Option<i32>) -> Ran {
        let read = |name| {
            String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).trim_end().into()
        };
        Ran { code, stdout: read("out"), stderr: read("err") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.handle.kill().ok();
    }
}

impl Workspace {
    pub fn new() -> Self {
        let directory = TempDir::new().unwrap();
        Self { kubeconfig: directory.path().join("no-kubeconfig"), directory }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The whole lines of a run directory's `events.jsonl`, also while it is being written.
    pub fn events(&self, run_directory: &str) -> Vec<Value> {
        let log = fs::read_to_string(self.path(run_directory).join("events.jsonl")).unwrap_or_default();
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Everything in the files below a directory, to look for what must not be there.
    pub fn all_text(&self, directory: &str) -> String {
        let files = walkdir::WalkDir::new(self.path(directory)).into_iter().map(Result::unwrap);
        files
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| fs::read_to_string(entry.path()).unwrap())
            .collect()
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Expression {
        let command = cmd(program.as_ref().as_os_str(), arguments).dir(self.directory.path());
        let command = command.env("KUBECONFIG", &self.kubeconfig).env("LABRIG_STATE", self.path("state"));
        ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "KUBERNETES_SERVICE_HOST"]
            .iter()
            .fold(command.env("PATH", &*PATH), |command, name| command.env_remove(name))
    }

    /// The arguments are split at white space.
    pub fn labrig(&self, arguments: &str) -> Expression {
        self.command(LABRIG, &arguments.split_whitespace().collect::<Vec<_>>())
    }

    /// With a kubeconfig from `act_as`. An outer `env` would lose to the one that `command` sets.
    pub fn labrig_as(&self, account: &str, arguments: &str) -> Expression {
        let kubeconfig = self.path(account);
        self.labrig(arguments).before_spawn(move |command| {
            command.env("KUBECONFIG", &kubeconfig);
            Ok(())
        })
    }

    pub fn run(&self, arguments: &str) -> Ran {
        run(self.labrig(arguments))
    }

    pub fn start(&self, arguments: &str) -> Running {
        Running::start(self.labrig(arguments))
    }

    /// Runs a scenario of one task with this body.
    pub fn task(&self, body: &str) -> Ran {
        self.start_task(body).finish()
    }

    pub fn start_task(&self, body: &str) -> Running {
        self.write("one.rhai", format!("task(\"one\", || {{ {body} }});")).start("run one.rhai")
    }

    /// Writes a self-signed `NAME.crt` for 127.0.0.1, and its `NAME.key`.
    pub fn certificate(&self, name: &str) {
        let request = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -keyout {name}.key -out {name}.crt \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        );
        succeed(self.command("openssl", &request.split(' ').collect::<Vec<_>>()));
    }

    /// Starts a server of `tests/support`, and returns it with its port.
    pub fn python_server(&self, script: &str, arguments: &[&str]) -> (Running, String) {
        let script = super::source("tests/support").join(script);
        let server =
            Running::start(self.command("python3", &[&[script.to_str().unwrap()], arguments].concat()));
        let port = server.until("listening on ").so_far(None).stdout.rsplit(' ').next().unwrap().into();
        (server, port)
    }

    pub fn kubectl(&self, arguments: &str) -> Expression {
        let arguments: Vec<_> = arguments.split_whitespace().collect();
        self.command(TOOLS.join("kubectl"), &arguments).env("KUBECACHEDIR", self.path("kubectl"))
    }

    /// Through kubectl, so that the set-up does not rest on what is being tested.
    #[track_caller]
    pub fn create(&self, yaml: &str) {
        succeed(self.kubectl("apply --server-side --force-conflicts -f -").stdin_bytes(yaml));
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        run(self.kubectl(&format!("get {object} --output json"))).exits(0).json()
    }

    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) {
        succeed(
            self.kubectl(&format!("patch {object} --type merge --patch-file /dev/stdin"))
                .stdin_bytes(patch.to_string()),
        );
    }

    /// Does what the object's controller would.
    #[track_caller]
    pub fn set_status(&self, object: &str, status: Value) {
        self.patch(&format!("{object} --subresource status"), serde_json::json!({"status": status}));
    }

    /// Writes the kubeconfig `name`, of a new account that has these roles of `docs/rbac.yaml` and no others.
    pub fn act_as(&self, name: &str, roles: &[&str]) -> &Self {
        self.create(&fs::read_to_string(super::source("docs/rbac.yaml")).unwrap());
        let mut config = run(self.kubectl("config view --raw --flatten --output json")).exits(0).json();
        let namespace =
            config["contexts"][0]["context"]["namespace"].as_str().unwrap_or("default").to_owned();
        succeed(self.kubectl(&format!("create serviceaccount {name}")));
        for role in roles {
            let binding = format!(
                "{namespace}-{name}-{role} --clusterrole labrig-{role} --serviceaccount {namespace}:{name}"
            );
            succeed(self.kubectl(&format!("create clusterrolebinding {binding}")));
        }
        config["users"][0]["user"]["token"] =
            succeed(self.kubectl(&format!("create token {name} --duration 3h"))).into();
        self.write(name, config.to_string())
    }

    pub fn exists(&self, object: &str) -> bool {
        !succeed(self.kubectl(&format!("get {object} --ignore-not-found --output name"))).is_empty()
    }
}
