//! The one sandbox with OpenStack, and the stand-ins of `tests/support/runbook_lab` on it. Tests take turns.

use std::any::Any;
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use duct::Expression;

use crate::support::command::{run, succeed};
use crate::support::machine::{quiet_machine, shared_machine};
use crate::support::verdict::names_with;
use crate::support::{Cluster, LABRIG, Ran, Workspace, definitions, has_root, source};

static TURN: Mutex<()> = Mutex::new(());
static STAND_INS: OnceLock<Result<(), String>> = OnceLock::new();
static SANDBOX: LazyLock<Cluster> = LazyLock::new(|| {
    // For work on the tests: the lab that `tests/support/runbook_lab/up` has started.
    if let Some(state) = std::env::var_os("LABRIG_TEST_LAB") {
        return Cluster { state: state.into() };
    }
    let cluster = Cluster::start(2);
    let here = cluster.workspace();
    succeed(here.labrig("run sandbox-lab --set OPENSTACK=true").env("LABRIG_SANDBOX", &cluster.state));
    cluster
});

/// The Rhai that gives a task the admin's `cloud`.
pub const CLOUD: &str =
    r#"let cloud = openstack(#{ secret: "openstack/controlplane-admin-password-cloud" });"#;

pub struct RunbookLab {
    pub cluster: &'static Cluster,
    workspace: Workspace,
    _load: Box<dyn Any>,
    _turn: MutexGuard<'static, ()>,
}

impl RunbookLab {
    /// The lab after Part 2, Step 4 of the quick start, with no quirk. `None` where the test cannot run.
    pub fn turn(for_what: &str) -> Option<Self> {
        let corpus = definitions();
        let lab = Self::take(for_what, || Box::new(shared_machine()))?;
        let started = STAND_INS.get_or_init(|| {
            let up = lab.command(source("tests/support/runbook_lab/up"), &[]).env("LABRIG", LABRIG);
            let ran = run(up.env("LABRIG_SANDBOX", &lab.cluster.state).env("LABRIG_CORPUS", corpus));
            if ran.code == Some(0) { Ok(()) } else { Err(ran.to_string()) }
        });
        started.as_ref().unwrap_or_else(|ran| panic!("the stand-ins did not start: {ran}"));
        lab.quirks(&[]);
        Some(lab)
    }

    /// For a test of the sandbox's own guests, which has the machine to itself and needs no stand-in.
    pub fn quiet_turn(for_what: &str) -> Option<Self> {
        let lab = Self::take(for_what, || Box::new(quiet_machine()))?;
        if STAND_INS.get().is_some() {
            lab.quirks(&[]);
        }
        // An eviction takes their servers along, and leaves their links behind.
        let send_home = r#"for node in ["n1", "n2"] {
            let server = cloud.resources("server", #{ name: `^lab-${node}$` })[0];
            if server["OS-EXT-SRV-ATTR:host"] != node {
                cloud.live_migrate(server.id, node);
                cloud.wait_status("server", server.id, "ACTIVE");
            }
            let guest = objects("Pod", #{ namespace: "openstack", labels: "app.kubernetes.io/name=labrig-guest", node: node });
            eventually("an answer", || guest.logs(#{ tail: 1 }).contains(" ok "));
        }"#;
        lab.task(&format!("{CLOUD} {send_home}")).exits(0);
        Some(lab)
    }

    fn take(for_what: &str, load: impl FnOnce() -> Box<dyn Any>) -> Option<Self> {
        has_root(for_what).then(|| {
            let _load = load();
            let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
            Self { cluster: &SANDBOX, workspace: SANDBOX.workspace(), _load, _turn }
        })
    }

    /// Has the stand-ins misbehave in these ways and no others, from the moment that it returns.
    pub fn quirks(&self, names: &[&str]) {
        let words = "exec --namespace openstack deployment/stand-in-hub -- python3 -Sm runbook_lab quirks";
        succeed(self.kubectl(&format!("{words} {}", names.join(" "))));
    }

    /// `labrig VERB ARGUMENTS` for a part of the quick start, with the overlays that suit the sandbox.
    pub fn quick_start(&self, verb: &str, arguments: &str) -> Expression {
        self.labrig(&format!("{verb} {arguments}"))
            .env("EXTERNAL_OVERLAY", source("tests/support/runbook_lab/overlay"))
            .env("ALLOW_UNTESTED_HYPERVISORS", "true")
    }

    pub fn runbook(&self, arguments: &str) -> Ran {
        run(self.quick_start("run", &format!("{arguments} --yes")))
    }

    /// Runs it, and demands that exactly these checks fail, each given by the start of its name.
    #[track_caller]
    pub fn fails_checks(&self, arguments: &str, expected: &[&str]) -> Ran {
        std::fs::remove_dir_all(self.path("failing")).ok();
        let ran = self.runbook(&format!("{arguments} --out failing")).exits(1);
        let mut failed = names_with(&self.json("failing/verdict.json"), "fail");
        failed.retain(|name| !name.starts_with("task "));
        assert!(
            failed.iter().all(|name| expected.iter().any(|start| name.starts_with(start)))
                && expected.iter().all(|start| failed.iter().any(|name| name.starts_with(start))),
            "expected {expected:?} to fail, not {failed:?}: {ran}"
        );
        ran
    }

    /// lab-0 on n1, and lab-1 on n2.
    pub fn with_servers(&self) -> &Self {
        self.runbook("hypervisors boot").exits(0);
        self
    }
}

impl Deref for RunbookLab {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}
