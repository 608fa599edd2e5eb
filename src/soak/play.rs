//! Plays a plan: each step from a healthy lab, with the time between the steps watched too.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;

use super::checks;
use super::lookout::Lookout;
use super::plan::{Plan, Step};
use super::spread::{self, Times};
use super::turn::{Round, Turn};
use crate::base::error::{Blame, Context, Error, Result};
use crate::base::text;
use crate::event::{Check, Kind, Mark, Outcome, Verdict, lock};
use crate::fault::Watch;
use crate::judge::outage::LONGEST_SILENCE_MS;
use crate::run::{STACK_BYTES, Scope};

const SCAN_INTERVAL: Duration = Duration::from_millis(500);

/// The scripts behind the plan's names.
pub trait Catalogue: Sync {
    fn run(&self, scope: Scope, turn: Arc<Turn>) -> Result<()>;

    /// On a healthy lab: before the first fault, and then with the name of the time after a step.
    fn check_invariants(&self, after: Option<&str>) -> Result<()>;
}

pub struct Soak {
    pub plan: Plan,
    /// Whether it ends with the spread of each fault's times.
    pub shows_spread: bool,
    progress: Mutex<Progress>,
    round: Mutex<Option<Arc<Round>>>,
}

#[derive(Clone, Default, Serialize)]
pub struct Progress {
    is_over: bool,
    /// `during s03-agent-kill`, or `after` it.
    when: String,
    /// By UID, the `namespace/name` of what faults were aimed at.
    targeted: BTreeMap<String, String>,
    /// When the last step's budget was spent.
    quiet_from: Option<jiff::Timestamp>,
}

pub struct PlayOptions {
    pub settle_ms: u64,
    pub baseline_timeout: Duration,
}

struct Play<'a> {
    soak: &'a Soak,
    scope: &'a Scope,
    watch: &'a Arc<Watch>,
    options: PlayOptions,
    lookout: Lookout,
    /// Names the latest time between two steps.
    pause: String,
    began_ms: u64,
    /// When the last step ended, and the sum of the times between steps.
    quiet_since_ms: u64,
    quiet_ms: u64,
    /// The last step, until its budget is spent or the next begins.
    window: Option<Window>,
    /// Of each fault whose window has closed: its name and its times.
    measured: Vec<(String, Times)>,
    failed: Vec<&'static str>,
}

struct Window {
    step: String,
    round: Arc<Round>,
    until_ms: u64,
}

impl Soak {
    pub fn new(plan: Plan) -> Self {
        let progress = Progress { when: "before the first fault".into(), ..Progress::default() };
        Self { plan, shows_spread: false, progress: progress.into(), round: Mutex::default() }
    }

    pub fn progress(&self) -> Progress {
        let mut progress = lock(&self.progress);
        for trial in lock(&self.round).iter().flat_map(|round| round.trials()) {
            let named = |target: crate::manifest::Object| {
                (target.uid().into(), format!("{}/{}", target.namespace(), target.name()))
            };
            progress.targeted.extend(trial.targets().into_iter().map(named));
        }
        progress.clone()
    }

    pub fn play(
        &self,
        scope: &Scope,
        watch: &Arc<Watch>,
        catalogue: &dyn Catalogue,
        options: PlayOptions,
    ) -> Result<()> {
        let (lookout, window, measured, failed) = Default::default();
        let now_ms = scope.events.elapsed_ms();
        let mut play = Play {
            soak: self,
            scope,
            watch,
            options,
            lookout,
            pause: self.progress().when,
            began_ms: now_ms,
            quiet_since_ms: now_ms,
            quiet_ms: 0,
            window,
            measured,
            failed,
        };
        let played = play.all(catalogue);
        // What was seen before a signal came still counts.
        play.report_outages();
        lock(&self.progress).is_over = true;
        played
    }
}

impl Play<'_> {
    fn all(&mut self, catalogue: &dyn Catalogue) -> Result<()> {
        if let Some(obstacle) = self.obstacle()? {
            return Err(Error::inconclusive(format!("no healthy baseline: {obstacle}")));
        }
        self.watch.edit(|history, _| self.lookout.pass_over(history));
        catalogue.check_invariants(None)?;
        (self.began_ms, self.quiet_since_ms) = (self.now_ms(), self.now_ms());
        self.record(checks::STARTS_HEALTHY, Verdict::Pass, String::new());

        let plan = &self.soak.plan;
        for (played, step) in plan.steps.iter().enumerate() {
            let awaited = format!("step {} of {}, {}", played + 1, plan.steps.len(), step.describe());
            if let Some(obstacle) = self.rest(self.began_ms + step.offset * 1000, &awaited)? {
                self.give_up(&plan.steps[played..], &obstacle);
                return Ok(());
            }
            if played > 0 {
                catalogue.check_invariants(Some(&self.pause))?;
            }
            self.step(step, catalogue)?;
        }
        let end_ms = (self.began_ms + plan.duration * 1000).max(self.now_ms() + plan.tail * 1000);
        match self.rest(end_ms, "the end of the quiet tail")? {
            Some(obstacle) => self.give_up(&[], &obstacle),
            None => {
                catalogue.check_invariants(Some(&self.pause))?;
                self.conclude(Verdict::Pass, text::count(plan.steps.len(), "step"));
            }
        }
        Ok(())
    }

    /// Watches until `end_ms` and for a healthy lab. Returns what is in the way of one.
    fn rest(&mut self, end_ms: u64, awaited: &str) -> Result<Option<String>> {
        let waiting = self.scope.events.waiting();
        while let Some(left_ms) = end_ms.checked_sub(self.now_ms()).filter(|left| *left > 0) {
            waiting.show(format!("{awaited}, at {}", text::millis(end_ms)));
            self.scope.sleep(SCAN_INTERVAL.min(Duration::from_millis(left_ms)))?;
            self.scan(u64::MAX);
            // An observer's lines come a little late.
            if self.window.as_ref().is_some_and(|it| self.now_ms() > it.until_ms + LONGEST_SILENCE_MS) {
                if self.has_relapse() {
                    self.obstacle()?;
                    self.scan(u64::MAX);
                }
                self.close_window();
            }
        }
        drop(waiting);
        let mut obstacle = self.obstacle()?;
        self.scan(u64::MAX);
        // Within a window, a signal that has not been green since before its fault is no obstacle.
        if self.close_window() && obstacle.is_none() && self.watch.read(|it| it.unhealthy_signal().is_some())
        {
            obstacle = self.obstacle()?;
            self.scan(u64::MAX);
        }
        self.report_outages();
        self.quiet_ms += self.now_ms() - self.quiet_since_ms;
        Ok(obstacle)
    }

    fn obstacle(&self) -> Result<Option<String>> {
        let waiting = self.scope.events.waiting();
        waiting.show("a healthy lab");
        let PlayOptions { settle_ms, baseline_timeout } = self.options;
        self.scope.block_on(async { Ok(self.watch.await_health(0, settle_ms, baseline_timeout).await) })
    }

    fn step(&mut self, step: &Step, catalogue: &dyn Catalogue) -> Result<()> {
        let round = Round::new(self.watch.clone(), self.options.settle_ms, step.faults.len());
        *lock(&self.soak.round) = Some(round.clone());
        lock(&self.soak.progress).when = format!("during {}", step.describe());
        let (scope, mistaken) = (&self.scope.child(), &Mutex::new(None));
        std::thread::scope(|threads| {
            step.faults.iter().try_for_each(|fault| {
                let turn = round.turn(fault);
                let play = move || {
                    if scope.sleep(Duration::from_secs(fault.delay)).is_ok() {
                        scope.subtask(&step.task_name(fault), |own| {
                            let played = catalogue.run(own, turn.clone());
                            // It may have left its fault in place, and the lab is not to fail for that.
                            if played.as_ref().is_err_and(|error| error.is(Blame::Script)) {
                                *lock(mistaken) = Some(step.task_name(fault));
                                scope.cancel();
                            }
                            played
                        });
                    }
                    turn.finish_acting();
                };
                let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
                thread.spawn_scoped(threads, play).map(drop).context("cannot start a thread")
            })
        })?;
        if let Some(name) = lock(mistaken).take() {
            return Err(Error::script(format!("the script of {name} has a mistake, so the soak ends")));
        }
        let (injected_ms, recovery_from) = self.watch.read(|it| (it.injected_ms, it.released_ms()));
        self.scan(injected_ms.unwrap_or(u64::MAX));
        // What failed just before the injection belongs to the pause.
        self.report_outages();
        self.pause = format!("after {}", step.describe());
        let targeted = self.soak.progress();
        *lock(&self.soak.progress) = Progress { when: self.pause.clone(), ..targeted };
        *lock(&self.soak.round) = None;
        self.quiet_since_ms = self.now_ms();

        let Some((trial, from_ms)) = round.trials().pop().zip(recovery_from) else { return Ok(()) };
        let expected = round.joint(&trial);
        self.report_failure(&step.describe(), &round);
        let until_ms = from_ms + expected.max_recovery_ms.unwrap_or(0);
        let left = Duration::from_millis(until_ms.saturating_sub(self.now_ms()));
        lock(&self.soak.progress).quiet_from = Some(jiff::Timestamp::now() + left);
        self.lookout.excuse(expected, until_ms);
        self.window = Some(Window { step: step.describe(), round, until_ms });
        Ok(())
    }

    /// A relapse adds to the outage and moves the recovery. Returns whether there was a window.
    fn close_window(&mut self) -> bool {
        let Some(Window { step, round, .. }) = self.window.take() else { return false };
        let has_failed = round.results().iter().any(|result| result.verdict == Verdict::Fail);
        if self.has_relapse() && !has_failed {
            self.scope.events.note(format!("{step} has relapsed within its budget, and is judged again"));
            round.judge_again();
            self.report_failure(&step, &round);
        }
        self.measured.extend(round.results().iter().map(|result| (result.name.clone(), Times::of(result))));
        self.lookout.excuse_nothing();
        self.watch.mark(Mark::Closed);
        true
    }

    fn has_relapse(&self) -> bool {
        self.watch.read(|history| self.lookout.sees_relapse(history))
    }

    fn report_failure(&mut self, step: &str, round: &Round) {
        let Some(trial) = round.trials().pop() else { return };
        let expected = round.joint(&trial);
        for result in round.results().into_iter().filter(|result| result.verdict == Verdict::Fail).take(1) {
            let has_spilled =
                result.observers.iter().any(|seen| seen.failed > 0 && !expected.reaches(&seen.node));
            let check = if has_spilled { checks::CONTAINMENT } else { checks::RECOVERY };
            self.record(check, Verdict::Fail, format!("{step}: {}", result.detail));
        }
    }

    fn scan(&mut self, until_ms: u64) {
        let gaps = self.watch.edit(|history, now_ms| self.lookout.scan(history, until_ms, now_ms));
        gaps.into_iter().for_each(|gap| self.scope.events.emit(gap));
    }

    fn report_outages(&mut self) {
        let (strays, when) = (self.lookout.take_outages(), &self.pause);
        if !strays.is_empty() {
            self.record(checks::CONTAINMENT, Verdict::Fail, format!("{when}: {}", strays.join("; ")));
        }
    }

    fn give_up(&mut self, left: &[Step], obstacle: &str) {
        for (step, fault) in left.iter().flat_map(|step| step.faults.iter().map(move |fault| (step, fault))) {
            let skipped =
                Kind::TaskFinished { outcome: Outcome::Skipped, detail: "the lab is not healthy".into() };
            self.scope.events.for_task(&step.task_name(fault)).emit(skipped);
        }
        let detail = format!("{} left {}: {obstacle}", text::count(left.len(), "step"), self.pause);
        self.conclude(Verdict::Inconclusive, detail);
    }

    /// Records the checks that have not failed.
    fn conclude(&mut self, completion: Verdict, detail: String) {
        if self.soak.shows_spread {
            spread::lines(&self.measured)
                .into_iter()
                .for_each(|text| self.scope.events.emit(Kind::Output { text }));
        }
        let passed = || self.measured.iter().filter_map(|(name, it)| Some((it.passed_recovery_ms()?, name)));
        let recovery = match passed().max() {
            Some((recovery_ms, name)) => {
                let (faults, time) = (text::count(passed().count(), "fault"), text::millis(recovery_ms));
                (Verdict::Pass, format!("{faults}; the slowest was {name} with {time}"))
            }
            None => (Verdict::Inconclusive, "too few samples: no fault was judged".into()),
        };
        let (quiet, blind) = (text::millis(self.quiet_ms), text::millis(self.lookout.blind_ms));
        let containment = if self.lookout.looks == 0 || self.lookout.blind_ms * 2 > self.quiet_ms {
            let looks = self.lookout.looks;
            (
                Verdict::Inconclusive,
                format!("too few samples: {looks} in {quiet} between the faults, with {blind} unseen"),
            )
        } else {
            (
                Verdict::Pass,
                format!("{} in {quiet} between the faults", text::count(self.lookout.looks, "sample")),
            )
        };
        for (name, (verdict, detail)) in [(checks::RECOVERY, recovery), (checks::CONTAINMENT, containment)] {
            if !self.failed.contains(&name) {
                self.record(name, verdict, detail);
            }
        }
        self.record(checks::COMPLETES, completion, detail);
    }

    fn record(&mut self, name: &'static str, verdict: Verdict, detail: String) {
        self.failed.extend((verdict == Verdict::Fail).then_some(name));
        self.scope.events.emit(Kind::Checked(Check { name: name.into(), verdict, detail }));
    }

    fn now_ms(&self) -> u64 {
        self.scope.events.elapsed_ms()
    }
}
