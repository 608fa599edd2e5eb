//! `fault` and `recover`. The catalogue is the scenario `faults`, with a task for each entry.

use serde_json::json;

use super::scenarios;
use crate::base::error::Result;
use crate::base::text;
use crate::cli::options::{Common, Controls};
use crate::cli::session;
use crate::event::Kind;
use crate::fault::{Ledger, Order};
use crate::run::Scope;
use crate::target::Lab;

const CATALOGUE: &str = "faults";

#[derive(clap::Subcommand)]
pub enum FaultCommand {
    /// Show each fault with its scope and expected effect
    List,
    /// Run faults one after another, each from a healthy baseline
    #[command(after_help = "Examples:
  labrig fault run agent-kill
  labrig fault run agent-freeze southbound-down --node worker-0 --hold 30s")]
    Run {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// The node of the faults that take one [default: the first with an agent]
        #[arg(long)]
        node: Option<String>,
        /// How long a held fault lasts [default: twice the lab's agent_down_time]
        #[arg(long, value_name = "DURATION")]
        hold: Option<String>,
    },
}

pub fn run(common: &Common, command: FaultCommand) -> Result<u8> {
    match command {
        FaultCommand::List => {
            let scenario = scenarios::load(common, &common.project.scenario(CATALOGUE)?)?;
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
            scenarios::run(
                &common,
                &common.project.scenario(CATALOGUE)?,
                &names,
                &Controls::default(),
                scenarios::Mode::Run,
            )
        }
    }
}

/// Taking the lock is what replays the records.
pub fn recover(common: &Common) -> Result<u8> {
    if let Some(order) = Order::receive()? {
        let deputize = |scope: &Scope, lab: &Lab| scope.block_on(order.carry_out(lab, &scope.events));
        return session::plain_task(common, "expire", false, deputize);
    }
    session::plain_task(common, "recover", false, |scope, lab| {
        Ledger::open(scope, &scope.block_on(lab.cluster(&scope.events))?, "recover")?;
        scope.events.emit(Kind::Output { text: "no fault is open".into() });
        Ok(())
    })
}
