//! What a seed asks for, and what befalls it.

use std::fmt::{self, Display};
use std::time::Duration;

use nix::sys::signal::Signal;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use regex::Regex;
use serde_json::{Value, json};

/// Tasks of `upsets.rhai`.
const POSSIBLE: [&str; 5] = ["apply", "read", "delete", "wait", "absent"];
const ABSENCES: [&str; 3] = ["gone", "missing", "unserved"];
const HOPELESS: [&str; 10] =
    ["stale", "degraded", "refused", "nobody", "held", "gone", "misspelt", "missing", "empty", "unserved"];

#[derive(Clone, Copy, Debug)]
pub enum Upset {
    /// While the request is held. It goes on after `delay`, or when the run has ended.
    Signal { signal: Signal, delay: Duration },
    /// Once the request has been answered.
    Restart,
}

pub struct Plan {
    pub seed: u64,
    pub tasks: Vec<&'static str>,
    /// With the request at which it comes.
    pub upset: Option<(Upset, Regex)>,
    /// The part of each planted password that no escaping changes.
    pub secrets: [String; 2],
}

impl Plan {
    /// Of five seeds in a row, one is calm, two are hopeless and two get a signal. Every twentieth has a restart instead.
    pub fn of(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let secrets = [(); 2].map(|()| format!("pw{:016x}", random.random::<u64>()));
        let mut tasks: Vec<_> = POSSIBLE.into_iter().filter(|_| random.random_bool(0.7)).collect();
        let (fault, write) = [
            ("scale", "^PATCH .*/deployments/web"),
            ("swap", "^PATCH .*/widgets/app"),
            ("swap", "^(PATCH .*/secrets/labrig-|POST .*/secrets[? ])"),
        ][random.random_range(0..3)];
        tasks.push(fault);
        let signal = Upset::Signal {
            signal: if random.random() { Signal::SIGTERM } else { Signal::SIGHUP },
            delay: Duration::from_millis(random.random_range(0..3000)),
        };
        let upset = match (seed % 40, seed % 5) {
            (4, _) => Some((Upset::Restart, write)),
            (24, _) => {
                tasks.push(ABSENCES[random.random_range(0..ABSENCES.len())]);
                Some((Upset::Restart, ["^GET /api", "^GET .*/widgets", write][random.random_range(0..3)]))
            }
            (_, 0) => None,
            (_, 2 | 3) => Some((signal, write)),
            _ => {
                tasks.push(HOPELESS[random.random_range(0..HOPELESS.len())]);
                None
            }
        };
        let upset = upset.map(|(upset, request)| (upset, Regex::new(request).unwrap()));
        Self { seed, tasks, upset, secrets }
    }

    pub fn is_hopeless(&self) -> bool {
        self.tasks.iter().any(|task| HOPELESS.contains(task))
    }

    /// Whether the script asks for something that the cluster may refuse as its mistake.
    pub fn is_mistaken(&self) -> bool {
        self.tasks.iter().any(|task| ["refused", "misspelt"].contains(task))
    }

    pub fn namespace(&self) -> String {
        format!("seed-{}", self.seed)
    }

    pub fn arguments(&self) -> String {
        // A wait should still be there when the server comes back.
        let patience = if matches!(self.upset, Some((Upset::Restart, _))) { "20s" } else { "1s" };
        format!("{} --set NAMESPACE={} --set PATIENCE={patience}", self.tasks.join(" "), self.namespace())
    }

    /// What is there before the run.
    pub fn fixtures(&self) -> String {
        let ready = json!({"observedGeneration": "1", "conditions": [{"type": "Ready", "status": "True"}]});
        let widget = |name, spec| {
            self.object("upsets.test/v1", "Widget", name, json!({"spec": spec, "status": ready}))
        };
        let labels = json!({"app": "web"});
        let pod =
            json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "none"}]}});
        // Paused, so that it makes no pods.
        let web =
            json!({"replicas": 2, "paused": true, "selector": {"matchLabels": labels}, "template": pod});
        documents(&[
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace()}}),
            self.secret("found", &self.secrets[0]),
            self.object("v1", "ConfigMap", "doomed", json!({})),
            self.object("v1", "ConfigMap", "held", json!({"metadata": {"finalizers": ["upsets.test/hold"]}})),
            self.object("apps/v1", "Deployment", "web", json!({"spec": web})),
            widget("fine", json!({})),
            widget("old", json!({"size": 1})),
            widget("app", json!({"secretKeyRef": {"name": "found"}})),
        ])
    }

    /// What the run applies.
    pub fn planted(&self) -> String {
        documents(&[
            self.secret("planted", &self.secrets[1]),
            self.object("v1", "ConfigMap", "made", json!({})),
        ])
    }

    fn secret(&self, name: &str, core: &str) -> Value {
        self.object("v1", "Secret", name, json!({"stringData": {"password": format!("a&\"b  {core}/<+~")}}))
    }

    fn object(&self, api_version: &str, kind: &str, name: &str, mut object: Value) -> Value {
        let metadata = json!({"name": name, "namespace": self.namespace()});
        json_patch::merge(
            &mut object,
            &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
        );
        object
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {} ({})", self.seed, self.tasks.join(" "))?;
        self.upset.iter().try_for_each(|(upset, request)| write!(f, ", {upset:?} at {request}"))
    }
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}
