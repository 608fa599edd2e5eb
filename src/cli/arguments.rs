//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::cluster::KubeconfigChoice;
use crate::target::{Flags, TargetName};

const EXAMPLES: &str = "\
Examples:
  labrig run demo                          deploy a sandbox lab, break it, judge it, remove it
  labrig up --set WITH_PROMETHEUS=true     deploy CobaltCore on kind
  labrig plan --target external            show what a deploy would change
  labrig wait hr/openbao -n shared-services

Exit codes: 0 passed, 1 the lab failed, 2 usage or harness error, 3 inconclusive, 128+n signal n.";

/// Deploys, probes, breaks and tears down Kubernetes labs from Rhai scenarios
#[derive(Parser)]
#[command(name = "labrig", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The kubeconfig file [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context; the current one is never switched
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// Where the lab runs
    #[arg(long, global = true)]
    pub target: Option<TargetName>,
    /// Give a setting a value; beats the environment
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// A CobaltCore checkout, or what `labrig init` wrote, in place of the bundled overlays
    #[arg(long, global = true, value_name = "DIR")]
    pub overlays: Option<PathBuf>,
    /// The run directory
    #[arg(long, global = true, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How results are written to stdout
    #[arg(long, global = true, default_value = "human")]
    pub format: Format,
    /// Answer yes to every question
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Run at most this many tasks at once [default: all that can]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Show each request and command; twice, each call of a script too. LABRIG_LOG=TARGET=LEVEL,... chooses freely
    #[arg(long, short, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Human,
    Json,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a scenario, or some of its tasks with what they need
    #[command(after_help = "Examples:
  labrig run demo
  labrig run hypervisors backup rotate
  labrig run ./shop.rhai --set MAX_OUTAGE=10s --out run")]
    Run {
        /// A bundled name or a .rhai file
        scenario: String,
        tasks: Vec<String>,
    },
    /// Deploy the lab: run deploy
    #[command(after_help = "Examples:
  labrig up --set WITH_PROMETHEUS=true
  labrig up --target external --overlays ../cobaltcore --yes
  labrig up openbao-unseal")]
    Up { tasks: Vec<String> },
    /// Tear the lab down: run teardown
    #[command(after_help = "Examples:
  labrig down
  labrig down --target external --context lab")]
    Down { tasks: Vec<String> },
    /// Record a lab that was deployed without an inventory as labrig's, so that `down` removes it
    #[command(after_help = "Examples:
  labrig adopt --target external
  labrig adopt --target external --overlays ../cobaltcore --set ADOPT_EXCEPT=gateway.networking.k8s.io")]
    Adopt {
        /// The inventory [default: the project's]
        name: Option<String>,
    },
    /// Show what a run would change, and change nothing
    #[command(after_help = "Examples:
  labrig plan --target external
  labrig plan teardown --target external")]
    Plan {
        #[arg(default_value = "deploy")]
        scenario: String,
        tasks: Vec<String>,
    },
    /// Check scenarios and NeutronMetadataAgent manifests without a cluster; with no argument, all that are bundled
    Check {
        #[arg(value_name = "FILE|DIR")]
        paths: Vec<PathBuf>,
    },
    /// List the scenarios, or the tasks and settings of one
    List { scenario: Option<String> },
    /// Show what is deployed, and what is not ready and why
    Status,
    /// Apply manifests server-side
    #[command(after_help = "Examples:
  labrig apply -k ./overlay --wait
  helm template ./chart | labrig apply -f - --dry-run")]
    Apply(ApplyArguments),
    /// Wait until objects are ready, have a condition, or are gone
    #[command(after_help = "Examples:
  labrig wait hr/openbao -n shared-services
  labrig wait pods -l app=web -A --for delete --timeout 2m")]
    Wait(WaitArguments),
    /// Judge saved objects without a cluster
    #[command(after_help = "Examples:
  kubectl get helmreleases -A -o yaml | labrig explain -f -")]
    Explain {
        /// A file, a directory, or - for standard input
        #[arg(short, long = "filename", value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Look at the nodes, or at the ports between them
    #[command(subcommand)]
    Probe(super::commands::probe::Command),
    /// Play a seeded plan of faults, and check the whole history
    Soak(super::commands::soak::Arguments),
    /// Reduce a soak that failed to the fewest faults that fail the same check
    Shrink(super::commands::shrink::Arguments),
    /// Write the reports of a run again from its events, also of a killed run
    Report(super::commands::reports::ReportArguments),
    /// Show what got slower or newly fails from one run to another
    Compare(super::commands::reports::CompareArguments),
    /// List and run the faults of the catalogue
    #[command(subcommand)]
    Fault(FaultCommand),
    /// Undo every open fault, and remove what killed runs left in OpenStack
    Recover,
    /// Run a local Kubernetes with no container engine and no registry
    #[command(subcommand)]
    Sandbox(super::commands::sandbox::Command),
    /// Write the bundled scenarios and overlays to a directory, to edit
    Init { directory: PathBuf },
    /// Show which targets this machine can use, and what each lacks
    #[command(after_help = "Examples:
  labrig doctor --target kind
  labrig doctor --pins --set WITH_CONTROLPLANE=true")]
    Doctor {
        /// Ask the registries instead whether a deploy's charts and images resolve: run pins
        #[arg(long)]
        pins: bool,
    },
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  labrig completions bash > ~/.local/share/bash-completion/completions/labrig
  labrig completions fish > ~/.config/fish/completions/labrig.fish")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum FaultCommand {
    /// Show each fault with its scope and expected effect
    List,
    /// Run faults one after another, each from a healthy baseline
    #[command(after_help = "Examples:
  labrig fault run agent-kill
  labrig fault run agent-freeze southbound-down --node worker-0 --hold 30s")]
    Run {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// The node of the faults that take one [default: the first with an agent]
        #[arg(long)]
        node: Option<String>,
        /// How long a held fault lasts [default: twice the lab's agent_down_time]
        #[arg(long, value_name = "DURATION")]
        hold: Option<String>,
    },
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("input").args(["kustomize", "files"]).required(true).multiple(true))]
pub struct ApplyArguments {
    /// A kustomization's directory
    #[arg(short, long, value_name = "DIR")]
    pub kustomize: Vec<PathBuf>,
    /// A file, a directory to read recursively, or - for standard input
    #[arg(short, long = "filename", value_name = "FILE|DIR|-")]
    pub files: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Then wait until every object is ready; suspended ones are skipped
    #[arg(long)]
    pub wait: bool,
    /// For the wait [default: 5m], and for an unserved kind or an unreachable webhook [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct WaitArguments {
    /// KIND/NAME..., or one KIND with --selector
    #[arg(required = true, value_name = "KIND/NAME")]
    pub objects: Vec<String>,
    /// A label selector; at least one object must match
    #[arg(short = 'l', long)]
    pub selector: Option<String>,
    #[arg(short, long)]
    pub namespace: Option<String>,
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// ready, condition=TYPE[=STATUS] or delete
    #[arg(long = "for", value_name = "GOAL", default_value = "ready")]
    pub goal: String,
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "5m")]
    pub timeout: Duration,
    /// The kind's CRD may be absent; it then has no objects
    #[arg(long)]
    pub if_served: bool,
}

impl Common {
    pub fn flags(&self) -> Flags {
        let kubeconfig = KubeconfigChoice { path: self.kubeconfig.clone(), context: self.context.clone() };
        Flags { target: self.target, kubeconfig }
    }

    /// The flags that make another labrig command act on the same lab.
    pub fn lab_words(&self) -> Vec<String> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("--target", self.target.map(|target| target.to_string())),
            ("--kubeconfig", path(&self.kubeconfig)),
            ("--context", self.context.clone()),
            ("--overlays", path(&self.overlays)),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten().collect()
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.trim().into(), value.into())).ok_or("expected KEY=VALUE")
}

pub fn duration(text: &str) -> Result<Duration, String> {
    crate::base::text::parse_duration(text).map_err(|error| error.message)
}
