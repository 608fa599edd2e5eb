//! Where a lab runs, and which cluster a command acts on.

pub mod kind;
mod lab;
mod lending;
mod progress;
pub mod sandbox;

use std::path::{Path, PathBuf};

use kind::Kind;
pub use lab::Lab;
pub use lending::LentKubeconfig;
pub use progress::Progress;
use sandbox::Sandbox;

use crate::base::error::{Result, bail};
use crate::base::paths;
use crate::cluster::{Endpoint, KubeconfigChoice};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum TargetName {
    Kind,
    External,
    Sandbox,
}

/// What a scenario says about its cluster.
#[derive(Clone, Debug, Default)]
pub enum Wanted {
    /// The kubeconfig's context, unless a flag says otherwise.
    #[default]
    Context,
    /// A kind cluster, unless a flag or a setting says otherwise.
    Kind { cluster: Kind, external: ExternalSetting },
    /// The running sandbox and no other cluster.
    Sandbox,
    /// A sandbox that lives as long as the run.
    OwnSandbox,
}

/// The flag with which the replaced scripts chose an external cluster; `value` is `None` where unset.
#[derive(Clone, Debug, Default)]
pub struct ExternalSetting {
    pub name: String,
    pub value: Option<bool>,
}

/// What the command line says about the cluster.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub target: Option<TargetName>,
    pub kubeconfig: KubeconfigChoice,
    /// Its name.
    pub project: String,
}

#[derive(Clone, Debug)]
pub enum Target {
    Kind(Kind),
    External(KubeconfigChoice),
    Sandbox { sandbox: Sandbox, is_own: bool },
}

impl Target {
    /// Refuses flags and settings that name two different clusters.
    pub fn choose(flags: &Flags, wanted: &Wanted) -> Result<Self> {
        let KubeconfigChoice { path, context } = &flags.kubeconfig;
        let name = match (flags.target, wanted) {
            (Some(TargetName::Kind | TargetName::External), Wanted::Sandbox | Wanted::OwnSandbox) => {
                bail!("this scenario runs on a sandbox only, which contradicts --target")
            }
            (
                Some(name),
                Wanted::Kind { external: ExternalSetting { name: setting, value: Some(value) }, .. },
            ) if *value != (name == TargetName::External) => {
                bail!("--target {name} contradicts {setting}={value}")
            }
            (Some(name), _) => name,
            (None, Wanted::Kind { external, .. }) if external.value != Some(true) => TargetName::Kind,
            (None, Wanted::Context | Wanted::Kind { .. }) => TargetName::External,
            (None, Wanted::Sandbox | Wanted::OwnSandbox) => TargetName::Sandbox,
        };
        let (target, own_context) = match (name, wanted) {
            (TargetName::External, _) => return Ok(Self::External(flags.kubeconfig.clone())),
            (TargetName::Kind, Wanted::Kind { cluster, .. }) => {
                (Self::Kind(cluster.clone()), cluster.context())
            }
            (TargetName::Kind, _) => {
                let cluster = Kind::from_environment(&flags.project);
                (Self::Kind(cluster.clone()), cluster.context())
            }
            (_, Wanted::OwnSandbox) => {
                let state = paths::cache()?.join("sandboxes").join(std::process::id().to_string());
                (Self::Sandbox { sandbox: Sandbox::at(state), is_own: true }, String::new())
            }
            (_, _) => {
                let named = path.as_deref().and_then(Path::parent).map(|state| Sandbox::at(state.into()));
                let sandbox =
                    named.filter(Sandbox::is_up).map_or_else(|| paths::sandbox().map(Sandbox::at), Ok)?;
                (Self::Sandbox { sandbox, is_own: false }, "labrig-sandbox".into())
            }
        };
        let advice = "to act on that cluster, pass --target external";
        match (path, context) {
            (Some(path), _) if Some(path) != target.kubeconfig_file().as_ref() => {
                bail!("the target {name} contradicts --kubeconfig {}; {advice}", path.display())
            }
            (_, Some(context)) if *context != own_context => {
                bail!("the target {name} contradicts --context {context}; {advice}")
            }
            _ => Ok(target),
        }
    }

    pub fn name(&self) -> TargetName {
        match self {
            Self::Kind(_) => TargetName::Kind,
            Self::External(_) => TargetName::External,
            Self::Sandbox { .. } => TargetName::Sandbox,
        }
    }

    fn kubeconfig_file(&self) -> Option<PathBuf> {
        match self {
            Self::Kind(_) => None,
            Self::External(choice) => choice.path.clone(),
            Self::Sandbox { sandbox, .. } => Some(sandbox.kubeconfig()),
        }
    }

    pub async fn endpoint(&self) -> Result<Endpoint> {
        match self {
            Self::Kind(kind) => Endpoint::parse(&kind.kubeconfig().await?),
            Self::Sandbox { sandbox, .. } if !sandbox.is_up() => {
                bail!("no sandbox is up: start one with `labrig sandbox up`")
            }
            Self::Sandbox { .. } => {
                Endpoint::load(&KubeconfigChoice { path: self.kubeconfig_file(), context: None })
            }
            Self::External(choice) => Endpoint::load(choice),
        }
    }
}

impl std::fmt::Display for TargetName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
