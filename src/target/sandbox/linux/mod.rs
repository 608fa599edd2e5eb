//! The sandbox's life cycle on Linux. `up` prepares a state directory and starts a supervisor, which
//! outlives it and is the parent of everything else.

mod api;
mod cgroups;
mod conda;
mod control_plane;
mod files;
mod host;
mod image;
mod namespaces;
mod network;
mod node;
mod pki;
mod process;
mod state;
mod supervisor;
mod systemd;
mod tools;
mod volumes;
mod wait;

use std::ffi::OsString;
use std::path::Path;

use super::{Options, Progress};
use crate::base::error::{Error, Result, bail};
use cgroups::Cgroups;
use node::MAX_NODES;
use process::Identity;
use state::{NodePlan, Plan, State};

pub use host::can_run_nodes;
pub use image::{Image, from_directory as build_image};
pub use node::run_init as run_node_init;
pub use supervisor::run as run_supervisor;
pub use tools::{fetch, install as tools};

pub fn up(state_dir: &Path, options: &Options, progress: &dyn Progress) -> Result<()> {
    let owner = options.owner.map(find_owner).transpose()?;
    let state = State::at(state_dir)?;
    // A foreign directory is refused before minutes of downloads, not after.
    state.plan()?;
    let plan = prepare(options, owner, progress)?;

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
        Err(left) => Error::new(error.exit, format!("{error}\nclean-up failed too: {left}")),
    })
}

pub fn load_image(state_dir: &Path, image: &Image, progress: &dyn Progress) -> Result<()> {
    let state = State::at(state_dir)?;
    let plan = state.existing_plan()?;
    let store = &plan.node_plan()?.base.store;
    if image.store != *store {
        bail!("the nodes see the images in {} only: use the same LABRIG_CACHE", store.display());
    }
    progress.step(&format!("loading {}", image.name()));
    plan.each_node().try_for_each(|node| {
        wait::check_cancelled(progress)?;
        node.load(&state, image, plan.step_timeout)
    })
}

pub fn exec(state_dir: &Path, name: &str, command: &[OsString]) -> Result<u8> {
    let state = State::at(state_dir)?;
    let plan = state.existing_plan()?;
    plan.node_plan()?;
    let Some(node) = plan.each_node().find(|node| node.to_string() == name) else {
        let names: Vec<_> = plan.each_node().map(|node| node.to_string()).collect();
        bail!("the sandbox has no node {name}, only {}", names.join(", "));
    };
    let Some((program, arguments)) = command.split_first() else { bail!("no command was given") };
    node.exec(&state, program, arguments)
}

pub fn is_up(state_dir: &Path) -> bool {
    State::at(state_dir).is_ok_and(|state| state.is_up())
}

pub fn options(state_dir: &Path) -> Option<Options> {
    Some(State::at(state_dir).ok().filter(State::is_up)?.plan().ok()??.options())
}

pub fn down(state_dir: &Path) -> Result<()> {
    State::at(state_dir)?.lock_and_remove()
}

fn find_owner(pid: u32) -> Result<Identity> {
    Identity::of(pid).ok_or_else(|| Error::harness(format!("the owner, process {pid}, is not running")))
}

/// Fills the cache with what the sandbox will run.
fn prepare(options: &Options, owner: Option<Identity>, progress: &dyn Progress) -> Result<Plan> {
    let step_timeout = wait::step_timeout()?;
    if options.nodes == 0 {
        return Ok(Plan::new(options, owner, step_timeout, tools(progress)?, None));
    }
    if options.nodes > MAX_NODES {
        bail!("a sandbox has at most {MAX_NODES} nodes");
    }
    can_run_nodes()?;
    let tools = tools(progress)?;
    let coredns = tools::install_coredns(progress)?;
    let nodes = NodePlan { base: image::base(progress)?, cgroups: Cgroups::choose()?, coredns };
    Ok(Plan::new(options, owner, step_timeout, tools, Some(nodes)))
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
    wait::until("the sandbox to start", plan.step_timeout * 5 / 2, || {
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
