//! A run's verdicts and times by name, as they are held against another run's.

use std::collections::BTreeMap;

use super::summary::{RUN_FINISHES, Summary};
use crate::event::Verdict;
use crate::report::render::wording::median;

/// The kind of thing, and its name.
pub type Key<'a> = (&'static str, &'a str);

/// The worst verdict of each name, with its first detail.
pub fn verdicts(run: &Summary) -> BTreeMap<Key<'_>, (Verdict, String)> {
    let mut worst = BTreeMap::<_, (Verdict, String)>::new();
    let mut note = |key, verdict, detail: &str| {
        if worst.get(&key).is_none_or(|(known, _)| verdict > *known) {
            worst.insert(key, (verdict, detail.into()));
        }
    };
    for check in run.checks.iter().map(|record| &record.check) {
        note(("check", &*check.name), check.verdict, &check.detail);
    }
    for fault in run.faults.iter().map(|fault| &fault.result) {
        note(("fault", &fault.name), fault.verdict, &fault.detail);
    }
    for task in &run.tasks {
        task.verdict().into_iter().for_each(|verdict| note(("task", &task.name), verdict, &task.detail));
    }
    match run.cut_short() {
        Some(why) => note(("check", RUN_FINISHES), Verdict::Inconclusive, &why),
        None => note(("check", RUN_FINISHES), Verdict::Pass, ""),
    }
    worst
}

/// The median of each name's times. Only a task that passed has done all of its work.
pub fn times(run: &Summary) -> BTreeMap<Key<'_>, u64> {
    let mut all = BTreeMap::<Key, Vec<u64>>::new();
    for task in run.tasks.iter().filter(|task| task.verdict() == Some(Verdict::Pass)) {
        all.entry(("task", &task.name)).or_default().push(task.duration_ms);
    }
    for fault in run.faults.iter().map(|fault| &fault.result) {
        all.entry(("outage", &fault.name)).or_default().extend(fault.outage_ms);
        all.entry(("recovery", &fault.name)).or_default().extend(fault.recovery_ms);
    }
    all.into_iter().filter_map(|(key, times)| Some((key, median(times)?))).collect()
}
