use super::*;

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
    let (max_outage, settle) = (Some(Duration::from_secs(4)), Duration::from_secs(2));
    (
        history,
        Expectation {
            node: "a".into(),
            also_on: None,
            disrupts: true,
            symptom: None,
            max_outage,
            max_recovery: None,
            settle,
        },
    )
}

fn judged(here: &str, elsewhere: &str) -> FaultResult {
    let (history, expected) = case(here, elsewhere);
    judge("kill", &history, &expected)
}

fn with_signals(courses: &[&[(Health, &str)]]) -> FaultResult {
    let (mut history, expected) = case("....x.......", QUIET);
    let reading =
        |&(health, detail): &(Health, &str)| crate::event::Reading { health, detail: detail.into() };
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
    (history.lifted_ms, expected.max_recovery) = (Some(5000), Some(Duration::from_secs(2)));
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
