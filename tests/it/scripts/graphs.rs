//! Random task graphs: a run passes if, and only if, every task that was asked for ran to its end.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{Cluster, Workspace, is_full};

/// Ordered so that the ending of parallel branches is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Whole,
    Skipped,
    Bad,
}

const HARMLESS: [&str; 5] = [
    "sleep(\"15ms\");",
    "expect(\"holds\", true);",
    // In an exclusive scenario the first write takes the lock.
    "#{ apiVersion: \"v1\", kind: \"ConfigMap\", metadata: #{ name: \"written\" } }.apply();",
    "attempt(|| eventually(\"nothing\", || false, #{ timeout: \"1ms\" }));",
    "parallel_map([1, 2], |n| n);",
];

/// With the exit code that each gives.
const BAD: [(&str, i32); 7] = [
    ("eventually(\"nothing\", || false, #{ timeout: \"1ms\" });", 1),
    ("fail(\"broken\");", 1),
    ("expect(\"holds\", false);", 1),
    ("try { fail(\"broken\"); } catch {}", 1),
    ("tolerate(|| #{}.typo);", 2),
    ("throw \"thrown\";", 2),
    ("inconclusive(\"unclear\");", 3),
];

struct Draw {
    random: ChaCha8Rng,
    /// Of the bad steps that were drawn.
    codes: Vec<i32>,
    signals_left: u32,
    bad_percent: u32,
}

impl Draw {
    fn steps(&mut self, depth: u32) -> (String, Ending) {
        let (mut text, mut ending) = (String::new(), Ending::Whole);
        for _ in 0..self.random.random_range(1..4) {
            let (step, own) = self.step(depth);
            text += &step;
            ending = if ending == Ending::Whole { own } else { ending };
        }
        (text, ending)
    }

    fn step(&mut self, depth: u32) -> (String, Ending) {
        match self.random.random_range(0..100) {
            roll if roll < self.bad_percent => {
                let (step, code) = *BAD.choose(&mut self.random).unwrap();
                self.codes.push(code);
                (step.into(), Ending::Bad)
            }
            20..26 => ("skip(\"not here\");".into(), Ending::Skipped),
            26..40 if self.signals_left > 0 => {
                self.signals_left -= 1;
                ("command([\"sh\", \"-c\", \"kill -TERM $PPID\"]);".into(), Ending::Whole)
            }
            40..65 if depth < 2 => {
                let branches: Vec<_> =
                    (0..self.random.random_range(2..4)).map(|_| self.steps(depth + 1)).collect();
                let closures: Vec<_> = branches.iter().map(|(text, _)| format!("|| {{ {text} }}")).collect();
                let worst = branches.iter().map(|(_, ending)| *ending).max().unwrap();
                (format!("parallel([{}]);", closures.join(", ")), worst)
            }
            _ => (HARMLESS.choose(&mut self.random).unwrap().to_string(), Ending::Whole),
        }
    }
}

fn play(here: &Workspace, seed: u64) -> i32 {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (count, is_signalled) = (random.random_range(1..6), seed % 4 == 3);
    let bad_percent = [0, 3, 12][seed as usize % 3];
    let mut draw = Draw { random, codes: Vec::new(), signals_left: is_signalled.into(), bad_percent };
    let (mut text, mut endings) = ("exclusive();\n".to_string(), Vec::new());
    for task in 0..count {
        let needs: Vec<_> =
            (0..task).filter(|_| draw.random.random_bool(0.4)).map(|need| format!("t{need}")).collect();
        let (steps, ending) = draw.steps(0);
        text += &format!(
            "task(\"t{task}\", {needs:?}, || {{ defer(|| print(\"cleaned {task}\")); print(\"began {task}\"); \
             {steps} print(\"ended {task}\"); }});\n"
        );
        endings.push(ending);
    }
    let jobs = *[1, 2, 9].choose(&mut draw.random).unwrap();
    let ran = here.write("s.rhai", &text).run(&format!("run s.rhai -j {jobs} --out run-{seed}"));
    let (code, case) = (ran.code.unwrap(), format!("seed {seed}\n{text}\n{ran}"));

    let is_sound = !endings.contains(&Ending::Bad);
    let has_passed = here.json(&format!("run-{seed}/verdict.json"))["verdict"] == "pass";
    assert!(has_passed || code != 0, "{case}");
    if code != 143 || !is_signalled {
        assert!(if is_sound { code == 0 } else { draw.codes.contains(&code) }, "{case}");
    }
    for (task, ending) in endings.iter().enumerate() {
        let says = |word| ran.stdout.contains(&format!("{word} {task}"));
        assert!(!says("began") || says("cleaned"), "{case}");
        assert!(!has_passed || (is_sound && says("ended") == (*ending == Ending::Whole)), "{case}");
    }
    code
}

#[apply(case!)]
fn a_run_passes_exactly_if_every_task_ran_to_its_end() {
    let cluster = Cluster::own();
    let here = cluster.namespace("graphs");
    let codes: Vec<_> = (0..if is_full() { 600 } else { 48 }).map(|seed| play(&here, seed)).collect();
    assert!([0, 1, 2].iter().all(|code| codes.contains(code)), "the seeds give only {codes:?}");
}
