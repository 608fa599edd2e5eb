//! A write that is still on its way when the run is interrupted or killed.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;
use regex::Regex;

use super::bare::{Bare, SCALE, conducting, wrong_secret};
use crate::support::cluster::{definition, manifest};
use crate::support::command::{run, succeed};
use crate::support::{Running, Workspace, eventually, is_full, proxy};

/// Keeps one request back until the test lets it go, whether or not its client is still there.
struct Gate {
    proxied: Workspace,
    awaited: Arc<Mutex<Option<Regex>>>,
    held: Receiver<Held>,
    _upstream: Running,
}

struct Held {
    go: Sender<()>,
    answered: Receiver<()>,
}

impl Gate {
    fn before(direct: &Workspace) -> Self {
        let (awaited, (hold, held)) = (Arc::new(Mutex::new(None::<Regex>)), channel());
        let pattern = awaited.clone();
        let (proxied, _upstream) = proxy::through(direct, move |mut exchange, upstream| {
            if pattern.lock().unwrap().take_if(|pattern| pattern.is_match(&exchange.head)).is_none() {
                return exchange.forward(upstream, u64::MAX);
            }
            let (head, body) = (exchange.head.trim_end().to_owned(), exchange.body());
            let ((go, may_go), (tell, answered)) = (channel(), channel());
            hold.send(Held { go, answered }).unwrap();
            may_go.recv().unwrap();
            let (mut server, mut answer) = (TcpStream::connect(upstream).unwrap(), Vec::new());
            write!(server, "{head}\r\nConnection: close\r\n\r\n{body}").unwrap();
            server.read_to_end(&mut answer).unwrap();
            exchange.client.get_mut().write_all(&answer).ok();
            tell.send(()).unwrap();
        });
        Self { proxied, awaited, held, _upstream }
    }

    /// Starts a fault, and returns once the request that matches is being kept back.
    fn catch(&self, request: &str, body: &str) -> (Running, Held) {
        *self.awaited.lock().unwrap() = Some(Regex::new(request).unwrap());
        let scenario = conducting(r#"helper_image: "none""#, &format!("{body} sleep(3600);"));
        let (running, mut held) = (self.proxied.write("s.rhai", scenario).start("run s.rhai --yes"), None);
        eventually(request, || {
            held = self.held.try_recv().ok();
            held.is_some() || running.has_ended()
        });
        let held = held.unwrap_or_else(|| panic!("no {request}: {}", running.finish()));
        (running, held)
    }
}

impl Held {
    fn land(self) {
        self.go.send(()).unwrap();
        self.answered.recv().unwrap();
    }
}

#[apply(case!)]
fn a_change_of_a_field_that_comes_after_its_undo_is_refused() {
    let lab = Bare::turn("late-field");
    let gate = Gate::before(&lab);
    let secret = wrong_secret();
    for (fault, signal) in [(SCALE, Signal::SIGTERM), (SCALE, Signal::SIGKILL), (&secret, Signal::SIGKILL)] {
        // The controller's own writes would move the version on as well.
        eventually("the controller", || {
            let web = lab.get("deploy/web");
            web["status"]["unavailableReplicas"] == 2
                && web["status"]["observedGeneration"] == web["metadata"]["generation"]
        });
        let (running, held) = gate.catch("^PATCH [^ ]*/deployments/", fault);
        running.signal(signal).finish();
        lab.run("recover").exits(0);
        held.land();
        lab.assert_nothing_is_left();
    }
}

#[apply(case!)]
fn an_undo_waits_for_a_create_that_is_under_way() {
    let lab = Bare::turn("late-create");
    lab.create(&definition("PodChaos", "chaos-mesh.org").replace("name: v1", "name: v1alpha1"));
    succeed(lab.kubectl("wait --for condition=Established crd/podchaoss.chaos-mesh.org"));
    lab.create(&manifest("v1", "Pod", "victim", "spec: {containers: [{name: main, image: none}]}"));
    let gate = Gate::before(&lab);
    let map =
        r#"#{ apiVersion: "v1", kind: "ConfigMap", metadata: #{ namespace: "late-create", name: "a" } }"#;
    let chaos = r#"inject(chaos_mesh(object("Pod", "victim"), "PodChaos", #{ action: "pod-failure" }));"#;
    let creates = [
        ("secrets", wrong_secret()),
        ("pods", r#"inject(kill_process(object("Pod", "victim"), "main", "x"));"#.into()),
        ("podchaoss", chaos.into()),
        ("late-create/configmaps", format!("temporary({map});")),
    ];
    for (index, (path, body)) in creates.iter().enumerate() {
        for is_killed in
            [false, true].into_iter().filter(|is_killed| is_full() || *is_killed == (index % 2 == 1))
        {
            let (running, held) = gate.catch(&format!("^PATCH [^ ]*/{path}/"), body);
            let (undoing, code) = if is_killed {
                running.signal(Signal::SIGKILL).finish();
                let recovering = lab.start("recover");
                recovering.until("an unanswered write");
                (recovering, 0)
            } else {
                running.signal(Signal::SIGTERM).until("undo and unlock");
                (running, 143)
            };
            held.land();
            undoing.finish().exits(code).says(&["undone: "]);
            lab.assert_nothing_is_left();
            assert_eq!(succeed(lab.kubectl("get podchaoss --output name")), "");
        }
    }
}

#[apply(case!)]
fn a_record_that_comes_after_the_recovery_opens_no_fault() {
    let lab = Bare::turn("late-record");
    let gate = Gate::before(&lab);
    for kind in ["apply", "merge"] {
        let (running, held) = gate.catch(&format!("(?s)^PATCH [^ ]*/configmaps/.*{kind}-patch"), SCALE);
        running.signal(Signal::SIGKILL).finish();
        lab.run("recover").exits(0);
        held.land();
        lab.run("status").says(&["open faults: none"]);
        lab.run("recover").exits(0).never_says(&["undone"]);
        lab.assert_nothing_is_left();
    }
}

#[apply(case!)]
fn a_write_that_was_refused_leaves_no_record_that_cannot_be_undone() {
    let lab = Bare::turn("refused-write");
    lab.act_as("reader", &["read", "fault"]);
    let without_apps = r#"[{"op":"remove","path":"/rules/4"}]"#;
    succeed(lab.kubectl(&format!("patch clusterrole labrig-fault --type json --patch {without_apps}")));
    eventually("the role to change", || {
        let asked = lab.kubectl("--kubeconfig reader auth can-i patch deployments");
        run(asked).stdout == "no"
    });
    lab.write("s.rhai", conducting("", SCALE));
    lab.run("run s.rhai --kubeconfig reader").exits(2).says(&["forbidden"]).never_says(&["still open"]);
    lab.assert_nothing_is_left();
}
