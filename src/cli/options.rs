//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::runs;
use crate::base::error::{Error, bail};
use crate::cluster::KubeconfigChoice;
use crate::manifest::Overlays;
use crate::project::Project;
use crate::script::{Given, Inputs};
use crate::target::{Flags, TargetName};

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The kubeconfig file [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context; the current one is never switched
    #[arg(long, global = true, value_name = "NAME")]
    pub context: Option<String>,
    /// One of the project's environments
    #[arg(long = "env", short, global = true, value_name = "NAME")]
    pub environment: Option<String>,
    /// Where the lab runs
    #[arg(long, global = true)]
    pub target: Option<TargetName>,
    /// Give a setting a value; beats a variable and labrig.toml
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Where `overlay(..)` finds its trees, in place of the bundled ones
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
    #[arg(skip = Project::bundled())]
    pub project: Project,
    #[arg(skip)]
    pub detachment: Detachment,
    #[arg(skip)]
    pub scenario_directory: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Running in the cluster")]
pub struct Detachment {
    /// Run as a Job in the cluster, and print the name to attach to
    #[arg(long)]
    pub detach: bool,
    /// The Job's image, which has this version of labrig [default: LABRIG_IMAGE]
    #[arg(long, requires = "detach")]
    pub image: Option<String>,
    /// A ClusterRole of the Job's account; may be repeated [default: cluster-admin]
    #[arg(long, requires = "detach", value_name = "NAME")]
    pub cluster_role: Vec<String>,
}

/// As make has them.
#[derive(Args, Default, PartialEq)]
pub struct Controls {
    /// Run the named tasks without those that they need
    #[arg(long)]
    pub only: bool,
    /// Leave a task out
    #[arg(long, value_name = "TASK")]
    pub skip: Vec<String>,
    /// After a failure, go on with the tasks that do not need the failed one
    #[arg(long, short)]
    pub keep_going: bool,
    /// Leave out the tasks that passed in this run
    #[arg(long, value_name = "RUN_DIR", value_parser = runs::directory)]
    pub resume: Option<PathBuf>,
    /// Pin the charts and images to those that this run saw
    #[arg(long, value_name = "RUN_DIR", value_parser = runs::directory)]
    pub like: Option<PathBuf>,
    #[arg(long, hide = true)]
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Human,
    Json,
}

impl Common {
    pub fn flags(&self) -> Flags {
        let kubeconfig = KubeconfigChoice { path: self.kubeconfig.clone(), context: self.context.clone() };
        Flags { target: self.target, kubeconfig, project: self.project.name.clone() }
    }

    /// With the project of the working directory, and what its environment pins.
    pub fn in_project(mut self) -> Result<Self, Error> {
        self.project = Project::find(self.environment.as_deref())?;
        if let Some((pinned, given)) = self.project.context.as_ref().zip(self.context.as_ref())
            && pinned != given
        {
            bail!(
                "the environment {} pins the context {pinned}, which contradicts --context {given}",
                self.project.environment
            );
        }
        self.context = self.context.or(self.project.context.clone());
        self.overlays = self.overlays.or(self.project.overlays.clone());
        Ok(self)
    }

    pub fn inputs(&self) -> Result<Inputs, Error> {
        let (assignments, project) = (self.set.iter().cloned().collect(), self.project.clone());
        let given = Given { assignments, written: project.settings.clone(), reads_environment: true };
        Ok(Inputs { given, flags: self.flags(), overlays: Overlays::at(self.overlays.as_deref())?, project })
    }

    /// Where the files that are tested come from, if not from the bundle.
    pub fn checkout(&self) -> Option<PathBuf> {
        self.project.directory().or(self.overlays.clone()).or(self.scenario_directory.clone())
    }

    /// Takes each `KEY=VALUE` as a `--set`, and returns the other words.
    pub fn with_assignments(&self, words: &[String]) -> (Self, Vec<String>) {
        let mut common = self.clone();
        common.set.extend(words.iter().filter_map(|word| Self::assignment_in(word)));
        (common, words.iter().filter(|word| Self::assignment_in(word).is_none()).cloned().collect())
    }

    pub fn assignment_in(word: &str) -> Option<(String, String)> {
        let is_name = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        assignment(word).ok().filter(|(key, _)| is_name(key))
    }

    /// The flags that make another labrig command act on the same lab.
    pub fn lab_words(&self) -> Vec<String> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("--target", self.target.map(|target| target.to_string())),
            ("--kubeconfig", path(&self.kubeconfig)),
            ("--env", self.environment.clone()),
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
