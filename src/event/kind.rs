//! What can happen in a run. These types are the stored format of `events.jsonl`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::marks::{Mark, Verdict};
use super::tested::{Evidence, Fact, Happening};

/// The version of `events.jsonl` and `verdict.json`.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Kind {
    RunStarted(RunInfo),
    /// The cluster's address, where it was not known at the start.
    Connected {
        cluster: String,
    },
    TaskStarted,
    TaskFinished {
        outcome: Outcome,
        detail: String,
    },
    Waiting {
        wait: u64,
        text: String,
    },
    WaitEnded {
        wait: u64,
    },
    /// One object was written, or under a plan would be.
    Changed(Change),
    /// A step that a plan names and does not take.
    Listed {
        step: String,
    },
    Note {
        text: String,
    },
    Warning {
        text: String,
    },
    /// A result that the scenario printed.
    Output {
        text: String,
    },
    /// Lines that a local command wrote.
    Printed {
        program: String,
        text: String,
    },
    Checked(Check),
    FaultStarted {
        name: String,
        node: String,
    },
    FaultInjected {
        name: String,
        what: String,
    },
    FaultLifted {
        name: String,
        what: String,
    },
    /// An undo record was replayed outside the fault that stored it.
    Undone {
        what: String,
    },
    /// What an API says of the lab has changed.
    Signalled {
        signal: String,
        #[serde(flatten)]
        reading: Reading,
    },
    /// Comes before an observer's first sample.
    Observing {
        observer: String,
        node: String,
    },
    Sampled {
        observer: String,
        #[serde(flatten)]
        sample: Sample,
    },
    Marked(Mark),
    FaultJudged(FaultResult),
    /// After a relapse. It takes the place of the fault's earlier verdict.
    FaultRejudged(FaultResult),
    /// labrig itself could not see the lab from `since_ms` until now. That is no outage of the lab.
    Gap {
        what: String,
        since_ms: u64,
    },
    Tested {
        facts: Vec<Fact>,
    },
    Happened(Happening),
    Saved(Evidence),
    /// What shows this run again, where that is not the command that started it.
    Replay {
        command: String,
    },
    Interrupted {
        signal: u8,
    },
    RunFinished,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunInfo {
    pub version: u32,
    pub labrig: String,
    pub scenario: String,
    /// The command line, quoted for a shell and without `--out`.
    #[serde(default)]
    pub command: String,
    pub is_plan: bool,
    pub cluster: String,
    pub overlays: String,
    pub settings: BTreeMap<String, String>,
    /// Each selected task, and the tasks that it starts after.
    pub tasks: BTreeMap<String, Vec<String>>,
    /// Those of them that the run does not take.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, LeftOut>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub environment: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub project: String,
}

/// How the name of a task's deferred step begins.
pub const CLEAN_UP_OF: &str = "clean-up of ";

/// By which flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    Only,
    Skip,
    Resume,
}

impl Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "left out by --{}", format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// Switched off by a setting.
    Skipped,
    /// The lab failed.
    Failed,
    /// The script or labrig failed, or a guard refused.
    Error,
    Inconclusive,
    Cancelled,
    /// A plan could not follow the task to its end.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub object: String,
    pub action: Action,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Created,
    Configured,
    Replaced,
    Deleted,
    Unchanged,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub verdict: Verdict,
    pub detail: String,
}

/// One request of an observer, timed where it was made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub sequence: u64,
    /// On the observer's own clock.
    pub started_ms: u64,
    pub latency_ms: u64,
    pub ok: bool,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultResult {
    pub name: String,
    pub node: String,
    pub verdict: Verdict,
    pub outage_ms: Option<u64>,
    pub recovery_ms: Option<u64>,
    pub detail: String,
    pub observers: Vec<ObserverResult>,
    pub signals: Vec<SignalResult>,
    /// What is worth knowing, whatever the verdict.
    pub findings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObserverResult {
    pub name: String,
    pub node: String,
    pub requests: usize,
    pub failed: usize,
    pub outage_ms: Option<u64>,
    /// Those of the failed that were answered too late.
    #[serde(default)]
    pub slow: usize,
    /// Of the requests that were answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency_ms: Option<Latency>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
    pub max: u64,
}

/// What one API says at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub health: Health,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Green,
    Red,
    /// This lab has no such object or API. That is never green.
    NotObserved,
    /// Asking it failed.
    Unreadable,
}

/// Each reading that differed from the one before, from the baseline on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SignalResult {
    pub name: String,
    pub readings: Vec<Reading>,
}

impl Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase().replace("notobserved", "not observed"))
    }
}

/// These print as they are stored.
macro_rules! display_as_stored {
    ($($name:ty),*) => {$(
        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
display_as_stored!(Outcome, Action, Verdict);

impl Sample {
    pub fn ended_ms(&self) -> u64 {
        self.started_ms.saturating_add(self.latency_ms)
    }
}

impl FaultResult {
    /// What stands for a fault until it has been judged.
    pub fn unjudged(name: String, node: String) -> Self {
        let detail = "the run ended before it was judged".into();
        Self {
            name,
            node,
            verdict: Verdict::Inconclusive,
            outage_ms: None,
            recovery_ms: None,
            detail,
            observers: Vec::new(),
            signals: Vec::new(),
            findings: Vec::new(),
        }
    }
}
