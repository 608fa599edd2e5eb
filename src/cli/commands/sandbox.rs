//! `labrig sandbox`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use crate::base::error::{Context, Result, bail};
use crate::base::paths;
use crate::target::sandbox::{self, Options, Progress, Sandbox};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Start a sandbox and print the path of its kubeconfig
    Up {
        /// How many nodes to start; 0 is a control plane alone, which needs no root
        #[arg(long, value_name = "N", default_value_t = Options::default().nodes)]
        nodes: u8,
        /// Remove the sandbox when this process ends
        #[arg(long, value_name = "PID")]
        owner: Option<u32>,
        /// Log every API request to audit.log in the state directory
        #[arg(long)]
        audit: bool,
    },
    /// Stop the sandbox and remove its state
    Down,
    /// Run a command on a node
    Exec {
        /// The node: n1, n2, ...
        node: String,
        /// The program and its arguments
        #[arg(last = true, required = true, value_name = "CMD")]
        command: Vec<OsString>,
    },
    /// Install the pinned Kubernetes tools and print their directory
    Tools,
    /// Build an image from a recipe, load it on every node and print its name
    Load {
        /// A directory that holds a recipe.yaml
        recipe_dir: PathBuf,
    },
    /// Install one program from a pinned conda-forge package and print its path; the tests get Vault this way
    #[command(hide = true)]
    Fetch {
        name: String,
        version: String,
        build: String,
        sha256: String,
        /// Where it is not named as its package
        #[arg(long)]
        program: Option<String>,
    },
    #[command(hide = true)]
    Supervisor { state_dir: PathBuf },
    #[command(hide = true)]
    NodeInit { state_dir: PathBuf, number: u8 },
}

/// Returns the exit code.
pub fn run(command: Command) -> Result<u8> {
    let current = || paths::sandbox().map(Sandbox::at);
    match command {
        Command::Up { nodes, owner, audit } => {
            print(current()?.up(&Options { nodes, owner, audit }, &Stderr)?.display())?;
        }
        Command::Down => current()?.down()?,
        Command::Exec { node, command } => return current()?.exec(&node, &command),
        Command::Tools => print(sandbox::tools(&Stderr)?.display())?,
        Command::Load { recipe_dir } => {
            let sandbox = current()?;
            if !sandbox.is_up() {
                bail!("no sandbox is up: start one with `labrig sandbox up`");
            }
            let image = sandbox::build_image(&recipe_dir, &Stderr)?;
            sandbox.load_image(&image, &Stderr)?;
            print(image.name())?;
        }
        Command::Fetch { name, version, build, sha256, program } => print(
            sandbox::fetch(&name, &version, &build, &sha256, program.as_ref().unwrap_or(&name), &Stderr)?
                .display(),
        )?,
        Command::Supervisor { state_dir } => sandbox::run_supervisor(&state_dir)?,
        Command::NodeInit { state_dir, number } => sandbox::run_node_init(&state_dir, number)?,
    }
    Ok(0)
}

fn print(result: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{result}").context("writing to stdout")
}

struct Stderr;

impl Progress for Stderr {
    fn step(&self, text: &str) {
        // A closed stderr is no reason to stop half-way.
        let _ = writeln!(std::io::stderr(), "{text}");
    }

    /// A signal ends these commands at once, and their children with them.
    fn is_cancelled(&self) -> bool {
        false
    }
}
