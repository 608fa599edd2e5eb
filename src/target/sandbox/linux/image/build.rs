//! Turns a recipe into a root file system. Every step runs in mount and pid namespaces of its own, so
//! that a kill leaves no mount and no process, and writes only to the staging directory.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::recipe::{Recipe, SETUP};
use crate::base::error::{Context, Result, bail};
use crate::target::sandbox::Progress;
use crate::target::sandbox::platform::{files, namespaces, process, wait};

const STEP_TIMEOUT: Duration = Duration::from_secs(1800);
const SYSTEM_CA_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";
/// Inside the image, while its setup script runs.
const RECIPE_DIR: &str = "tmp/recipe";
const MACHINE_DIR: &str = "tmp/machine";

/// Leaves the result in `staging/rootfs`.
pub fn rootfs(recipe: &Recipe, staging: &Path, progress: &dyn Progress) -> Result<()> {
    let builder = Builder { recipe, rootfs: staging.join("rootfs"), work: staging.join("work"), progress };
    files::create_dir(&builder.work)?;
    let tree = builder.fetch_mmdebstrap()?;
    builder.bootstrap(&tree)?;
    if recipe.files.contains_key(Path::new(SETUP)) {
        builder.set_up()?;
    }
    builder.forget_the_machine()?;
    files::remove(&builder.work)
}

struct Builder<'a> {
    recipe: &'a Recipe,
    rootfs: PathBuf,
    work: PathBuf,
    progress: &'a dyn Progress,
}

impl Builder<'_> {
    /// Unpacks mmdebstrap, Debian's keys and whatever they need that the machine lacks. apt reads the
    /// machine's sources, and keeps its lists and downloads here.
    fn fetch_mmdebstrap(&self) -> Result<PathBuf> {
        self.announce("fetching mmdebstrap");
        let (lists, cache, tree) = (self.work.join("lists"), self.work.join("cache"), self.work.join("tree"));
        files::create_dir(lists.join("partial"))?;
        files::create_dir(cache.join("archives/partial"))?;
        let config = self.work.join("apt.conf");
        files::write(&config, private_apt_config(&lists, &cache))?;
        let apt = |arguments: &[&str]| {
            let mut command = Command::new("apt-get");
            command.arg("--config-file").arg(&config).args(arguments);
            self.run("apt-get", command, None)
        };
        // A broken source that mmdebstrap does not come from is no obstacle.
        let updated = apt(&["update"]);
        wait::check_cancelled(self.progress)?;
        let download = ["install", "--download-only", "--reinstall", "--no-install-recommends", "--yes"];
        if let Err(error) = apt(&[&download[..], &["mmdebstrap", "debian-archive-keyring"]].concat()) {
            updated?;
            bail!(
                "{error}\napt's sources must have mmdebstrap and debian-archive-keyring: on Ubuntu, enable `universe`"
            );
        }
        for package in files::entries(&cache.join("archives"))? {
            if package.extension().is_some_and(|extension| extension == "deb") {
                let mut command = Command::new("dpkg-deb");
                command.arg("--extract").arg(package).arg(&tree);
                self.run("dpkg-deb", command, None)?;
            }
        }
        Ok(tree)
    }

    fn bootstrap(&self, tree: &Path) -> Result<()> {
        self.announce(&format!(
            "installing Debian {} and {} packages",
            self.recipe.suite,
            self.recipe.packages.len()
        ));
        let network =
            duct::cmd!("apt-config", "dump", "--no-empty", "Acquire").read().context("apt-config")?;
        let apt_options = self.work.join("acquire.conf");
        files::write(&apt_options, network_settings(&network))?;

        let mut command = Command::new("perl");
        // Perl's own modules are in the tree if the machine has only perl-base.
        let libraries = ["usr/share/perl", &format!("usr/lib/{}-linux-gnu/perl", std::env::consts::ARCH)]
            .map(|parent| files::entries(&tree.join(parent)).unwrap_or_default());
        for library in libraries.iter().flatten() {
            command.arg("-I").arg(library);
        }
        command
            .arg(tree.join("usr/bin/mmdebstrap"))
            .args(["--mode=root", "--variant=essential", "--format=directory"])
            .args(["--dpkgopt=force-unsafe-io", "--aptopt=APT::Sandbox::User \"root\""])
            .arg("--aptopt")
            .arg(apt_options)
            .arg("--keyring")
            .arg(tree.join("usr/share/keyrings/debian-archive-keyring.gpg"))
            .args(self.recipe.packages.iter().map(|package| format!("--include={package}")))
            .arg(&self.recipe.suite)
            .arg(&self.rootfs)
            .env("PATH", super::PATH);
        self.run("mmdebstrap", command, None)
    }

    /// Runs the recipe's script inside the image, with the machine's way to reach package indexes.
    fn set_up(&self) -> Result<()> {
        self.announce(&format!("running {SETUP}"));
        for (name, content) in &self.recipe.files {
            let path = self.rootfs.join(RECIPE_DIR).join(name);
            path.parent().map_or(Ok(()), files::create_dir)?;
            files::write(path, content)?;
        }
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", &format!("umask 022; cd /{RECIPE_DIR}; exec sh ./{SETUP}")]);
        command.env_clear().env("PATH", super::PATH).env("HOME", "/root");
        command.envs(std::env::vars_os().filter(|(name, _)| is_network_variable(&name.to_string_lossy())));

        files::create_dir(self.rootfs.join(MACHINE_DIR))?;
        self.lend([Some("/etc/hosts".into())], "etc/hosts")?;
        let variable = std::env::var_os;
        let bundles = [variable("PIP_CERT"), variable("SSL_CERT_FILE"), Some(SYSTEM_CA_BUNDLE.into())];
        if let Some(bundle) = self.lend(bundles, &format!("{MACHINE_DIR}/ca.crt"))? {
            command.env("PIP_CERT", &bundle).env("SSL_CERT_FILE", &bundle);
        }
        let pip_configs = [
            variable("PIP_CONFIG_FILE"),
            dirs::config_dir().map(|dir| dir.join("pip/pip.conf").into()),
            dirs::home_dir().map(|dir| dir.join(".pip/pip.conf").into()),
            Some("/etc/pip.conf".into()),
        ];
        if let Some(config) = self.lend(pip_configs, &format!("{MACHINE_DIR}/pip.conf"))? {
            command.env("PIP_CONFIG_FILE", config);
        }
        self.run(SETUP, command, Some(&self.rootfs))
    }

    /// Copies the first of the machine's files that exists into the image, and returns its path there.
    fn lend(
        &self,
        candidates: impl IntoIterator<Item = Option<OsString>>,
        to: &str,
    ) -> Result<Option<String>> {
        let Some(content) = candidates.into_iter().flatten().find_map(|path| std::fs::read(path).ok()) else {
            return Ok(None);
        };
        files::write(self.rootfs.join(to), content)?;
        Ok(Some(format!("/{to}")))
    }

    /// The machine's settings may hold a proxy's password, and mean nothing in a sandbox.
    fn forget_the_machine(&self) -> Result<()> {
        let apt_options = "etc/apt/apt.conf.d/99mmdebstrap";
        [RECIPE_DIR, MACHINE_DIR, apt_options, "etc/hosts", "etc/hostname", "etc/resolv.conf"]
            .iter()
            .try_for_each(|path| files::remove(&self.rootfs.join(path)))
    }

    fn announce(&self, step: &str) {
        self.progress.step(&format!("building {}: {step}", self.recipe.name));
    }

    fn run(&self, name: &str, mut command: Command, root: Option<&Path>) -> Result<()> {
        let log = self.work.join("step.log");
        process::log_to(command.stdin(Stdio::null()), &log)?;
        namespaces::with_own_mounts(&mut command, root)?;
        let mut child = namespaces::spawn_as_init(&mut command).map_err(|error| error.within(name))?;
        let waited = wait::until(name, STEP_TIMEOUT, || {
            wait::check_cancelled(self.progress)?;
            Ok(child.try_wait().context(name)?.is_some())
        });
        let status = child.kill().and_then(|()| child.wait()).context(name)?;
        waited?;
        if !status.success() {
            bail!("{name} ended with {status}\n{}", files::tail(&log));
        }
        Ok(())
    }
}

fn private_apt_config(lists: &Path, cache: &Path) -> String {
    format!(
        r#"Dir::State::Lists "{}";
Dir::Cache "{}";
Dir::Cache::Archives "archives";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Languages "none";
#clear APT::Update;
"#,
        lists.display(),
        cache.display()
    )
}

/// The lines of `apt-config dump` that say how this machine reaches a mirror.
fn network_settings(dump: &str) -> String {
    let prefixes = ["acquire::http", "acquire::check-", "acquire::forceipv"];
    let wanted = dump.lines().filter(|line| prefixes.iter().any(|p| line.to_lowercase().starts_with(p)));
    wanted.chain([r#"Acquire::Retries "3";"#, ""]).collect::<Vec<_>>().join("\n")
}

/// Those that name a file or a directory of the machine would not hold inside the image.
fn is_network_variable(name: &str) -> bool {
    let pip = ["INDEX_URL", "EXTRA_INDEX_URL", "TRUSTED_HOST", "DEFAULT_TIMEOUT", "TIMEOUT", "RETRIES"];
    name.to_lowercase().ends_with("_proxy")
        || name.strip_prefix("PIP_").is_some_and(|name| pip.contains(&name))
}
