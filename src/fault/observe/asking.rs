//! Observers whose requests the runner makes: over HTTP, or as a command in a pod. What breaks on the runner's
//! side of a request is a gap, and no sample.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use url::Url;

use crate::base::error::{Blame, Context, Result, with_sources};
use crate::base::text;
use crate::cluster::{Cluster, ExecOptions, Selection};
use crate::event::{Kind, Sample};
use crate::manifest::Object;

/// After a gap of this length the observer is lost, unless the run is a patient one.
const LONGEST_GAP: Duration = Duration::from_secs(10);
/// Of an answer, so that one without end cannot fill the memory.
const MOST_BYTES: usize = 1 << 20;
const DETAIL_CHARACTERS: usize = 200;
const REFUSED: &str = "connection refused";

#[derive(Clone)]
pub struct Asking {
    pub name: String,
    pub node: String,
    /// From the start of one request to the start of the next.
    pub every: Duration,
    pub timeout: Duration,
    /// What the body or the output of a good answer holds.
    pub contains: String,
    pub question: Question,
}

#[derive(Clone)]
pub enum Question {
    Http {
        client: reqwest::Client,
        url: Url,
        /// Those of a good answer. Without any it is 200 to 299.
        statuses: Vec<u16>,
        /// A Service or pods and their port, which are reached through the API server.
        inside: Option<(Selection, u16)>,
    },
    Exec {
        pod: Object,
        container: Option<String>,
        command: Vec<String>,
    },
}

/// When the request began, and why it failed if it did.
type Answer = (Instant, Option<String>);

impl Asking {
    /// Returns only when the observer is lost, with the reason.
    pub(super) async fn follow(&self, cluster: &Cluster, mut on_sample: impl FnMut(Sample)) -> String {
        let (events, mut sequence, mut gap) = (cluster.events(), 0, None);
        loop {
            let (asked, asked_ms) = (Instant::now(), events.elapsed_ms());
            match self.ask(cluster).await {
                Ok((began, failure)) => {
                    if let Some((_, since_ms, what)) = gap.take() {
                        events.emit(Kind::Gap { what, since_ms });
                    }
                    sequence += 1;
                    let (ok, latency_ms) = (failure.is_none(), began.elapsed().as_millis() as u64);
                    let detail = text::first_line(&failure.unwrap_or_default())
                        .chars()
                        .take(DETAIL_CHARACTERS)
                        .collect();
                    let started_ms = events.elapsed_ms().saturating_sub(latency_ms);
                    on_sample(Sample { sequence, started_ms, latency_ms, ok, detail });
                }
                Err(error) => {
                    let what = format!("{} could not ask: {}", self.name, text::first_line(&error.message));
                    let (since, ..) = gap.get_or_insert((asked, asked_ms, what));
                    if since.elapsed() > LONGEST_GAP && !cluster.is_patient() {
                        return error.message;
                    }
                }
            }
            tokio::time::sleep_until((asked + self.every).into()).await;
        }
    }

    async fn ask(&self, cluster: &Cluster) -> Result<Answer> {
        let asked = Instant::now();
        match &self.question {
            Question::Http { client, url, statuses, inside: None } => {
                Ok((asked, self.get(client.get(url.clone()), statuses).await.err()))
            }
            Question::Http { client, url, statuses, inside: Some((target, port)) } => {
                let passage = match cluster.passage(target, *port).await {
                    Err(error) if error.is(Blame::Lab) => return Ok((Instant::now(), Some(error.message))),
                    passage => passage?,
                };
                let door = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen")?;
                let mut local = url.clone();
                local
                    .set_port(Some(door.local_addr().context("a local port")?.port()))
                    .expect("it has a host");
                let request = client.get(local);
                // The connection stays open, so that a refusal is seen before the client finds it closed.
                let (began, mut connection) = (Instant::now(), None);
                let refusal = async {
                    let (accepted, _) = door.accept().await.context("cannot take a connection")?;
                    passage.carry(connection.insert(accepted)).await?;
                    std::future::pending::<Result<()>>().await
                };
                tokio::select! {
                    biased;
                    Err(error) = refusal => match error.is(Blame::Lab) {
                        // A kubelet says so at the end of a long line.
                        true if error.message.contains(REFUSED) => Ok((began, Some(REFUSED.into()))),
                        true => Ok((began, Some(error.message))),
                        false => Err(error),
                    },
                    answer = self.get(request, statuses) => Ok((began, answer.err())),
                }
            }
            Question::Exec { pod, container, command } => {
                let options =
                    ExecOptions { container: container.clone(), stdin: None, timeout: self.timeout };
                let (began, output) = cluster.exec_timed(pod, command, &options).await?;
                let failure = match output {
                    None => Some("timed out".into()),
                    Some(output) if output.code == 0 => self.lack_in(&output.stdout),
                    Some(output) => Some(format!("exit code {}: {}", output.code, output.stderr.trim())),
                };
                Ok((began, failure.map(|failure| failure.trim_end_matches([':', ' ']).into())))
            }
        }
    }

    async fn get(&self, request: reqwest::RequestBuilder, statuses: &[u16]) -> Result<(), String> {
        let said = |error: reqwest::Error| match error.is_timeout() {
            true => "timed out".into(),
            false => with_sources(&error.without_url()),
        };
        let mut response = request.timeout(self.timeout).send().await.map_err(said)?;
        let status = response.status();
        if !(statuses.contains(&status.as_u16()) || (statuses.is_empty() && status.is_success())) {
            return Err(status.to_string());
        }
        let mut body = Vec::new();
        while body.len() < MOST_BYTES
            && let Some(chunk) = response.chunk().await.map_err(said)?
        {
            body.extend(chunk);
        }
        self.lack_in(&String::from_utf8_lossy(&body)).map_or(Ok(()), Err)
    }

    fn lack_in(&self, answer: &str) -> Option<String> {
        (!answer.contains(&self.contains)).then(|| format!("the answer lacks {:?}", self.contains))
    }
}
