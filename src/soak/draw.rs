//! From a seed to a plan. The order and the number of the draws are part of the format: a seed must give the same
//! plan in every release.

use std::ops::RangeInclusive;
use std::time::Duration;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use super::plan::{LONGEST_SECONDS, Plan, PlannedFault, Step, VERSION};
use crate::base::error::{Result, bail};
use crate::base::text;

/// Every count of nodes up to six divides it.
const TARGETS: u64 = 60;
/// The second fault of a pair starts within this many seconds of the first, and within its hold.
const LONGEST_DELAY: u64 = 5;

/// A fault that can be drawn. Times are seconds.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub hold: RangeInclusive<u64>,
    pub recovery: u64,
    /// Two entries of one group never overlap, and one without a group overlaps with none.
    pub group: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Rules {
    pub seed: Option<u64>,
    pub duration: u64,
    /// By default a sixth of the duration, and at most 10 minutes.
    pub tail: Option<u64>,
    pub warmup: u64,
    /// What a pause has beyond the step's longest recovery.
    pub rest: RangeInclusive<u64>,
    pub pair_percent: u64,
}

/// These faults alone, each with its longest hold unless one is given, and as soon as the lab is healthy.
pub fn in_turn(entries: &[&Entry], hold: Option<u64>) -> Plan {
    let step = |(entry, index): (&&Entry, u32)| {
        let (name, hold) = (entry.name.clone(), hold.unwrap_or(*entry.hold.end()));
        let faults = vec![PlannedFault { name, target: 0, delay: 0, hold, recovery: entry.recovery }];
        Step { index, offset: 0, faults, length: hold, pause: 0 }
    };
    let (catalogue, settings, steps) =
        (String::new(), Default::default(), entries.iter().zip(1..).map(step).collect());
    Plan { version: VERSION, seed: 0, catalogue, settings, duration: 0, tail: 1, steps }
}

/// Only the generator's raw output is fixed by its algorithm, so ranges are taken from that here.
struct Dice(ChaCha8Rng);

impl Dice {
    fn within(&mut self, range: &RangeInclusive<u64>) -> u64 {
        range.start() + self.0.next_u64() % (range.end() - range.start() + 1)
    }

    fn pick<'a>(&mut self, entries: &[&'a Entry]) -> Option<&'a Entry> {
        let last = entries.len().checked_sub(1)?;
        Some(entries[self.within(&(0..=last as u64)) as usize])
    }

    fn plan(&mut self, entry: &Entry, latest_start: u64) -> PlannedFault {
        PlannedFault {
            name: entry.name.clone(),
            target: self.within(&(0..=TARGETS - 1)) as u32,
            delay: self.within(&(0..=latest_start)),
            hold: self.within(&entry.hold),
            recovery: entry.recovery,
        }
    }

    fn faults(&mut self, pool: &[&Entry], pair_percent: u64) -> Vec<PlannedFault> {
        let first = self.pick(pool).expect("the pool is not empty");
        let mut faults = vec![self.plan(first, 0)];
        if self.within(&(0..=99)) < pair_percent && first.group.is_some() {
            let may_join = |other: &&Entry| other.group.is_some() && other.group != first.group;
            let partners: Vec<_> = pool.iter().copied().filter(may_join).collect();
            let latest_start = LONGEST_DELAY.min(faults[0].hold / 2);
            faults.extend(self.pick(&partners).map(|second| self.plan(second, latest_start)));
        }
        faults
    }
}

/// The caller fills in the catalogue's name and the settings.
pub fn draw(entries: &[Entry], rules: &Rules, seed: u64) -> Result<Plan> {
    if entries.is_empty() {
        bail!("the catalogue has no fault to draw");
    }
    if rules.duration > LONGEST_SECONDS {
        bail!("a soak is limited to 30 days");
    }
    let tail = rules.tail.unwrap_or((rules.duration / 6).min(600));
    let (mut dice, mut steps) = (Dice(ChaCha8Rng::seed_from_u64(seed)), Vec::<Step>::new());
    let mut offset = rules.warmup;
    loop {
        let previous = steps.last().map_or(&[][..], |step| &step.faults);
        let mut pool: Vec<_> =
            entries.iter().filter(|entry| previous.iter().all(|fault| fault.name != entry.name)).collect();
        if pool.is_empty() {
            pool.extend(entries);
        }
        let faults = dice.faults(&pool, rules.pair_percent);
        let longest = |time: fn(&PlannedFault) -> u64| faults.iter().map(time).max().unwrap_or(0);
        let length = longest(|fault| fault.delay + fault.hold);
        if offset + length + tail >= rules.duration {
            break;
        }
        let pause = (longest(|fault| fault.recovery) + dice.within(&rules.rest)).max(1);
        steps.push(Step { index: steps.len() as u32 + 1, offset, faults, length, pause });
        offset += length + pause;
    }
    if steps.is_empty() {
        let [duration, warmup, tail] =
            [rules.duration, rules.warmup, tail].map(|time| text::duration(Duration::from_secs(time)));
        bail!("no fault fits into {duration} with a warm-up of {warmup} and a tail of {tail}");
    }
    let (catalogue, settings) = Default::default();
    Ok(Plan { version: VERSION, seed, catalogue, settings, duration: rules.duration, tail, steps })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries() -> Vec<Entry> {
        let entry = |name: &str, hold, group: Option<&str>| Entry {
            name: name.into(),
            hold,
            recovery: 30,
            group: group.map(String::from),
        };
        vec![
            entry("kill", 0..=0, Some("agent")),
            entry("freeze", 5..=20, Some("agent")),
            entry("cut", 5..=20, Some("database")),
            entry("storm", 10..=10, None),
        ]
    }

    fn rules(duration: u64) -> Rules {
        Rules { seed: None, duration, tail: None, warmup: 15, rest: 5..=20, pair_percent: 33 }
    }

    #[test]
    fn every_plan_keeps_the_rules() {
        let mut pairs = 0;
        for seed in 0..200 {
            let plan = draw(&entries(), &rules(1800), seed).unwrap();
            assert_eq!((plan.steps[0].offset, plan.tail), (15, 300));
            for [step, next] in plan.steps.array_windows() {
                assert!((35..=50).contains(&step.pause));
                assert_eq!(next.offset, step.offset + step.length + step.pause);
                assert!(next.faults.iter().all(|new| step.faults.iter().all(|old| old.name != new.name)));
            }
            for step in &plan.steps {
                assert!(step.offset + step.length < 1500);
                if let [first, second] = &step.faults[..] {
                    let names = [first.name.as_str(), &second.name];
                    assert!(names.contains(&"cut") && !names.contains(&"storm"), "{names:?}");
                    assert!(second.delay <= first.hold, "they must overlap");
                    pairs += 1;
                }
            }
        }
        assert!(pairs > 200, "{pairs}");
    }

    #[test]
    fn one_entry_is_enough_and_no_room_is_refused() {
        assert!(draw(&entries()[..1], &rules(600), 1).unwrap().steps.len() > 5);
        assert!(draw(&entries(), &rules(15), 1).unwrap_err().message.contains("no fault fits into 15s"));
        assert!(draw(&[], &rules(600), 1).is_err());
    }
}
