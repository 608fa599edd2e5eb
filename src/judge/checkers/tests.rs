use proptest::prelude::*;

use super::*;
use crate::event::{Kind, Mark, Partner, Reading};

/// A request a second, on a clock far from the run's: `.` answered, `x` failed, `_` its line was lost.
fn series(node: &str, requests: &str) -> Series {
    let mut series = Series::new(&format!("guest-{node}"), node);
    for (second, mark) in (0..).zip(requests.chars()).filter(|(_, mark)| *mark != '_') {
        let started_ms = 1_700_000_000_000 + second * 1000;
        let sample = Sample {
            sequence: second + 1,
            started_ms,
            latency_ms: 10,
            ok: mark == '.',
            detail: String::new(),
        };
        series.record(sample, second * 1000 + 10);
    }
    series
}

/// The fault comes to node `a` at 2.5 s.
fn case(here: &str, elsewhere: &str) -> (History, Expectation) {
    let series = vec![series("a", here), series("b", elsewhere)];
    let history = History { series, injected_ms: Some(2500), ended_ms: 12_000, ..History::default() };
    let expected =
        Expectation { node: "a".into(), disrupts: true, settle_ms: 2000, ..Expectation::default() };
    (history, Expectation { max_outage_ms: Some(4000), ..expected })
}

fn judge(name: &str, history: &History, expected: &Expectation) -> FaultResult {
    super::judge(history, &Case { name: name.into(), expected: expected.clone(), overruling: None })
}

fn judged(here: &str, elsewhere: &str) -> FaultResult {
    let (history, expected) = case(here, elsewhere);
    judge("kill", &history, &expected)
}

fn with_signals(courses: &[&[(Health, &str)]]) -> FaultResult {
    let (mut history, expected) = case("....x.......", QUIET);
    let reading = |&(health, detail): &(Health, &str)| Reading { health, detail: detail.into() };
    let signal = |course: &&[(Health, &str)]| SignalResult {
        name: "pods".into(),
        readings: course.iter().map(reading).collect(),
    };
    history.signals = courses.iter().map(signal).collect();
    judge("kill", &history, &expected)
}

const QUIET: &str = "............";

#[track_caller]
fn assert_verdict(result: FaultResult, verdict: Verdict, detail: &str) {
    assert!(result.verdict == verdict && result.detail.contains(detail), "{result:?}");
}

#[test]
fn the_outage_is_what_the_guest_saw_and_not_the_time_since_the_injection() {
    let result = judged("x....xxx....", QUIET);
    assert_eq!(
        (result.verdict, result.outage_ms, result.recovery_ms),
        (Verdict::Pass, Some(3000), Some(5500))
    );
    assert_eq!((result.observers[1].failed, result.observers[1].outage_ms), (0, Some(0)));
}

#[test]
fn a_lab_that_does_not_recover_fails_and_has_no_times() {
    let result = judged("....xxxxxxx.", QUIET);
    assert_eq!((result.outage_ms, result.recovery_ms), (None, None));
    assert_verdict(result, Verdict::Fail, "had not recovered");
}

#[test]
fn a_long_outage_and_one_on_another_node_fail() {
    assert_verdict(judged("...xxx.xx...", QUIET), Verdict::Fail, "out for 5s, and may be for 4s");
    assert_verdict(judged("....x.......", ".....x......"), Verdict::Fail, "guest-b is on another node");
}

#[test]
fn a_fault_that_nobody_noticed_is_inconclusive() {
    assert_verdict(judged(QUIET, QUIET), Verdict::Inconclusive, "did not land");
}

#[test]
fn a_blind_observer_is_inconclusive_wherever_it_is() {
    assert_verdict(judged("..._x.......", QUIET), Verdict::Inconclusive, "line 3 was followed by line 5");
    assert_verdict(
        judged("....x.......", "....."),
        Verdict::Inconclusive,
        "guest-b was blind: it was silent",
    );
    assert_verdict(judged("...", QUIET), Verdict::Inconclusive, "blind");
}

#[test]
fn a_failure_outranks_blindness() {
    assert_verdict(judged("..._x.......", ".....x......"), Verdict::Fail, "blind");
}

#[test]
fn recovery_counts_from_the_lifting_and_has_its_own_bound() {
    let (mut history, mut expected) = case("....xxx.....", QUIET);
    (history.lifted_ms, expected.max_recovery_ms) = (Some(5000), Some(2000));
    assert_eq!(judge("hold", &history, &expected).recovery_ms, Some(2000));
    history.lifted_ms = Some(4500);
    assert_verdict(judge("hold", &history, &expected), Verdict::Fail, "took 2.5s to recover");
}

#[test]
fn an_outage_with_another_symptom_is_not_this_faults() {
    let (history, mut expected) = case("....x.......", QUIET);
    expected.symptom = Some("403".into());
    assert_verdict(judge("mismatch", &history, &expected), Verdict::Inconclusive, "failed with 403");
}

#[test]
fn an_outage_that_no_api_showed_is_a_finding() {
    use Health::{Green, NotObserved, Red};
    assert!(with_signals(&[&[(Green, "")], &[(NotObserved, "")]]).findings[0].contains("stayed green: pods"));
    let showed: [&[_]; 3] =
        [&[(Green, ""), (Red, ""), (Green, "")], &[(Green, "uid 1"), (Green, "uid 2")], &[(NotObserved, "")]];
    for course in showed {
        let result = with_signals(&[course]);
        assert!(result.findings.is_empty() && result.verdict == Verdict::Pass, "{result:?}");
    }
}

#[test]
fn an_api_that_stays_red_fails_and_one_that_cannot_be_read_is_inconclusive() {
    assert_verdict(with_signals(&[&[(Health::Green, ""), (Health::Red, "")]]), Verdict::Fail, "pods is red");
    assert_verdict(
        with_signals(&[&[(Health::Green, ""), (Health::Unreadable, "")]]),
        Verdict::Inconclusive,
        "unreadable",
    );
}

#[test]
fn a_signal_that_was_not_read_again_is_not_green() {
    let (mut history, expected) = case("....x.......", QUIET);
    let readings = vec![Reading { health: Health::Green, detail: String::new() }];
    history.signals = vec![SignalResult { name: "api".into(), readings }];
    (history.asked_ms, history.acted_ms) = (vec![2000], 4000);
    let result = judge("kill", &history, &expected);
    assert_eq!(result.findings, [""; 0]);
    assert_verdict(result, Verdict::Inconclusive, "api was not read again");
}

#[test]
fn a_pair_keeps_its_bounds_and_adds_them_where_both_faults_are() {
    let paired = |here, elsewhere, node: &str, symptom: Option<&str>| {
        let (history, mut expected) = case(here, elsewhere);
        expected.partner = Some(Partner { name: "other".into(), node: node.into(), outage_ms: 1000 });
        expected.symptom = symptom.map(String::from);
        judge("kill", &history, &expected)
    };
    assert_verdict(paired("...xxxxx....", QUIET, "a", None), Verdict::Pass, "(together with other)");
    assert_verdict(paired("...xxxxxx...", QUIET, "", None), Verdict::Fail, "out for 6s, and may be for 5s");
    assert_verdict(paired("...xxxxx....", QUIET, "b", None), Verdict::Fail, "out for 5s, and may be for 4s");
    assert_verdict(paired("...x........", "...xxxxxx...", "b", None), Verdict::Pass, "");
    assert_verdict(paired(QUIET, "...x........", "b", None), Verdict::Inconclusive, "did not land");
    assert_verdict(paired("...x........", QUIET, "a", Some("403")), Verdict::Inconclusive, "failed with 403");
}

/// A reading a second from the injection on: `.` green, `x` red, `?` unreadable.
fn by_signal(course: &str, expected: &Expectation) -> FaultResult {
    let mut history = History::default();
    history.accept(&Kind::Marked(Mark::Began { signals: vec!["web".into()] }), 0);
    for (second, mark) in (0..).zip(".".chars().chain(course.chars())) {
        let health = [Health::Green, Health::Red, Health::Unreadable][".x?".find(mark).unwrap()];
        let reading = Reading { health, detail: "503".into() };
        if history.signals[0].readings.last() != Some(&reading) {
            history.accept(&Kind::Signalled { signal: "web".into(), reading }, second * 1000);
        }
        history.injected_ms = Some(500);
    }
    history.ended_ms = 60_000;
    judge("down", &history, expected)
}

#[test]
fn signals_alone_are_held_to_every_bound() {
    let bounded = Expectation { max_outage_ms: Some(3000), disrupts: true, ..Expectation::default() };
    assert_eq!(by_signal(".xx.x.", &bounded).outage_ms, Some(3000));
    assert_verdict(by_signal(".xx.x.", &bounded), Verdict::Pass, "ready again after 5.5s");
    assert_verdict(by_signal(".xx.xx.", &bounded), Verdict::Fail, "web was out for 4s, and may be for 3s");
    assert_verdict(by_signal("...", &bounded), Verdict::Inconclusive, "no signal was red");
    assert_verdict(by_signal("x??.", &bounded), Verdict::Inconclusive, "web could not be read");
    assert_verdict(by_signal("x??.", &Expectation::default()), Verdict::Pass, "ready again");
    assert_verdict(by_signal("x??", &Expectation::default()), Verdict::Inconclusive, "unreadable at the end");
    let with = |symptom: &str| Expectation { symptom: Some(symptom.into()), ..Expectation::default() };
    assert_verdict(by_signal("x.", &with("503")), Verdict::Pass, "");
    assert_verdict(by_signal("x.", &with("418")), Verdict::Inconclusive, "no signal was red with 418");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_pass_has_kept_every_bound(here in "[.]{3}[.x_]{6}[.]{3}", elsewhere in "[.]{5}[.x_][.]{6}", limit in 0..7u64) {
        let (history, mut expected) = case(&here, &elsewhere);
        expected.max_outage_ms = Some(limit * 1000);
        let (result, failed) = (judge("kill", &history, &expected), here.matches('x').count() as u64);
        let is_good = (1..=limit).contains(&failed) && !here.contains('_') && elsewhere == QUIET;
        prop_assert_eq!(result.verdict == Verdict::Pass, is_good, "{:?}", result);
        prop_assert_eq!(result.outage_ms, (!here.contains('_')).then_some(failed * 1000));
    }

    #[test]
    fn a_signal_has_the_outage_of_an_observer_that_saw_the_same(course in "[.x]{6}") {
        let requests = judged(&format!("...{course}..."), QUIET);
        prop_assert_eq!(by_signal(&format!("{course}."), &Expectation::default()).outage_ms, requests.outage_ms);
    }
}
