//! The sandbox's life cycle on Linux. `up` prepares a state directory and starts a supervisor, which
//! outlives it and is the parent of everything else.

mod conda;
mod control_plane;
mod files;
mod pki;
mod process;
mod state;
mod supervisor;
mod tools;
mod wait;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use super::{Options, Progress};
use crate::error::{Error, Result, bail};
use process::Identity;
use state::{Plan, State};

pub use supervisor::run as run_supervisor;
pub use tools::install as tools;

const START_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub enum Image {}

impl Image {
    pub fn name(&self) -> &str {
        match *self {}
    }
}

pub fn can_run_nodes() -> Result<()> {
    bail!("this build cannot run sandbox nodes")
}

pub fn build_image(_: &Path, _: &dyn Progress) -> Result<Image> {
    bail!("this build cannot build images")
}

pub fn load_image(_: &Path, image: &Image, _: &dyn Progress) -> Result<()> {
    match *image {}
}

pub fn exec(_: &Path, node: &str, _: &[OsString]) -> Result<u8> {
    bail!("the sandbox has no node {node}")
}

pub fn run_node_init(_: &Path, _: u8) -> Result<()> {
    can_run_nodes()
}

pub fn up(state_dir: &Path, options: &Options, progress: &dyn Progress) -> Result<()> {
    let owner = options.owner.map(find_owner).transpose()?;
    let state = State::at(state_dir)?;
    // A foreign directory is refused before minutes of downloads, not after.
    state.plan()?;
    if options.nodes > 0 {
        can_run_nodes()?;
    }
    let plan = Plan::new(options, owner, tools(progress)?);

    let _lock = state.create_and_lock(progress)?;
    if let Some(existing) = state.plan()? {
        if state.is_up() {
            return reuse(&state, &existing, &plan, progress);
        }
        progress.step("clearing a sandbox that no longer runs");
        state.clear()?;
    }
    start(&state, &plan, progress).map_err(|error| match state.remove() {
        Ok(()) => error,
        Err(left) => Error::new(error.class, format!("{error}\nclean-up failed too: {left}")),
    })
}

pub fn is_up(state_dir: &Path) -> bool {
    State::at(state_dir).is_ok_and(|state| state.is_up())
}

pub fn down(state_dir: &Path) -> Result<()> {
    State::at(state_dir)?.lock_and_remove()
}

fn find_owner(pid: u32) -> Result<Identity> {
    Identity::of(pid).ok_or_else(|| Error::harness(format!("the owner, process {pid}, is not running")))
}

fn reuse(state: &State, running: &Plan, wanted: &Plan, progress: &dyn Progress) -> Result<()> {
    if running.options() != wanted.options() {
        bail!(
            "another sandbox is up in {}: it has {}, not {}\n\
             run `labrig sandbox down`, or set LABRIG_SANDBOX to another directory",
            state.dir().display(),
            running.flags(),
            wanted.flags()
        );
    }
    progress.step("reusing the running sandbox");
    Ok(())
}

fn start(state: &State, plan: &Plan, progress: &dyn Progress) -> Result<()> {
    state.initialise(plan)?;
    progress.step(&match plan.nodes {
        0 => "starting the control plane".to_owned(),
        1 => "starting the control plane and 1 node".to_owned(),
        nodes => format!("starting the control plane and {nodes} nodes"),
    });
    let supervisor = supervisor::spawn(state)?;
    wait::until("the sandbox to start", START_TIMEOUT, || {
        wait::check_cancelled(progress)?;
        let supervisor_ended = !supervisor.is_running();
        match state.failure() {
            Some(failure) => bail!("the sandbox did not start: {failure}"),
            None if supervisor_ended => {
                bail!("the sandbox's supervisor ended\n{}", files::tail(&state.log(supervisor::NAME)))
            }
            None => Ok(state.is_up()),
        }
    })
}
