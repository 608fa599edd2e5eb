//! The attempts of a shrink. Each is a soak of its own, run by another labrig process on a healthy lab.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::Deserialize;

use super::shrink::Attempt;
use super::{Plan, checks};
use crate::base::error::{Context, Error, Result, bail};
use crate::base::{paths, text};
use crate::event::{Check, Verdict};
use crate::report::fold::verdict;
use crate::run::Scope;
use crate::target::sandbox::{self, Sandbox};

const POLL: Duration = Duration::from_millis(200);

/// The file `lab.json` of a soak: how to deploy its lab on a new sandbox.
#[derive(Deserialize)]
pub struct Recipe {
    pub nodes: u8,
    pub scenario: Option<String>,
    #[serde(default)]
    pub settings: BTreeMap<String, String>,
}

pub struct Rebuild {
    pub sandbox: Sandbox,
    pub options: sandbox::Options,
    /// The arguments of the labrig command that deploys the lab.
    pub deploy: Vec<String>,
}

pub struct Attempts<'a> {
    pub scope: &'a Scope,
    pub check: &'a str,
    pub directory: &'a Path,
    /// For every soak, after `soak --replay PLAN`.
    pub arguments: Vec<String>,
    /// The secret settings, which no command line may show.
    pub environment: Vec<(String, String)>,
    pub rebuild: Option<Rebuild>,
    pub deadline: Instant,
    pub count: usize,
}

#[derive(Default, Deserialize)]
struct StoredVerdict {
    checks: Vec<Check>,
}

impl Recipe {
    pub fn read(run_directory: &Path) -> Result<Option<Self>> {
        let path = run_directory.join("lab.json");
        path.exists()
            .then(|| serde_json::from_str(&text::read_file(&path)?).context(path.display()))
            .transpose()
    }
}

impl Attempts<'_> {
    pub fn make(&mut self, plan: &Plan) -> Result<Attempt> {
        self.count += 1;
        let place = self.directory.join(format!("attempt-{:02}", self.count));
        let faults = plan.steps.iter().map(|step| step.describe()).collect::<Vec<_>>();
        let faults = match plan.faults().count() {
            0 => "no fault".into(),
            1..=4 => faults.join(", "),
            many => text::count(many, "fault"),
        };
        let waiting = self.scope.events.waiting();
        if let Some(Rebuild { sandbox, options, deploy }) = &self.rebuild {
            self.require_time()?;
            waiting.show(format!("attempt {}: a new sandbox", self.count));
            sandbox.down()?;
            sandbox.up(options, &crate::target::Progress::of(self.scope))?;
            if self.labrig(deploy.clone(), &place.join("lab"), || false)? != 0 {
                bail!(
                    "the lab could not be deployed on the new sandbox: see {}.log",
                    place.join("lab").display()
                );
            }
        }
        waiting.show(format!("attempt {}: {faults}", self.count));
        let (plan_file, run) = (place.join(super::PLAN_FILE), place.join("soak"));
        paths::write(&plan_file, plan.to_json().as_bytes())?;
        let soak = ["soak".into(), "--replay".into(), plan_file.display().to_string()];
        let has_failed = || verdict_of(&run, self.check) == Some(Verdict::Fail);
        let code = self.labrig([&soak, &self.arguments[..]].concat(), &run, has_failed)?;

        let (attempt, words) = match verdict_of(&run, self.check) {
            Some(Verdict::Fail) => (Attempt::Fails, "fails again"),
            _ if verdict_of(&run, checks::STARTS_HEALTHY).is_none() => return Err(never_started(code, &run)),
            Some(Verdict::Pass) => (Attempt::Passes, "does not fail"),
            // Without a fault no recovery can be judged, and none has failed.
            _ if plan.steps.is_empty() => (Attempt::Passes, "does not fail"),
            _ => (Attempt::Unclear, "could not be judged"),
        };
        self.scope.events.note(format!("attempt {}, {faults}: {words}", self.count));
        Ok(attempt)
    }

    /// Returns its exit code. It gets SIGTERM, and so lifts its faults, once it has shown enough or the search ends.
    fn labrig(
        &self,
        mut arguments: Vec<String>,
        out: &Path,
        has_shown_enough: impl Fn() -> bool,
    ) -> Result<i32> {
        self.require_time()?;
        arguments.extend(["--out".into(), out.display().to_string()]);
        let log: PathBuf = out.with_extension("log");
        paths::write(&log, b"")?;
        let command = duct::cmd(std::env::current_exe().context("labrig's own path")?, arguments);
        let child = self
            .environment
            .iter()
            .fold(command, |command, (name, value)| command.env(name, value))
            .env_remove("GITHUB_STEP_SUMMARY")
            .stdin_null()
            .stderr_to_stdout()
            .stdout_path(log)
            .unchecked()
            // A Ctrl-C of its own would be its second signal, which abandons the clean-up.
            .before_spawn(|command| {
                command.process_group(0);
                Ok(())
            })
            .start()
            .context("cannot start labrig")?;
        let mut cut_short = Ok(());
        while child.try_wait().context("labrig")?.is_none() {
            cut_short = self.scope.sleep(POLL).and_then(|()| self.require_time());
            if cut_short.is_err() || has_shown_enough() {
                child.pids().into_iter().for_each(|pid| _ = kill(Pid::from_raw(pid as i32), Signal::SIGTERM));
                break;
            }
        }
        let code = child.wait().context("labrig")?.status.code().unwrap_or(-1);
        cut_short.map(|()| code)
    }

    fn require_time(&self) -> Result<()> {
        if Instant::now() < self.deadline {
            Ok(())
        } else {
            Err(Error::inconclusive("the time budget is spent"))
        }
    }
}

/// The worst of the checks with this name so far.
fn verdict_of(run: &Path, check: &str) -> Option<Verdict> {
    let stored: StoredVerdict =
        serde_json::from_slice(&std::fs::read(run.join(verdict::FILE_NAME)).ok()?).ok()?;
    stored.checks.iter().filter(|each| each.name == check).map(|each| each.verdict).max()
}

fn never_started(code: i32, run: &Path) -> Error {
    let log = run.with_extension("log");
    match code {
        1 | 3 => Error::inconclusive(format!(
            "the lab has not recovered, so the search ends: see {}",
            log.display()
        )),
        _ => {
            let said = text::read_file(&log).unwrap_or_default();
            let output = crate::process::Output { code, stdout: said, stderr: String::new() };
            Error::harness(output.successful().err().unwrap_or_default()).within("the soak did not start")
        }
    }
}
