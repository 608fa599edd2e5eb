//! The state directory: what a sandbox should be, what it has started, and removing all of it.

use std::fs::{self, File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cgroups::Cgroups;
use super::image::Image;
use super::process::Identity;
use super::{files, wait};
use crate::base::error::{Context, Error, Result, bail};
use crate::target::sandbox::{Options, Progress};

/// Numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(pub u8);

/// Written first and deleted last: it is what makes a directory a sandbox's.
const PLAN: &str = "labrig-sandbox.json";
const PLAN_VERSION: u32 = 1;
const PROCESSES: &str = "processes";
const LOGS: &str = "logs";
const READY: &str = "ready";
const FAILURE: &str = "failure";
const STOP_TIMEOUT: Duration = Duration::from_secs(60);

/// What the supervisor is to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    version: u32,
    pub nodes: u8,
    pub audit: bool,
    pub owner: Option<Identity>,
    #[serde(default)]
    pub step_timeout: Duration,
    pub tools: PathBuf,
    pub for_nodes: Option<NodePlan>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodePlan {
    pub base: Image,
    pub cgroups: Cgroups,
    /// Only the supervisor needs it, so `down` can read a plan without it.
    #[serde(default)]
    pub coredns: PathBuf,
}

impl Plan {
    pub fn new(
        options: &Options,
        owner: Option<Identity>,
        step_timeout: Duration,
        tools: PathBuf,
        for_nodes: Option<NodePlan>,
    ) -> Self {
        Self {
            version: PLAN_VERSION,
            nodes: options.nodes,
            audit: options.audit,
            owner,
            step_timeout,
            tools,
            for_nodes,
        }
    }

    pub fn each_node(&self) -> impl Iterator<Item = Node> + use<> {
        (1..=self.nodes).map(Node)
    }

    pub fn node_plan(&self) -> Result<&NodePlan> {
        self.for_nodes.as_ref().ok_or_else(|| Error::harness("the sandbox has no nodes"))
    }

    pub fn options(&self) -> Options {
        Options { nodes: self.nodes, audit: self.audit, owner: self.owner.as_ref().map(|owner| owner.pid) }
    }

    /// The options as `labrig sandbox up` takes them.
    pub fn flags(&self) -> String {
        let owner = self.owner.as_ref().map(|owner| format!(" --owner {}", owner.pid)).unwrap_or_default();
        format!("--nodes {}{owner}{}", self.nodes, if self.audit { " --audit" } else { "" })
    }
}

pub struct State {
    dir: PathBuf,
}

impl State {
    pub fn at(dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize().or_else(|_| std::path::absolute(dir)).context(dir.display())?;
        Ok(Self { dir })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn log(&self, process: &str) -> PathBuf {
        self.dir.join(LOGS).join(format!("{process}.log"))
    }

    pub fn volumes(&self) -> PathBuf {
        self.dir.join("volumes")
    }

    /// `None` if the directory is missing or empty, and an error if it is somebody else's.
    pub fn plan(&self) -> Result<Option<Plan>> {
        let (dir, path) = (self.dir.display(), self.dir.join(PLAN));
        let Ok(metadata) = path.metadata() else {
            // Another `up` may be writing the plan right now, or may have been killed at it.
            let is_foreign = |entry: &PathBuf| *entry != files::partial(&path);
            if files::entries(&self.dir)?.iter().any(is_foreign) && !path.exists() {
                bail!("{dir} holds files and is not a sandbox's state directory, so it is left alone");
            }
            return Ok(None);
        };
        if metadata.uid() != nix::unistd::geteuid().as_raw() {
            bail!("the sandbox in {dir} belongs to another user (uid {})", metadata.uid());
        }
        let plan: Plan = read_json(&path)?;
        if plan.version != PLAN_VERSION {
            bail!("the sandbox in {dir} was made by another version of labrig: remove it with that one");
        }
        Ok(Some(plan))
    }

    pub fn existing_plan(&self) -> Result<Plan> {
        self.plan()?.ok_or_else(|| Error::harness(format!("there is no sandbox in {}", self.dir.display())))
    }

    pub fn initialise(&self, plan: &Plan) -> Result<()> {
        fs::set_permissions(&self.dir, Permissions::from_mode(0o700)).context(self.dir.display())?;
        write_json(&self.dir.join(PLAN), plan)?;
        files::create_dir(self.dir.join(PROCESSES))?;
        files::create_dir(self.dir.join(LOGS))
    }

    pub fn record_process(&self, name: &str, pid: u32) -> Result<Identity> {
        let Some(identity) = Identity::of(pid) else {
            bail!("{name} ended at once\n{}", files::tail(&self.log(name)));
        };
        write_json(&self.process_file(name), &identity)?;
        Ok(identity)
    }

    pub fn process(&self, name: &str) -> Result<Identity> {
        read_json(&self.process_file(name))
    }

    fn process_file(&self, name: &str) -> PathBuf {
        self.dir.join(PROCESSES).join(format!("{name}.json"))
    }

    fn processes(&self) -> Result<Vec<Identity>> {
        let records = files::entries(&self.dir.join(PROCESSES))?;
        // After a power cut a record may be empty, and its process is gone anyway.
        Ok(records.iter().filter_map(|record| read_json(record).ok()).collect())
    }

    pub fn mark_ready(&self) -> Result<()> {
        files::write(self.dir.join(READY), "")
    }

    pub fn mark_failed(&self, error: &Error) -> Result<()> {
        files::write_atomically(&self.dir.join(FAILURE), &error.message)
    }

    pub fn failure(&self) -> Option<String> {
        files::read(self.dir.join(FAILURE)).ok()
    }

    pub fn is_up(&self) -> bool {
        self.dir.join(READY).exists()
            && self.processes().is_ok_and(|all| !all.is_empty() && all.iter().all(Identity::is_running))
    }

    /// Keeps other `up`s and `down`s out until the file is dropped.
    pub fn create_and_lock(&self, progress: &dyn Progress) -> Result<File> {
        loop {
            files::create_dir(&self.dir)?;
            if let Some(lock) = self.lock(progress)? {
                return Ok(lock);
            }
        }
    }

    /// `None` if the directory is gone, which may be the work of the lock's last holder.
    fn lock(&self, progress: &dyn Progress) -> Result<Option<File>> {
        let dir = match File::open(&self.dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened.context(self.dir.display())?,
        };
        wait::lock(&dir, "starting or stopping this sandbox", progress)?;
        let locked = dir.metadata().context(self.dir.display())?;
        Ok(self.dir.metadata().is_ok_and(|current| current.ino() == locked.ino()).then_some(dir))
    }

    pub fn lock_and_remove(&self) -> Result<()> {
        let Some(_lock) = self.lock(&wait::Unattended)? else { return Ok(()) };
        if self.plan()?.is_some() { self.remove() } else { Ok(()) }
    }

    /// The caller holds the lock.
    pub fn remove(&self) -> Result<()> {
        self.clear()?;
        match fs::remove_dir(&self.dir) {
            // The directory is a mount point that the user provided.
            Err(error) if error.kind() == ErrorKind::ResourceBusy => Ok(()),
            removed => removed.context(format!("deleting {}", self.dir.display())),
        }
    }

    /// Stops the sandbox and empties its directory. Whatever fails, a second call can go on from there.
    pub fn clear(&self) -> Result<()> {
        self.stop()?;
        let plan = self.dir.join(PLAN);
        for entry in files::entries(&self.dir)?.iter().filter(|entry| **entry != plan) {
            files::remove(entry)?;
        }
        files::remove(&plan)
    }

    /// Ends every recorded process but the caller, and removes the cgroups.
    pub fn stop(&self) -> Result<()> {
        let cgroups = self.plan()?.and_then(|plan| plan.for_nodes).map(|nodes| nodes.cgroups);
        wait::until("the sandbox's processes to end", STOP_TIMEOUT, || {
            // Read anew each time: a supervisor that was still starting may have added one.
            let mut running = self.processes()?;
            running.retain(|process| process.pid != std::process::id() && process.is_running());
            running.iter().try_for_each(Identity::kill)?;
            cgroups.iter().try_for_each(Cgroups::thaw)?;
            Ok(running.is_empty())
        })?;
        cgroups.iter().try_for_each(Cgroups::remove)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&files::read(path)?).context(path.display())
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    files::write_atomically(path, serde_json::to_vec_pretty(value).context(path.display())?)
}
