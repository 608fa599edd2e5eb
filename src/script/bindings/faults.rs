//! The faults that a script can inject, and the lab's lock.

pub mod consent;
mod temporary;

use std::sync::Arc;
use std::time::Duration;

use rhai::Engine;
use serde_json::Value;

use super::waits::WaitOptions;
use crate::base::error::{Error, Result};
use crate::cluster::{DEFAULT_TIMEOUT, Selection};
use crate::event::lock;
use crate::fault::{Fault, Injection, NodeAction, Trial};
use crate::script::host::api::Api;
use crate::script::host::callback::Callback;
use crate::script::host::convert::{Data, Handle, Span};
use crate::script::host::declare::Declaring;
use crate::script::host::task::Task;

type Injected = Handle<Arc<Injection>>;

pub fn register(api: &mut Api, engine: &mut Engine) {
    engine.register_type_with_name::<Fault>("Fault");
    engine.register_type_with_name::<Arc<Injection>>("Injection");

    api.section("Faults");
    consent::register(api);
    api.add("kill_pods(pods)", "Deletes pods with no grace period.", |pods| {
        Ok(Handle(Fault::DeletePods { pods, grace_seconds: Some(0) }))
    });
    api.add("delete_pods(pods)", "Deletes pods gracefully.", |pods| {
        Ok(Handle(Fault::DeletePods { pods, grace_seconds: None }))
    });
    api.add("evict_pods(pods)", "Evicts pods, as fast as their disruption budget allows.", |pods| {
        Ok(Handle(Fault::EvictPods(pods)))
    });
    api.add(
        "hold_down(pods)",
        "Kills pods, waits until their processes have ended, and keeps their successors unscheduled. An \
         operator's apply does not end it.",
        |pods| Ok(Handle(Fault::HoldDown(pods))),
    );
    api.add(
        "scale_to(workloads, replicas)",
        "Sets the number of replicas. An operator may set it back.",
        |workloads, Data(replicas): Data<u32>| Ok(Handle(Fault::Scale { workloads, replicas })),
    );
    api.add(
        "patch_field(objects, pointer, value)",
        "Sets the field at this JSON pointer, or with `()` removes it.",
        |objects, pointer, value: Value| Ok(Handle(Fault::PatchField { objects, pointer, value })),
    );
    api.add(
        "delete_objects(objects)",
        "Deletes objects, and makes them again from their saved manifests when it is lifted.",
        |objects| Ok(Handle(Fault::DeleteObjects(objects))),
    );
    api.add(
        "kill_process(pods, container, text)",
        "Sends SIGKILL to the processes whose command line holds the text. It ends in `(pid N)`, with the \
         process's id in the container.",
        |pods, container, process| on_node(pods, container, NodeAction::Kill { process }),
    );
    api.add(
        "freeze_process(pods, container, text)",
        "Stops those processes until the fault is lifted.",
        |pods, container, process| on_node(pods, container, NodeAction::Freeze { process }),
    );
    api.add(
        "drop_ports(pods, ports)",
        "Drops what arrives at these TCP ports of the pods. It is refused for a pod with `hostNetwork`.",
        |pods, Data(ports): Data<Vec<u16>>| on_node(pods, None, NodeAction::Drop { ports }),
    );
    api.add(
        "change_system_id(pods, container, id)",
        "Sets the `system-id` of the Open vSwitch in that container.",
        |pods, container, injected| {
            on_node(pods, container, NodeAction::SystemId { prior: String::new(), injected })
        },
    );
    api.add(
        "wrong_secret(object, pointer, key)",
        "Points the `secretKeyRef` or `sharedSecretRef` name at this JSON pointer to a throwaway Secret \
         with a random value under `key`.",
        |object, pointer, key| Ok(Handle(Fault::SwapSecret { object, pointer, key })),
    );
    api.add(
        "chaos_mesh(pods, kind, spec, peers?)",
        "A `PodChaos` or `NetworkChaos` on exactly these pods. `spec` has the action and its parameters, and \
         `peers` are the pods on the other side of a network fault.",
        |pods, kind, spec: Value, peers| Ok(Handle(Fault::ChaosMesh { pods, kind, spec, peers })),
    );
    api.add(
        "check_fault(fault, helper_image) -> ()",
        "Refuses a fault that is out of bounds or that a node lacks the programs for, and injects nothing.",
        |task: Task, Handle(fault): Handle<Fault>, image: String| {
            task.unless_planning("check that a fault can be injected", || {
                let ledger = task.ledger()?;
                task.with_cluster(async |cluster| fault.check(&cluster, &ledger, &image).await)
                    .map(rhai::Dynamic::from)
            })
        },
    );
    api.add(
        "inject(fault)",
        "Inside `observe`: stores the undo, injects one of the faults above, and proves that it landed.",
        |task: Task, Handle(fault): Handle<Fault>| {
            task.scope.block_on(trial(&task, "inject")?.inject(&fault)).map(Handle)
        },
    );
    api.add(
        "disturb(what, act, proof)",
        "Inside `observe`: injects a load, which `act` makes and `proof` confirms by returning true. Returns \
     what `act` does. What it creates needs its own undo, as `temporary` and `create` give.",
        |task: Task, what: String, act: Callback, proof: Callback| {
            let trial = trial(&task, "disturb")?;
            let acts = task.scope.block_on(trial.begin_disturbance(what))?;
            let made = acts.then(|| task.run(&act, Vec::new())).transpose()?;
            let proven = task.run(&proof, Vec::new())?.as_bool();
            let mistake =
                |other| Error::script(format!("the proof of disturb returns true or false, not {other}"));
            trial.require_landed(proven.map_err(mistake)?)?;
            Ok(made.unwrap_or_default())
        },
    );
    api.add(
        "hold(duration)",
        "Lets time pass, and makes the fault inconclusive if it is reverted meanwhile.",
        |task: Task, duration: Duration| task.scope.block_on(trial(&task, "hold")?.hold(duration)),
    );
    api.add(
        "lift(injection)",
        "Undoes a fault now. `observe` lifts the rest when its body ends.",
        |task: Task, Handle(injection): Injected| task.scope.block_on(trial(&task, "lift")?.lift(&injection)),
    );
    api.add(
        "wait_replaced(injection, options?)",
        "Waits until as many new pods are ready as were hit.",
        |task: Task, Handle(injection): Injected, Data(options): Data<WaitOptions>| {
            let timeout = Span::or(options.timeout, DEFAULT_TIMEOUT);
            task.with_cluster(async |cluster| {
                cluster.wait_replaced(injection.fault.selection(), &injection.targets, timeout).await
            })
        },
    );
    api.add(
        "exclusive()",
        "Declares that the scenario takes the lab's lock at its first write, and then undoes what earlier \
         runs left. `observe`, `temporary` and `create` always do.",
        |declaring: Declaring| {
            declaring.0.borrow_mut().is_exclusive = true;
            Ok(())
        },
    );
    temporary::register(api);
}

fn on_node(pods: Selection, container: Option<String>, action: NodeAction) -> Result<Handle<Fault>> {
    Ok(Handle(Fault::OnNode { pods, container, action }))
}

pub fn trial<'a>(task: &'a Task, function: &str) -> Result<&'a Trial> {
    let misplaced = || Error::script(format!("{function} belongs inside the body of observe or conduct"));
    task.trial.as_deref().ok_or_else(misplaced)
}

/// Every change to the lab that does not go through the API server passes here. Once the run has taken the
/// lab's lock, it is made only while the run holds it.
pub fn fenced<T>(task: &Task, change: impl Future<Output = Result<T>>) -> Result<T> {
    let ledger = lock(&task.host.ledger).clone();
    match ledger {
        Some(ledger) => {
            task.scope.block_on(ledger.cluster.reporting_to(task.events().clone()).fenced(change))
        }
        None => task.scope.block_on(change),
    }
}
