//! An observer makes requests, times them itself and writes a numbered line for each:
//! `probe SEQUENCE START_MS LATENCY_MS ok|fail DETAIL`. The runner only reads, so its own delays measure nothing.

use std::time::{Duration, Instant};

use futures::StreamExt;

use super::asking::Asking;
use crate::clients::openstack::{Cloud, ResourceKind};
use crate::cluster::{Cluster, LogOptions};
use crate::event::Sample;
use crate::manifest::Object;

/// After this many reads in a row that fail, the observer is lost, unless the run is a patient one.
const ATTEMPTS: usize = 10;
const PAUSE: Duration = Duration::from_millis(500);
/// A stream that has been silent for this long may have died, and is opened again.
const SILENCE: Duration = Duration::from_secs(15);

const CONSOLE_PAUSE: Duration = Duration::from_secs(1);
/// How many lines are asked for: these for each second since the last new one, and for ten seconds more.
const CONSOLE_LINES: u64 = 20;

#[derive(Clone)]
pub enum Observer {
    Log { pod: Object, container: Option<String> },
    Console(Box<Console>),
    Asking(Box<Asking>),
}

/// A Nova server.
#[derive(Clone)]
pub struct Console {
    pub cloud: Cloud,
    pub server: String,
    /// What the lines begin with, in place of `probe`.
    pub word: Option<String>,
    pub name: String,
    pub node: String,
}

/// Passes on each sample once, however often its line is read.
struct Reader<F> {
    on_sample: F,
    latest: Option<(u64, u64)>,
    arrived: Instant,
}

impl Observer {
    pub fn name(&self) -> String {
        match self {
            Self::Log { pod, .. } => pod.name().into(),
            Self::Console(console) => console.name.clone(),
            Self::Asking(asking) => asking.name.clone(),
        }
    }

    pub fn node(&self) -> &str {
        match self {
            Self::Log { pod, .. } => pod.text("/spec/nodeName"),
            Self::Console(console) => &console.node,
            Self::Asking(asking) => &asking.node,
        }
    }

    /// Passes on each new sample. It returns only when the observer is lost, with the reason.
    pub(in crate::fault) async fn follow(self, cluster: Cluster, on_sample: impl FnMut(Sample)) -> String {
        let mut reader = Reader { on_sample, latest: None, arrived: Instant::now() };
        match self {
            Self::Asking(asking) => asking.follow(&cluster, reader.on_sample).await,
            Self::Console(console) => reader.follow_console(&console).await,
            Self::Log { pod, container } => {
                let mut failures = 0;
                loop {
                    let before = reader.latest;
                    let failure = reader.follow_log(&cluster, &pod, container.clone()).await;
                    failures = if reader.latest == before { failures + 1 } else { 0 };
                    if failures >= ATTEMPTS && !cluster.is_patient() {
                        return failure;
                    }
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    }
}

impl<F: FnMut(Sample)> Reader<F> {
    /// A fault may take Nova away. The lines of that time come later, and their numbers show if any is missing.
    async fn follow_console(&mut self, Console { cloud, server, word, .. }: &Console) -> String {
        loop {
            let lines = (self.arrived.elapsed().as_secs() + 10) * CONSOLE_LINES;
            match cloud.console_log(server, lines.try_into().ok()).await {
                Ok(log) => {
                    let mut samples: Vec<_> = console_samples(&log, server, word.as_deref()).collect();
                    // What the guest wrote before the first read is not this run's.
                    if self.latest.is_none() {
                        samples.sort_by_key(|sample| (sample.started_ms, sample.sequence));
                        samples.drain(..samples.len().saturating_sub(1));
                    }
                    samples.into_iter().for_each(|sample| self.take(sample));
                }
                Err(error) if matches!(cloud.show(ResourceKind::Server, server).await, Ok(None)) => {
                    return error.message;
                }
                Err(error) => tracing::debug!("the console of {server}: {}", error.message),
            }
            tokio::time::sleep(CONSOLE_PAUSE).await;
        }
    }

    /// Returns why the log broke off.
    async fn follow_log(&mut self, cluster: &Cluster, pod: &Object, container: Option<String>) -> String {
        let options = match self.latest {
            None => LogOptions { container, tail: Some(0), ..LogOptions::default() },
            // Going back a little fetches the lines that were written meanwhile.
            Some(_) => LogOptions {
                container,
                since: Some(self.arrived.elapsed() + SILENCE * 2),
                ..LogOptions::default()
            },
        };
        match cluster.follow_log(pod, &options).await {
            Ok(mut lines) => {
                while let Ok(Some(Ok(line))) = tokio::time::timeout(SILENCE, lines.next()).await {
                    line.strip_prefix("probe ")
                        .and_then(parse)
                        .into_iter()
                        .for_each(|sample| self.take(sample));
                }
                "its log ended".into()
            }
            Err(error) => error.message,
        }
    }

    fn take(&mut self, sample: Sample) {
        if self.latest < Some((sample.started_ms, sample.sequence)) {
            self.latest = Some((sample.started_ms, sample.sequence));
            self.arrived = Instant::now();
            (self.on_sample)(sample);
        }
    }
}

/// A console is shared with the kernel and a login prompt, and its last line may be half written.
/// The plain probe cannot know its own UUID, so it writes the one that it got as the detail.
fn console_samples<'a>(
    log: &'a str,
    server: &'a str,
    word: Option<&str>,
) -> impl Iterator<Item = Sample> + 'a {
    let (start, wanted) = word.map_or(("probe ".into(), server), |word| (format!("{word} "), ""));
    let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let samples = lines.filter_map(move |line| parse(whole(line.rsplit_once(&start)?.1)?));
    samples.map(move |sample| Sample { ok: sample.ok && sample.detail.starts_with(wanted), ..sample })
}

/// Each time that Nova reads a terminal's log, it appends a copy of what the terminal has, also in the middle of a line.
/// So a line may end in ` #` and the length of its text.
fn whole(line: &str) -> Option<&str> {
    match line
        .trim_end()
        .rsplit_once(" #")
        .and_then(|(text, length)| Some((text, length.parse::<usize>().ok()?)))
    {
        Some((text, length)) => (text.len() == length).then_some(text),
        None => Some(line),
    }
}

/// What follows a line's first word.
fn parse(line: &str) -> Option<Sample> {
    // Far beyond any real clock or count, and small enough that no sum overflows.
    const LARGEST: u64 = 1 << 50;
    let mut words = line.split_whitespace();
    let mut number = || words.next()?.parse().ok().filter(|number| *number < LARGEST);
    let (sequence, started_ms, latency_ms) = (number()?, number()?, number()?);
    let ok = words.next().filter(|word| matches!(*word, "ok" | "fail"))? == "ok";
    Some(Sample { sequence, started_ms, latency_ms, ok, detail: words.collect::<Vec<_>>().join(" ") })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_whole_probe_lines_are_samples() {
        let sample =
            Sample { sequence: 7, started_ms: 1000, latency_ms: 12, ok: false, detail: "timed out".into() };
        assert_eq!(parse("7 1000 12 fail timed out\r"), Some(sample));
        for line in ["", "plugged", "7 1000 12", "7 1000 12 o", "7 18446744073709551615 1 ok"] {
            assert_eq!(parse(line), None, "{line}");
        }
    }

    #[test]
    fn a_console_line_is_ok_only_with_the_servers_own_uuid() {
        let console =
            "[ 1.0] booting\r\nlogin: probe 1 10 5 ok own\r\nprobe 2 20 5 ok other\r\nprobe 3 30 5 ok ow";
        let seen: Vec<_> =
            console_samples(console, "own", None).map(|sample| (sample.sequence, sample.ok)).collect();
        assert_eq!(seen, [(1, true), (2, false)]);
        let other = console_samples("probe 1 10 5 ok own\nnet 7 20 0 ok\n", "own", Some("net"));
        assert_eq!(other.map(|sample| (sample.sequence, sample.ok)).collect::<Vec<_>>(), [(7, true)]);
    }

    #[test]
    fn a_line_that_nova_has_spliced_is_no_sample() {
        let console = "probe 2 20 5 ok oprobe 1 10 5 ok own #13\r\nprobe 2 20 5 ok on #13\r\nprobe 2 20 5 ok own #13\r\n";
        let seen: Vec<_> = console_samples(console, "own", None).map(|it| (it.sequence, it.ok)).collect();
        assert_eq!(seen, [(1, true), (2, true)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_console_panics_or_is_ok_without_the_uuid(
            console in "((\\PC{0,3}probe )([0-9]{1,3} |[0-9]{14,21} |\\PC{0,2} ){2,4}(ok|fail|\\PC{0,2}) (own|\\PC{0,4})\r?\n?){0,5}"
        ) {
            let mut series = crate::judge::history::Series::new("guest", "node");
            for sample in console_samples(&console, "own", None) {
                prop_assert!(!sample.ok || console.contains("own"));
                series.record(sample, 0);
            }
            prop_assert!(series.samples.len() <= console.matches('\n').count());
        }
    }
}
