//! Verdicts, and what the judge needs beside the samples and the readings,
//! so that a history can be rebuilt from the events.

use serde::{Deserialize, Serialize};

/// Ordered so that the worst of several is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Inconclusive,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "mark", rename_all = "snake_case")]
pub enum Mark {
    /// The first event of a watch.
    Began {
        signals: Vec<String>,
    },
    /// A fault is about to act.
    Injecting,
    /// The undo of a held fault begins.
    Lifting,
    /// A fault's script has done its part, which may include waiting for new pods.
    Acted,
    Lost {
        observer: String,
        why: String,
    },
    /// The history ends here for one fault. `asked_ms` is when each signal's latest read began.
    Judging {
        case: Box<Case>,
        asked_ms: Vec<u64>,
    },
    /// In a soak, the window of a step has ended.
    Closed,
}

/// A fault, and what it is judged by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub expected: Expectation,
    /// What stands whatever the lab did, such as a fault that did not land.
    pub overruling: Option<Overruling>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overruling {
    pub verdict: Verdict,
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// Where the fault is. Observers on other nodes must lose nothing. Empty for the whole lab.
    pub node: String,
    /// The fault has not landed unless a request fails.
    pub disrupts: bool,
    /// Nor has it unless a request fails with this in its detail.
    pub symptom: Option<String>,
    pub max_outage_ms: Option<u64>,
    /// From the lifting of a held fault, else from the injection.
    pub max_recovery_ms: Option<u64>,
    /// For how long requests must succeed to count as healthy.
    pub settle_ms: u64,
    pub partner: Option<Partner>,
    /// What the bounds come from. A failure names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub promise: Option<String>,
}

/// A fault that overlaps with the one that is judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Partner {
    pub name: String,
    pub node: String,
    /// The most that it may cost an observer.
    pub outage_ms: u64,
}

impl Expectation {
    /// Whether this fault or its partner may cost an observer on that node a request.
    pub fn reaches(&self, node: &str) -> bool {
        self.hits(node) || self.partner_on(node).is_some()
    }

    pub fn hits(&self, node: &str) -> bool {
        meets(&self.node, node)
    }

    /// What both faults may cost there. Where only the partner is, its own verdict holds its bound.
    pub fn outage_limit_ms(&self, node: &str) -> Option<u64> {
        let partners = self.partner_on(node).map_or(0, |partner| partner.outage_ms);
        self.max_outage_ms.filter(|_| self.hits(node)).map(|own| own.saturating_add(partners))
    }

    fn partner_on(&self, node: &str) -> Option<&Partner> {
        self.partner.as_ref().filter(|partner| meets(&partner.node, node))
    }
}

/// A fault without a node is everywhere, and so is an observer without one.
fn meets(fault: &str, observer: &str) -> bool {
    fault.is_empty() || observer.is_empty() || fault == observer
}
