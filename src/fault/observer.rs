//! An observer is a pod that makes requests, times them itself and logs a numbered line for each:
//! `probe SEQUENCE START_MS LATENCY_MS ok|fail DETAIL`. The runner only reads, so its own delays measure nothing.

use std::time::Duration;

use futures::StreamExt;

use crate::cluster::{Cluster, LogOptions};
use crate::event::Sample;
use crate::manifest::Object;

/// A log that breaks off is opened again this often before the observer counts as lost.
const REOPENINGS: usize = 10;
const REOPEN_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Observer {
    pub pod: Object,
    pub container: Option<String>,
}

impl Observer {
    pub fn name(&self) -> &str {
        self.pod.name()
    }

    pub fn node(&self) -> &str {
        self.pod.text("/spec/nodeName")
    }

    /// Passes on each new sample. It returns only when the observer is lost, with the reason.
    pub(super) async fn follow(self, cluster: Cluster, mut on_sample: impl FnMut(Sample)) -> String {
        let mut options = LogOptions { container: self.container, tail: Some(0), ..LogOptions::default() };
        let (mut latest_start, mut failures) = (None, 0);
        loop {
            let ending = match cluster.follow_log(&self.pod, &options).await {
                Ok(mut lines) => {
                    while let Some(Ok(line)) = lines.next().await {
                        if let Some(sample) = parse(&line)
                            .filter(|sample| latest_start < Some((sample.started_ms, sample.sequence)))
                        {
                            (latest_start, failures) = (Some((sample.started_ms, sample.sequence)), 0);
                            on_sample(sample);
                        }
                    }
                    "its log ended".into()
                }
                Err(error) => error.message,
            };
            failures += 1;
            if failures > REOPENINGS {
                return ending;
            }
            // Going back a little fetches the lines that were written meanwhile.
            options = LogOptions { tail: None, since: Some(Duration::from_secs(30)), ..options };
            tokio::time::sleep(REOPEN_PAUSE).await;
        }
    }
}

fn parse(line: &str) -> Option<Sample> {
    // Far beyond any real clock or count, and small enough that no sum overflows.
    const LARGEST: u64 = 1 << 50;
    let mut words = line.strip_prefix("probe ")?.split_whitespace();
    let mut number = || words.next()?.parse().ok().filter(|number| *number < LARGEST);
    let (sequence, started_ms, latency_ms) = (number()?, number()?, number()?);
    let ok = words.next().filter(|word| matches!(*word, "ok" | "fail"))? == "ok";
    Some(Sample { sequence, started_ms, latency_ms, ok, detail: words.collect::<Vec<_>>().join(" ") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_probe_lines_are_samples() {
        let sample =
            Sample { sequence: 7, started_ms: 1000, latency_ms: 12, ok: false, detail: "timed out".into() };
        assert_eq!(parse("probe 7 1000 12 fail timed out\r"), Some(sample));
        for line in
            ["", "plugged", "probe 7 1000 12", "probe 7 1000 12 o", "probe 7 18446744073709551615 1 ok"]
        {
            assert_eq!(parse(line), None, "{line}");
        }
    }
}
