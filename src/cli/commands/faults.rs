//! `fault` and `recover`. The catalogue is the scenario `faults`, with a task for each entry.

use serde_json::json;

use super::{scenarios, soak};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::options::{Common, Controls, Detachment};
use crate::cli::session;
use crate::event::Kind;
use crate::fault::{Ledger, Order};
use crate::run::Scope;
use crate::target::Lab;

const CATALOGUE: &str = "faults";

#[derive(clap::Subcommand)]
pub enum FaultCommand {
    /// Show each fault with its scope and expected effect
    List {
        /// Those of a soak's catalogue, as `labrig soak` names it
        #[arg(long, alias = "catalog", value_name = "NAME|FILE")]
        catalogue: Option<String>,
    },
    /// Run faults one after another, each from a healthy baseline
    #[command(after_help = "Examples:
  labrig fault run agent-kill
  labrig fault run agent-freeze southbound-down --node worker-0 --hold 30s
  labrig fault run web-kill --catalogue ./faults.rhai --repeat 5")]
    Run {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// The node of the faults that take one [default: the first with an agent]
        #[arg(long)]
        node: Option<String>,
        /// How long a held fault lasts [default: twice the lab's agent_down_time]
        #[arg(long, value_name = "DURATION")]
        hold: Option<String>,
        /// Take the faults from a soak's catalogue, as `labrig soak` names it
        #[arg(long, alias = "catalog", value_name = "NAME|FILE")]
        catalogue: Option<String>,
        /// Run each so many times, and show the spread of its outage and recovery
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
        repeat: u16,
        #[command(flatten)]
        detachment: Detachment,
    },
}

pub fn run(common: &Common, command: FaultCommand) -> Result<u8> {
    let project = &common.project;
    let has_only_a_soak = project.own(CATALOGUE).is_none() && project.own("soak").is_some();
    match command {
        FaultCommand::List { catalogue } if catalogue.is_some() || has_only_a_soak => {
            soak::list(common, catalogue)
        }
        FaultCommand::List { .. } => {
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
        FaultCommand::Run { names, node, hold, catalogue, repeat, detachment } => {
            let mut common = Common { detachment, ..common.clone() };
            common.set.extend(node.map(|node| ("FAULT_NODE".into(), node)));
            if catalogue.is_some() || repeat > 1 || has_only_a_soak {
                let hold = hold.as_deref().map(text::parse_duration).transpose()?;
                return soak::run_alone(&common, catalogue, &names, hold, repeat);
            }
            common.set.extend(hold.map(|hold| ("FAULT_HOLD".into(), hold)));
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
        let ledger = Ledger::open(scope, &scope.block_on(lab.cluster(&scope.events))?, "recover")?;
        if let unrepaired @ [_, ..] = &ledger.unrepaired()[..] {
            let acts = unrepaired.join(", ");
            return Err(Error::inconclusive(format!(
                "the lab may still be changed: a run has died or lost the lock, and nothing undoes {acts}"
            )));
        }
        scope.events.emit(Kind::Output { text: "no fault is open".into() });
        Ok(())
    })
}
