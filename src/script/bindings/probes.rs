//! The node probe and the port check.

use std::collections::BTreeMap;

use rhai::Dynamic;
use serde_json::Value;

use crate::base::error::{Result, bail};
use crate::probe::nodes::{self, NodeProbe};
use crate::probe::ports::{self, PortCheck};
use crate::probe::{Values, Variable};
use crate::script::host::api::Api;
use crate::script::host::convert::{Data, from_data};
use crate::script::host::declare::{Declarations, Declaring};
use crate::script::host::profile::Profile;
use crate::script::host::settings::{Limits, Settings};
use crate::script::host::task::Task;

type Options = BTreeMap<String, Value>;

pub fn register(api: &mut Api) {
    api.section("Probes");
    api.add(
        "probe_nodes(options?) -> Map",
        "Runs the node probe and records its grades as checks. Returns `ok`, `nodes` and `grades`. `options` maps \
         [its variables](probes.md) to values; the rest come from settings of those names, else the environment.",
        probe_nodes,
    );
    api.add(
        "probe_ports(options?) -> Map",
        "Runs the port check and records a check for each ordered pair of nodes. Returns `ok`, `pairs` and \
         `notes`. `options` is as for `probe_nodes`.",
        probe_ports,
    );
    api.add("probe_image()", "The pinned Debian image that the probes run on a real node.", || {
        Ok(crate::fault::node_image::debian_image())
    });
    api.add(
        "probe_settings(probe)",
        "Declares the `NODE_*` variables of `nodes` or `ports` as settings, so that `--set` takes them and a bad \
         value is refused before any task.",
        probe_settings,
    );
}

fn probe_nodes(task: Task, Data(options): Data<Options>) -> Result<Dynamic> {
    let profile = &*task.host.profile;
    let probe =
        NodeProbe::new(&values(&nodes::variables(profile), &task.host.declared.settings, options)?, profile)?;
    task.unless_planning("probe the nodes", || {
        let report = probe.run(&task.scope, &task.changing(async |cluster| Ok(cluster))?)?;
        probe.publish(&report, task.events(), task.host.surroundings.run_directory.as_deref())?;
        Ok(from_data(report))
    })
}

fn probe_ports(task: Task, Data(options): Data<Options>) -> Result<Dynamic> {
    let holders = task.host.profile.traits.port_holders.clone();
    let check = PortCheck::new(&values(ports::VARIABLES, &task.host.declared.settings, options)?, holders)?;
    task.unless_planning("check the ports between the nodes", || {
        check.run(&task.scope, &task.changing(async |cluster| Ok(cluster))?).map(from_data)
    })
}

fn probe_settings(declaring: Declaring, probe: String) -> Result<()> {
    let (variables, validate): (_, fn(&Values) -> Result<()>) = match probe.as_str() {
        "nodes" => (nodes::VARIABLES, |values| NodeProbe::new(values, &Profile::default()).map(drop)),
        "ports" => (ports::VARIABLES, |values| PortCheck::new(values, None).map(drop)),
        _ => bail!("the probes are nodes and ports"),
    };
    let Declarations { settings, sources, .. } = &mut *declaring.0.borrow_mut();
    for variable in variables {
        if settings.find(variable.name).is_err() {
            let limits = Limits::keeping_empty(variable.keeps_empty);
            _ = settings.declare(
                variable.name.into(),
                variable.default.into(),
                variable.help.into(),
                &limits,
                &sources.0[0].origin,
            )?;
        }
    }
    let checked = values(variables, settings, Options::new()).and_then(|values| validate(&values));
    checked.inspect_err(|refusal| _ = settings.refusal.get_or_insert(refusal.clone()))
}

fn values(variables: &[Variable], settings: &Settings, options: Options) -> Result<Values> {
    let declared = variables.iter().filter_map(|variable| settings.find(variable.name).ok());
    let declared = declared.map(|setting| (setting.name.clone(), setting.shown.clone()));
    let chosen = options
        .into_iter()
        .map(|(name, value)| (name, value.as_str().map_or(value.to_string(), String::from)));
    Values::read(variables, declared.chain(chosen).collect(), &settings.given.written)
}
