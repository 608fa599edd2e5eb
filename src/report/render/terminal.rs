//! Progress on stderr: a live line for each running task on a terminal, plain lines elsewhere.
//! Results that come while the run goes on are written to stdout from here too.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use console::{StyledObject, style};
use indicatif::{ProgressBar, ProgressStyle};

use super::results;
use crate::base::text::{self, printable};
use crate::event::{Action, Change, Event, Health, Kind, Outcome, RunInfo, Sink, Verdict};
use crate::report::screen::{self, LIVE};

/// Without a terminal, how often one wait may add a line: with news, and without.
const NEWS_INTERVAL_MS: u64 = 5_000;
const REMINDER_INTERVAL_MS: u64 = 60_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// A scenario: a line for each task.
    Tasks,
    /// Its plan: a line for each object, without the diffs and the waits.
    Outline,
    /// Its manifests, and nothing else on stdout.
    Manifests,
    /// One command: a line for each object, and none for its only task.
    Objects,
}

#[derive(Default)]
struct Running {
    started_ms: u64,
    actions: Vec<Action>,
    waits: BTreeMap<u64, String>,
    line: Option<ProgressBar>,
}

struct View {
    detail: Detail,
    /// Stdout is kept for one JSON document.
    is_json: bool,
    is_plan: bool,
    running: HashMap<String, Running>,
    /// For each wait, its last line and when that was.
    wait_printed: HashMap<u64, (String, u64)>,
}

/// Hands each event to the screen's thread.
pub struct Terminal(Arc<Mutex<View>>);

impl Terminal {
    pub fn new(detail: Detail, is_json: bool) -> Self {
        let (running, wait_printed) = Default::default();
        Self(Arc::new(Mutex::new(View { detail, is_json, is_plan: false, running, wait_printed })))
    }
}

impl Sink for Terminal {
    fn accept(&mut self, event: &Event) {
        if !matches!(event.kind, Kind::Sampled { .. }) {
            let (mut view, event) = (self.0.clone(), event.clone());
            screen::post(move || view.accept(&event));
        }
    }
}

impl View {
    fn introduce(&mut self, info: &RunInfo) {
        self.is_plan = info.is_plan;
        if self.detail != Detail::Objects {
            let verb = if self.detail == Detail::Manifests {
                "render"
            } else if info.is_plan {
                "plan"
            } else {
                "run"
            };
            let facts =
                [("cluster:", &info.cluster), ("env:", &info.environment), ("overlays:", &info.overlays)];
            let facts = facts.iter().filter(|(_, value)| !value.is_empty());
            let facts: String = facts.map(|(name, value)| format!("\n  {name:9} {value}")).collect();
            screen::progress(&printable(&format!("{verb} {}{facts}", info.scenario)));
        } else {
            screen::progress(&printable(&format!("cluster: {}", info.cluster)));
        }
    }

    fn start(&mut self, event: &Event, task: &str) {
        let line = LIVE.as_ref().map(|live| {
            let template =
                ProgressStyle::with_template("{spinner:.cyan} {prefix:.bold} {elapsed:.dim} {wide_msg}");
            let line = live.add(ProgressBar::new_spinner().with_style(template.expect("a valid template")));
            line.set_prefix(printable(task));
            line.enable_steady_tick(Duration::from_millis(120));
            line
        });
        if line.is_none() && self.detail != Detail::Objects && !self.is_plan {
            self.say(event, style(" "), "started");
        }
        self.running
            .insert(task.into(), Running { started_ms: event.elapsed_ms, line, ..Running::default() });
    }

    fn finish(&mut self, event: &Event, task: &str, outcome: Outcome, detail: &str) {
        let ran = self.running.remove(task).unwrap_or_default();
        if let Some((live, line)) = LIVE.as_ref().zip(ran.line) {
            line.finish_and_clear();
            live.remove(&line);
        }
        let took = text::millis(event.elapsed_ms - ran.started_ms);
        let changes = Some(results::tally(ran.actions))
            .filter(|tally| !tally.is_empty())
            .map(|tally| format!(" ({tally})"));
        match outcome {
            Outcome::Unknown => {
                // Its line of source would look like an error's.
                let place = detail.lines().find_map(|line| line.trim().strip_prefix("--> "));
                let place = place.map(|place| format!(" (at {place})")).unwrap_or_default();
                let line = printable(&format!(
                    "? {task}: unknown from here on: {}{place}",
                    text::first_line(detail)
                ));
                if self.detail == Detail::Manifests { screen::progress(&line) } else { self.result(&line) }
            }
            Outcome::Passed | Outcome::Skipped if self.is_plan => {}
            Outcome::Passed | Outcome::Cancelled if self.detail == Detail::Objects => {}
            _ if self.detail == Detail::Objects => screen::progress(&format!(
                "{} {}",
                style("error:").for_stderr().red().bold(),
                printable(detail)
            )),
            Outcome::Passed => {
                self.say(event, style("✓").green(), &format!("done in {took}{}", changes.unwrap_or_default()))
            }
            Outcome::Skipped | Outcome::Cancelled if !detail.is_empty() => {
                self.say(event, style("-").dim(), &format!("{outcome}: {detail}"))
            }
            Outcome::Skipped | Outcome::Cancelled => self.say(event, style("-").dim(), &outcome.to_string()),
            Outcome::Inconclusive => self.say(event, style("?").yellow(), &format!("inconclusive: {detail}")),
            Outcome::Failed | Outcome::Error => {
                self.say(event, style("✗").red(), &format!("{outcome}: {detail}"))
            }
        }
    }

    fn wait(&mut self, event: &Event, task: &str, wait: u64, text: Option<&str>) {
        let Some(running) = self.running.get_mut(task) else { return };
        match text {
            Some(text) => running.waits.insert(wait, printable(text::first_line(text))),
            None => running.waits.remove(&wait),
        };
        match (&running.line, text) {
            (Some(line), _) => line.set_message(match (running.waits.values().next(), running.waits.len()) {
                (None, _) => String::new(),
                (Some(only), 1) => format!("waiting for {only}"),
                (Some(first), all) => format!("waiting for {first} (and {} more)", all - 1),
            }),
            (None, None) => drop(self.wait_printed.remove(&wait)),
            (None, Some(text)) => {
                let is_due = |(last, printed_ms): &(String, u64)| {
                    event.elapsed_ms - printed_ms
                        >= if last == text { REMINDER_INTERVAL_MS } else { NEWS_INTERVAL_MS }
                };
                if self.wait_printed.get(&wait).is_none_or(is_due) {
                    self.wait_printed.insert(wait, (text.into(), event.elapsed_ms));
                    self.say(event, style(" "), &format!("waiting for {text}"));
                }
            }
        }
    }

    fn change(&mut self, task: &str, change: &Change) {
        self.running.entry(task.into()).or_default().actions.push(change.action);
        let object = printable(&change.object);
        if !self.is_plan {
            if self.detail == Detail::Objects {
                self.result(&format!("{object} {}", change.action));
            }
            return;
        }
        let headline = match change.action {
            Action::Created => style(format!("+ create {object}")).green(),
            Action::Configured => style(format!("~ configure {object}")).yellow(),
            Action::Replaced => style(format!("! replace {object}")).red(),
            Action::Deleted => style(format!("- delete {object}")).red(),
            Action::Unchanged => return,
        };
        let diff = if self.detail == Detail::Outline { "" } else { &change.diff };
        self.result(format!("{}\n{}", headline.bold(), text::indent(&printable(diff))).trim_end());
    }

    fn say(&self, event: &Event, mark: StyledObject<&str>, text: &str) {
        let clock = style(format!("{:>4}:{:02}", event.elapsed_ms / 60_000, event.elapsed_ms / 1000 % 60))
            .for_stderr()
            .dim();
        let task =
            event.task.as_ref().filter(|_| self.detail != Detail::Objects).map(|task| format!("{task}: "));
        let text = printable(&format!("{}{text}", task.unwrap_or_default())).replace('\n', "\n          ");
        screen::progress(&format!("{clock} {} {text}", mark.for_stderr()));
    }

    fn result(&self, text: &str) {
        if !self.is_json {
            screen::above_live_lines(|| writeln!(std::io::stdout(), "{text}")).ok();
        }
    }
}

impl Sink for View {
    fn accept(&mut self, event: &Event) {
        let task = event.task.as_deref().unwrap_or_default();
        match &event.kind {
            Kind::RunStarted(info) => self.introduce(info),
            Kind::Connected { cluster } => self.say(event, style(" "), &format!("cluster: {cluster}")),
            Kind::TaskStarted => self.start(event, task),
            Kind::TaskFinished { outcome, detail } => self.finish(event, task, *outcome, detail),
            Kind::Waiting { wait, text } => self.wait(event, task, *wait, Some(text)),
            Kind::WaitEnded { wait } => self.wait(event, task, *wait, None),
            Kind::Changed(_) | Kind::Listed { .. } if self.detail == Detail::Manifests => {}
            Kind::Listed { step } if self.detail == Detail::Outline && step.starts_with("wait for ") => {}
            Kind::Changed(change) => self.change(task, change),
            Kind::Listed { step } => self.result(&style(printable(&format!("> {step}"))).dim().to_string()),
            Kind::Note { text } => self.say(event, style(" "), text),
            Kind::Printed { text, .. } => {
                text.lines().for_each(|line| self.say(event, style("|").dim(), line))
            }
            Kind::Warning { text } => self.say(event, style("!").yellow(), &format!("warning: {text}")),
            Kind::Output { text } => self.result(&printable(text)),
            Kind::Checked(check) if check.verdict != Verdict::Pass => {
                self.say(
                    event,
                    style("✗").red(),
                    &format!("{}: {}: {}", check.verdict, check.name, check.detail),
                );
            }
            Kind::FaultInjected { what, .. } => {
                self.say(event, style("!").magenta(), &format!("injected: {what}"))
            }
            Kind::FaultLifted { what, .. } => {
                self.say(event, style("!").magenta(), &format!("lifted: {what}"))
            }
            Kind::Undone { what } => self.result(&printable(&format!("undone: {what}"))),
            Kind::Signalled { reading, .. } if reading.health == Health::NotObserved => {}
            Kind::Signalled { signal, reading } => self.say(
                event,
                style(" "),
                format!("{signal}: {} {}", reading.health, reading.detail).trim_end(),
            ),
            Kind::Interrupted { .. } => {
                self.say(event, style("!").yellow(), "interrupted: cleaning up; again to abandon that")
            }
            Kind::Gap { what, since_ms } => {
                let length = crate::base::text::duration(std::time::Duration::from_millis(
                    event.elapsed_ms.saturating_sub(*since_ms),
                ));
                self.say(event, style("!").yellow(), &format!("labrig's own gap of {length}: {what}"))
            }
            Kind::Checked(_)
            | Kind::Observing { .. }
            | Kind::Replay { .. }
            | Kind::Tested { .. }
            | Kind::Happened(_)
            | Kind::Saved(_)
            | Kind::FaultStarted { .. }
            | Kind::Sampled { .. }
            | Kind::Marked(_)
            | Kind::FaultJudged(_)
            | Kind::FaultRejudged(_)
            | Kind::RunFinished => {}
        }
    }
}
