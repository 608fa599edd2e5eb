//! Many runs in the order in which they ran: each check's red streak and flakes, and each fault's trend.
//! It holds one run at a time.

mod streak;
pub mod trend;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use jiff::Timestamp;

pub use streak::Streak;
use trend::Trend;

use super::fold::results;
use super::fold::summary::Summary;
use crate::base::error::Error;
use crate::event::{Verdict, log};

/// How many of its latest runs a check or a trend shows.
pub const RECENT: usize = 60;

pub struct Run {
    pub directory: PathBuf,
    pub started: Timestamp,
    pub series: Series,
    pub verdict: Verdict,
}

/// Only runs of one series are held against each other.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series {
    pub scenario: String,
    pub environment: String,
}

/// Runs are given by their index.
#[derive(Default)]
pub struct Check {
    /// Those that it passed or failed. Any other neither begins nor ends a streak.
    pub judged: usize,
    pub failed: usize,
    /// Failures between two passes.
    pub flakes: usize,
    pub first_red: Option<usize>,
    pub last_red: Option<usize>,
    pub last_green: Option<usize>,
    pub recent: VecDeque<(usize, Verdict)>,
}

/// With the kind of thing, and its name.
pub type Key = (Series, &'static str, String);

#[derive(Default)]
pub struct History {
    pub runs: Vec<Run>,
    pub checks: BTreeMap<Key, Check>,
    pub trends: BTreeMap<Key, Trend>,
    /// The one that was red last comes first.
    pub streaks: Vec<Streak>,
    pub left_out: Vec<(PathBuf, Error)>,
}

impl History {
    pub fn read(directories: Vec<PathBuf>) -> Self {
        let (mut history, mut dated) = (Self::default(), Vec::new());
        for directory in directories {
            match log::beginning(&directory) {
                Ok((_, info)) if info.is_plan => {
                    history.left_out.push((directory, Error::harness("it is a plan")))
                }
                Ok((started, _)) => dated.push((started, directory)),
                Err(error) => history.left_out.push((directory, error)),
            }
        }
        dated.sort_by_key(|(started, _)| *started);
        for (started, directory) in dated {
            match Summary::skim(&directory) {
                Ok(summary) => history.add(directory, started, &summary),
                Err(error) => history.left_out.push((directory, error)),
            }
        }
        history.streaks = Streak::all(&history.runs, &history.checks);
        history
    }

    fn add(&mut self, directory: PathBuf, started: Timestamp, run: &Summary) {
        let (index, info) = (self.runs.len(), &run.info);
        let series = Series { scenario: info.scenario.clone(), environment: info.environment.clone() };
        for ((kind, name), (verdict, _)) in results::verdicts(run) {
            let key = (series.clone(), kind, name.to_string());
            // A soak has a task for each step, under another name each night.
            let is_passing_step =
                kind == "task" && !info.tasks.contains_key(name) && verdict == Verdict::Pass;
            if !is_passing_step || self.checks.contains_key(&key) {
                self.checks.entry(key).or_default().add(index, verdict);
            }
        }
        for ((kind, name), millis) in results::times(run).into_iter().filter(|((kind, _), _)| *kind != "task")
        {
            self.trends.entry((series.clone(), kind, name.into())).or_default().add(index, millis);
        }
        self.runs.push(Run { directory, started, series, verdict: run.verdict() });
    }

    pub fn has_several_series(&self) -> bool {
        self.runs.iter().any(|run| run.series != self.runs[0].series)
    }
}

impl Check {
    fn add(&mut self, run: usize, verdict: Verdict) {
        self.recent.push_back((run, verdict));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT));
        match verdict {
            Verdict::Inconclusive => return,
            Verdict::Fail => {
                self.first_red.get_or_insert(run);
                (self.last_red, self.failed) = (Some(run), self.failed + 1);
            }
            Verdict::Pass => {
                let was_alone = self.first_red.take().is_some_and(|first| Some(first) == self.last_red);
                self.flakes += usize::from(was_alone && self.last_green.is_some());
                self.last_green = Some(run);
            }
        }
        self.judged += 1;
    }

    pub fn flake_rate(&self) -> f64 {
        self.flakes as f64 / self.judged.max(1) as f64
    }
}

impl Run {
    pub fn label(&self) -> String {
        let name = self.directory.file_name().unwrap_or(self.directory.as_os_str()).to_string_lossy();
        format!("{name} ({})", self.started.strftime("%F %H:%M UTC"))
    }
}

impl std::fmt::Display for Series {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}{}{}",
            self.scenario,
            if self.environment.is_empty() { "" } else { " in " },
            self.environment
        )
    }
}
