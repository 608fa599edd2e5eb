//! A state directory for one test, and the means to see what its sandbox leaves on the machine.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use duct::{Expression, Handle, cmd};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::command::{TIMEOUT, TOOLS, run, sandbox_in, succeed};
use crate::support::eventually;

pub struct Rig {
    pub root: TempDir,
    pub state: PathBuf,
}

impl Rig {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        // Too long for a socket's path, and with what a mount option or a shell would trip over.
        let state = root.path().join(format!("it's a state, {}", "x".repeat(110)));
        Self { root, state }
    }

    pub fn sandbox(&self, arguments: &str) -> Expression {
        sandbox_in(&self.state, &arguments.split(' ').collect::<Vec<_>>())
    }

    pub fn up(&self, nodes: u8) -> Expression {
        self.sandbox(&format!("up --nodes {nodes} --owner {}", std::process::id()))
    }

    pub fn shell(&self, node: &str, script: &str) -> Expression {
        sandbox_in(&self.state, &["exec", node, "--", "sh", "-c", script])
    }

    /// Waits until the Service gives `node` this page.
    pub fn await_answer(&self, node: &str, service: &str, page: &str) {
        let address =
            succeed(self.kubectl(&format!("get service {service} -o jsonpath={{.spec.clusterIP}}")));
        let fetch = self.shell(node, &format!("timeout 2 wget -qO- {address}"));
        eventually("the Service to answer", || run(fetch.clone()).stdout == page);
    }

    pub fn kubectl(&self, words: &str) -> Expression {
        self.kubectl_arguments(words.split_whitespace().map(OsStr::new))
    }

    /// The last argument may hold spaces.
    pub fn kubectl_with(&self, words: &str, last: impl AsRef<OsStr>) -> Expression {
        self.kubectl_arguments(words.split_whitespace().map(OsStr::new).chain([last.as_ref()]))
    }

    fn kubectl_arguments<'a>(&self, arguments: impl Iterator<Item = &'a OsStr>) -> Expression {
        let kubeconfig = self.state.join("kubeconfig");
        assert!(kubeconfig.exists(), "the sandbox is not up");
        let environment = [("KUBECONFIG", kubeconfig), ("HOME", self.root.path().join("kubectl"))];
        cmd(TOOLS.join("kubectl"), arguments).full_env(environment)
    }

    pub fn json(&self, file: &str) -> Value {
        serde_json::from_slice(&fs::read(self.state.join(file)).unwrap()).unwrap()
    }

    pub fn pid(&self, process: &str) -> Pid {
        Pid::from_raw(
            serde_json::from_value(self.json(&format!("processes/{process}.json"))["pid"].take()).unwrap(),
        )
    }

    /// Asks the kernel, not the sandbox's records.
    pub fn traces(&self) -> Traces {
        let mut processes = vec![self.pid("supervisor")];
        let all: Vec<_> = (fs::read_dir("/proc").unwrap().flatten())
            .filter_map(|entry| Some(Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)))
            .filter_map(|pid| Some((pid, Pid::from_raw(status(pid, "PPid:")?.parse().ok()?))))
            .collect();
        let mut next = 0;
        while let Some(&parent) = processes.get(next) {
            processes.extend(all.iter().filter(|(_, of)| *of == parent).map(|(pid, _)| pid));
            next += 1;
        }
        assert!(processes.len() > 4, "the servers are not the supervisor's children");

        let memberships =
            processes.iter().filter_map(|pid| fs::read_to_string(format!("/proc/{pid}/cgroup")).ok());
        let memberships: String = memberships.collect();
        let name = memberships.split(['/', '\n']).find(|name| name.starts_with("labrig-"));
        let cgroups = walkdir::WalkDir::new("/sys/fs/cgroup").into_iter().flatten();
        let cgroups = cgroups.filter(|entry| name.is_some_and(|name| entry.file_name() == name));
        let paths = cgroups.map(walkdir::DirEntry::into_path).chain([self.state.clone()]).collect();
        Traces { processes, paths }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        run(self.sandbox("down"));
    }
}

pub struct Traces {
    processes: Vec<Pid>,
    pub paths: Vec<PathBuf>,
}

impl Traces {
    pub fn remaining(&self) -> Vec<String> {
        let processes = self.processes.iter().filter(|pid| is_running(**pid)).map(Pid::to_string);
        let paths = self.paths.iter().filter(|path| path.exists()).map(|path| path.display().to_string());
        processes.chain(paths).collect()
    }
}

pub fn is_running(pid: Pid) -> bool {
    let is_zombie = status(pid, "State:").is_none_or(|state| state.starts_with(['Z', 'X']));
    !is_zombie || status(pid, "Threads:").is_some_and(|threads| threads != "1" && threads != "0")
}

fn status(pid: Pid, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.trim().to_owned()))
}

/// One column of a table in `/proc`, sorted.
pub fn column(table: impl AsRef<Path>, header_lines: usize, index: usize) -> Vec<String> {
    let table = fs::read_to_string(table).unwrap();
    let cells = table.lines().skip(header_lines).filter_map(|line| line.split_whitespace().nth(index));
    let mut cells: Vec<_> = cells.map(str::to_owned).collect();
    cells.sort();
    cells
}

pub fn idle_process() -> Handle {
    cmd!("sleep", TIMEOUT.as_secs().to_string()).stdout_null().stderr_null().unchecked().start().unwrap()
}
