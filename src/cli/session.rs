//! What surrounds every command that acts on a lab: the event stream and its views, the run
//! directory, signals, diagnostics, clean-up and the closing report.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::runtime::Handle;

use super::options::{Common, Format};
use super::{output, runs};
use crate::base::error::{Context, Error, Result, bail};
use crate::event::log::Log;
use crate::event::transcript::Transcript;
use crate::event::{Events, FORMAT_VERSION, Kind, RunInfo, Sink, lock, secrets};
use crate::report::fold::story::Story;
use crate::report::fold::summary::Summary;
use crate::report::fold::verdict::{self, VerdictFile};
use crate::report::render::results;
use crate::report::render::terminal::{Detail, Terminal};
use crate::report::{self, screen};
use crate::run::{Run, Scope};
use crate::script;
use crate::target::{Lab, Target, Wanted};
use crate::witness::Witness;

pub struct Session {
    pub run: Arc<Run>,
    pub lab: Arc<Lab>,
    pub directory: Option<PathBuf>,
    detail: Detail,
    events: Events,
    story: Arc<Mutex<Story>>,
    log: Option<Arc<Mutex<Log>>>,
    witness: Option<Witness>,
}

/// The runtime is never shut down: that would wait for a prompt or a child that was abandoned.
pub fn runtime() -> Result<Handle> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    Ok(Box::leak(Box::new(runtime.context("cannot start the runtime")?)).handle().clone())
}

pub fn refuse_settings(common: &Common, command: &str) -> Result<()> {
    common.set.first().map_or(Ok(()), |(setting, _)| bail!("unknown setting {setting}: {command} has none"))
}

/// One without settings, on the kubeconfig's context unless a flag says otherwise.
pub fn plain_task(
    common: &Common,
    name: &str,
    is_plan: bool,
    work: impl FnOnce(&Scope, &Lab) -> Result<()>,
) -> Result<u8> {
    refuse_settings(common, name)?;
    single_task(common, name, Target::choose(&common.flags(), &Wanted::Context)?, is_plan, work)
}

/// A run of one task that needs no script.
pub fn single_task(
    common: &Common,
    name: &str,
    target: Target,
    is_plan: bool,
    work: impl FnOnce(&Scope, &Lab) -> Result<()>,
) -> Result<u8> {
    script::load_profile(&common.project)?.install();
    let info = RunInfo {
        scenario: name.into(),
        is_plan,
        tasks: [(name.into(), Vec::new())].into(),
        ..RunInfo::default()
    };
    let session = Session::start(common, target, info, Detail::Objects, common.out.clone())?;
    session.run.task(name, |scope| work(&scope, &session.lab));
    session.finish(common)
}

impl Session {
    pub fn start(
        common: &Common,
        target: Target,
        info: RunInfo,
        detail: Detail,
        directory: Option<PathBuf>,
    ) -> Result<Self> {
        let runtime = runtime()?;
        let lab = Arc::new(runtime.block_on(Lab::new(target, info.is_plan)));
        let directory =
            directory.map(|directory| std::path::absolute(directory).context("--out")).transpose()?;
        let log = directory.as_deref().map(Log::create).transpose()?.map(|log| Arc::new(Mutex::new(log)));
        let story = Arc::new(Mutex::new(Story::new(directory.clone().map(VerdictFile::in_directory))));
        let mut sinks: Vec<Box<dyn Sink>> = log.iter().map(|log| Box::new(log.clone()) as _).collect();
        sinks.push(Box::new(story.clone()));
        sinks.extend(directory.clone().map(|directory| Box::new(Transcript(directory)) as _));
        sinks.push(Box::new(Terminal::new(detail, common.format == Format::Json)));
        let kept = directory.clone().filter(|_| !info.is_plan).inspect(|directory| runs::remember(directory));
        let (listener, begin) =
            kept.map(|kept| Witness::prepare(lab.clone(), kept, common.checkout())).unzip();
        sinks.extend(listener.map(|listener| Box::new(listener) as _));
        let events = Events::new(sinks);
        let run = Run::start(runtime.clone(), events.clone())?;
        let labrig = env!("CARGO_PKG_VERSION").into();
        let arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
        events.emit(Kind::RunStarted(RunInfo {
            version: FORMAT_VERSION,
            labrig,
            command: command_line(arguments, &info.settings),
            cluster: lab.describe(),
            environment: common.project.environment.clone(),
            project: common.project.name.clone(),
            ..info
        }));
        let witness = begin.map(|begin| begin(runtime, events.clone())).transpose()?;
        Ok(Self { run, lab, directory, detail, events, story, log, witness })
    }

    pub fn with_summary<T>(&self, read: impl FnOnce(&Summary) -> T) -> T {
        read(&lock(&self.story).summary)
    }

    pub fn complete_record(&mut self) {
        self.witness.take().into_iter().for_each(Witness::close);
    }

    /// Returns the exit code.
    pub fn finish(mut self, common: &Common) -> Result<u8> {
        // Before the clean-up, which may take the lab with it.
        self.complete_record();
        self.run.clean_up();
        self.events.emit(Kind::RunFinished);

        // With the lab go the temporary files that hold its credentials.
        drop(self.lab);

        let logged = self.log.iter().try_for_each(|log| lock(log).status());
        let mut story = std::mem::take(&mut *lock(&self.story));
        story.close();
        let summary = &story.summary;
        let mut trouble = logged
            .and(self.directory.iter().try_for_each(|directory| verdict::write(summary, directory)))
            .err();
        let page = self.directory.as_deref().map(|directory| report::write_all(&story, directory));
        self.run.finish();

        // A report that cannot be written changes no exit code, and a full disk is said once.
        if let (Some(Err(error)), None) = (&page, &trouble) {
            output::warn(error);
        }
        let page = page.and_then(Result::ok);
        if self.directory.is_some() {
            output::append_step_summary(&story);
        }
        let closing = if common.format == Format::Json {
            let mut document = verdict::document(summary);
            let extras = json!({
                "changes": summary.changes,
                "listed": summary.listed,
                "output": summary.output,
                "run_directory": self.directory,
                "error": trouble.as_ref().map(|error| secrets::redact(&error.message)),
            });
            json_patch::merge(&mut document, &extras);
            Some(format!("{document:#}"))
        } else {
            trouble = trouble.or_else(lost_lines);
            let place =
                self.directory.as_ref().map(|directory| format!("\nrun directory: {}", directory.display()));
            let page = page.map(|page| format!("\nreport: {}", page.display())).unwrap_or_default();
            (self.detail != Detail::Manifests && (self.detail == Detail::Tasks || summary.info.is_plan))
                .then(|| format!("\n{}{page}{}", results::render(summary), place.unwrap_or_default()))
        };
        let shown = closing.iter().try_for_each(|text| output::write_stdout(text));
        let Some(error) = trouble.or(shown.err()) else { return Ok(summary.exit_code()) };
        let code = output::report(&error, Format::Human);
        // A failure of the lab, or a signal, outranks labrig's own trouble.
        Ok(if matches!(summary.exit_code(), 0 | 3) { code } else { summary.exit_code() })
    }
}

fn lost_lines() -> Option<Error> {
    let count = screen::left_out();
    (count > 0)
        .then(|| Error::harness(format!("nobody read the output, so {count} of its events were not shown")))
}

/// The command for a shell, without `--out`. Secrets are masked first, as quoting may change their spelling.
fn command_line(mut arguments: impl Iterator<Item = String>, settings: &BTreeMap<String, String>) -> String {
    let mut words = vec!["labrig".to_string()];
    while let Some(argument) = arguments.next() {
        if argument == "--out" {
            arguments.next();
        } else if !argument.starts_with("--out=") {
            let assignment = argument.strip_prefix("--set=").unwrap_or(&argument);
            let secret = assignment
                .split_once('=')
                .filter(|(name, _)| settings.get(name.trim()).is_some_and(|shown| shown == secrets::MASK));
            words.push(crate::base::text::shell_word(&match secret {
                Some((_, value)) => format!("{}{}", &argument[..argument.len() - value.len()], secrets::MASK),
                None => secrets::redact(&argument),
            }));
        }
    }
    words.join(" ")
}
