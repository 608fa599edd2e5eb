//! `fault` and `recover`. The catalogue is the bundled scenario `faults`, with a task for each entry.

use serde_json::json;

use super::scenarios;
use crate::base::error::Result;
use crate::base::text;
use crate::cli::arguments::{Common, FaultCommand};
use crate::cli::session;
use crate::event::Kind;
use crate::fault::{Ledger, Order};
use crate::run::Scope;
use crate::script::{Origin, Scenario};
use crate::target::Lab;

const CATALOGUE: &str = "faults";

pub fn run(common: &Common, command: FaultCommand) -> Result<u8> {
    match command {
        FaultCommand::List => {
            let scenario = Scenario::load(&Origin::find(CATALOGUE)?, scenarios::inputs(common)?)?;
            let entries = scenario
                .graph
                .tasks
                .iter()
                .filter_map(|task| Some((&task.name, task.about.split_once(": ")?)));
            let rows: Vec<_> =
                entries.map(|(name, (scope, effect))| [name.clone(), scope.into(), effect.into()]).collect();
            let document: Vec<_> = rows
                .iter()
                .map(|[name, scope, effect]| json!({"name": name, "scope": scope, "effect": effect}))
                .collect();
            common.print(json!({"faults": document}), &text::table(&rows)).map(|()| 0)
        }
        FaultCommand::Run { names, node, hold } => {
            let mut common = common.clone();
            let given = [("FAULT_NODE", node), ("FAULT_HOLD", hold)].into_iter();
            common.set.extend(given.filter_map(|(setting, value)| Some((setting.into(), value?))));
            scenarios::run(&common, CATALOGUE, &names, false)
        }
    }
}

/// Taking the lock is what replays the records.
pub fn recover(common: &Common) -> Result<u8> {
    if let Some(order) = Order::receive()? {
        let deputize = |scope: &Scope, lab: &Lab| scope.block_on(order.carry_out(lab, &scope.events));
        return session::single_task(common, "expire", false, deputize);
    }
    session::single_task(common, "recover", false, |scope, lab| {
        Ledger::open(scope, &scope.block_on(lab.cluster(&scope.events))?, "recover")?;
        scope.events.emit(Kind::Output { text: "no fault is open".into() });
        Ok(())
    })
}
