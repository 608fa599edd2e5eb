//! The search for the fewest faults of a plan that still fail a check. It knows nothing of labs.

use std::collections::BTreeSet;

use super::plan::{Plan, Step};
use crate::base::error::{Error, Result};

/// The quiet time after a hurried plan, in seconds.
const HURRIED_TAIL: u64 = 5;

/// A fault's step and its place in it.
type Position = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attempt {
    Fails,
    Passes,
    /// The check could not be judged.
    Unclear,
}

pub struct Shrinking<'a> {
    original: &'a Plan,
    /// An error ends the search, and what it has found so far stands.
    attempt: &'a mut dyn FnMut(&Plan) -> Result<Attempt>,
    most_tries: usize,
    /// Without the pauses, if the failure does not need them.
    is_hurried: bool,
    pub is_flaky: bool,
    /// The smallest plan that has failed again.
    pub smallest: Option<Plan>,
}

impl<'a> Shrinking<'a> {
    pub fn new(
        original: &'a Plan,
        most_tries: usize,
        attempt: &'a mut dyn FnMut(&Plan) -> Result<Attempt>,
    ) -> Self {
        Self { original, attempt, most_tries, is_hurried: true, is_flaky: false, smallest: None }
    }

    /// `steps` is how many had begun when the check failed.
    pub fn search(&mut self, steps: usize) -> Result<()> {
        let of_step = |(step, each): (usize, &Step)| (0..each.faults.len()).map(move |place| (step, place));
        let mut failing: Vec<_> =
            self.original.steps[..steps].iter().enumerate().flat_map(of_step).rev().collect();
        self.reproduce(&failing)?;
        loop {
            failing = self.reduce(failing)?;
            // A pass may have been luck. Once more shows whether the failure comes every time.
            if self.is_flaky || self.once(&failing)? == Attempt::Fails {
                return Ok(());
            }
            self.is_flaky = true;
        }
    }

    fn reproduce(&mut self, faults: &[Position]) -> Result<()> {
        for tries in 0..self.most_tries {
            for is_hurried in [true, false] {
                self.is_hurried = is_hurried;
                if self.once(faults)? == Attempt::Fails {
                    self.is_flaky = tries > 0;
                    return Ok(());
                }
            }
        }
        Err(Error::inconclusive("the check did not fail again"))
    }

    /// Bisects for the shortest start of `rest` that fails with the faults known to be needed: its last one is
    /// needed too. `rest` has the latest fault first, as the likeliest cause.
    fn reduce(&mut self, mut rest: Vec<Position>) -> Result<Vec<Position>> {
        let mut needed = Vec::new();
        while !rest.is_empty() && !self.fails(&needed)? {
            let (mut passing, mut failing) = (0, rest.len());
            while failing - passing > 1 {
                let middle = (passing + failing) / 2;
                if self.fails(&[&needed, &rest[..middle]].concat())? {
                    failing = middle
                } else {
                    passing = middle
                }
            }
            rest.truncate(failing);
            needed.extend(rest.pop());
        }
        Ok(needed)
    }

    fn fails(&mut self, faults: &[Position]) -> Result<bool> {
        if self.smallest == Some(self.plan_of(faults)) {
            return Ok(true);
        }
        for _ in 0..self.most_tries {
            match self.once(faults)? {
                Attempt::Fails => return Ok(true),
                Attempt::Passes if !self.is_flaky => break,
                Attempt::Passes | Attempt::Unclear => {}
            }
        }
        Ok(false)
    }

    fn once(&mut self, faults: &[Position]) -> Result<Attempt> {
        let plan = self.plan_of(faults);
        let result = (self.attempt)(&plan)?;
        if result == Attempt::Fails {
            self.smallest = Some(plan);
        }
        Ok(result)
    }

    fn plan_of(&self, faults: &[Position]) -> Plan {
        let kept: BTreeSet<_> = faults.iter().collect();
        let (mut steps, mut offset) = (Vec::new(), 0);
        for (number, step) in self.original.steps.iter().enumerate() {
            let faults = step.faults.iter().enumerate().filter(|(place, _)| kept.contains(&(number, *place)));
            let faults: Vec<_> = faults.map(|(_, fault)| fault.clone()).collect();
            if !faults.is_empty() {
                let pause = if self.is_hurried { 0 } else { step.pause };
                steps.push(Step { offset, faults, pause, ..*step });
                offset += if self.is_hurried { 0 } else { step.length + pause };
            }
        }
        let tail = if self.is_hurried { self.original.tail.min(HURRIED_TAIL) } else { self.original.tail };
        Plan { duration: offset, tail, steps, ..self.original.clone() }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::soak::plan::PlannedFault;

    /// Steps of one fault and of two in turn, named by their number.
    fn plan(steps: u32) -> Plan {
        let mut numbers = 0..;
        let mut fault = || {
            let name = numbers.next().unwrap().to_string();
            PlannedFault { name, target: 0, delay: 0, hold: 5, recovery: 10 }
        };
        let step = |index| Step {
            index,
            offset: u64::from(index) * 30,
            faults: (0..=index % 2).map(|_| fault()).collect(),
            length: 5,
            pause: 25,
        };
        let (catalogue, settings) = Default::default();
        Plan {
            version: 1,
            seed: 1,
            catalogue,
            settings,
            duration: 900,
            tail: 60,
            steps: (0..steps).map(step).collect(),
        }
    }

    fn names(plan: &Plan) -> Vec<&str> {
        plan.faults().map(|fault| fault.name.as_str()).collect()
    }

    fn has(plan: &Plan, culprits: &[&str]) -> bool {
        culprits.iter().all(|culprit| names(plan).contains(culprit))
    }

    /// The result, the smallest plan, and the number of attempts.
    fn shrink(
        original: &Plan,
        mut lab: impl FnMut(&Plan) -> Result<Attempt>,
    ) -> (Result<()>, Option<Plan>, usize) {
        let mut attempts = 0;
        let mut attempt = |plan: &Plan| {
            attempts += 1;
            lab(plan)
        };
        let mut shrinking = Shrinking::new(original, 3, &mut attempt);
        (shrinking.search(original.steps.len()), shrinking.smallest, attempts)
    }

    fn verdict(fails: bool) -> Result<Attempt> {
        Ok(if fails { Attempt::Fails } else { Attempt::Passes })
    }

    #[test]
    fn any_set_of_culprits_is_found_in_few_attempts() {
        let (original, mut random) = (plan(40), rand::rngs::ChaCha8Rng::seed_from_u64(1));
        for count in (0..=3).cycle().take(100) {
            let numbers: BTreeSet<u32> = (0..count).map(|_| random.random_range(0..60)).collect();
            let culprits: Vec<String> = numbers.iter().map(u32::to_string).collect();
            let culprits: Vec<&str> = culprits.iter().map(String::as_str).collect();
            let (result, smallest, attempts) = shrink(&original, |plan| verdict(has(plan, &culprits)));
            assert_eq!((result, names(&smallest.unwrap())), (Ok(()), culprits));
            assert!(attempts <= 3 + 7 * count, "{attempts} attempts for {count}");
        }
    }

    #[test]
    fn a_failure_that_comes_every_other_time_is_still_shrunk() {
        for phase in 0..2 {
            let mut chances = phase;
            let (result, smallest, _) = shrink(&plan(8), |plan| {
                let may_fail = has(plan, &["2", "9"]) && plan.duration == 0;
                chances += usize::from(may_fail);
                verdict(may_fail && chances % 2 == 0)
            });
            assert_eq!((result, names(&smallest.unwrap())), (Ok(()), vec!["2", "9"]), "phase {phase}");
        }
    }

    #[test]
    fn an_unclear_attempt_is_repeated() {
        let mut is_unclear = false;
        let (_, smallest, _) = shrink(&plan(8), |plan| {
            is_unclear = !is_unclear;
            if is_unclear { Ok(Attempt::Unclear) } else { verdict(has(plan, &["4"])) }
        });
        assert_eq!(names(&smallest.unwrap()), ["4"]);
    }

    #[test]
    fn the_pauses_stay_where_the_failure_needs_them() {
        let (_, smallest, _) = shrink(&plan(8), |plan| verdict(has(plan, &["0", "3"]) && plan.tail == 60));
        let offsets: Vec<_> = smallest.unwrap().steps.iter().map(|step| (step.index, step.offset)).collect();
        assert_eq!(offsets, [(0, 0), (2, 30)]);
    }

    #[test]
    fn a_search_that_is_cut_short_keeps_what_it_has_and_one_that_never_fails_has_nothing() {
        let mut left = 3;
        let (result, smallest, _) = shrink(&plan(8), |plan| {
            left -= 1;
            if left < 0 { Err(Error::inconclusive("no time")) } else { verdict(has(plan, &["11"])) }
        });
        assert_eq!((result.unwrap_err().message.as_str(), names(&smallest.unwrap()).len()), ("no time", 6));
        let (result, smallest, attempts) = shrink(&plan(8), |_| verdict(false));
        assert_eq!((result.is_err(), smallest, attempts), (true, None, 6));
    }
}
