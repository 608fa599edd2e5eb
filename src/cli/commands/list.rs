//! `list`: the project's scenarios, or the tasks and settings of one.

use std::collections::BTreeMap;

use serde_json::json;

use super::scenarios;
use crate::base::error::Result;
use crate::base::text;
use crate::cli::options::Common;
use crate::project::Origin;
use crate::run::{Graph, TaskSpec};
use crate::script::{Scenario, Setting};

pub fn scenarios(common: &Common) -> Result<u8> {
    let about = |origin: &Origin| Ok([origin.name(), origin.about()?]);
    let rows = common.project.scenarios().iter().map(about).collect::<Result<Vec<_>>>()?;
    let environments = common.project.environments.iter().map(|(name, context)| {
        [name.clone(), context.as_ref().map_or("any context".into(), |context| format!("context {context}"))]
    });
    let shown =
        [text::table(&rows), section("Environments, chosen by -e", &environments.collect::<Vec<_>>())];
    let document = json!({
        "project": common.project.name,
        "scenarios": rows.iter().map(|[name, about]| json!({"name": name, "about": about})).collect::<Vec<_>>(),
        "environments": common.project.environments,
    });
    common.print(document, shown.join("\n\n").trim()).map(|()| 0)
}

pub fn scenario(common: &Common, name: &str, as_mermaid: bool) -> Result<u8> {
    let origin = common.project.scenario(name)?;
    let scenario = scenarios::load(common, &origin)?;
    if as_mermaid {
        let graph = mermaid(&scenario.graph);
        return common.print(json!({"mermaid": graph}), &graph).map(|()| 0);
    }
    let (switches, about) = (scenario.switches(), origin.about()?);
    let mut sections = vec![about.clone()];
    for (title, tasks) in groups(&scenario) {
        let rows: Vec<_> = tasks.iter().map(|task| [task.name.clone(), describe(task, &switches)]).collect();
        sections.push(section(&title, &rows));
    }
    sections.push(section("Settings", &scenario.settings().iter().map(setting_row).collect::<Vec<_>>()));
    let tasks = scenario.graph.tasks.iter().map(|task| {
        let mut entry = json!(task);
        entry["turned_on_by"] = json!(switches.get(&task.name).cloned().unwrap_or_default());
        entry
    });
    let tasks: Vec<_> = tasks.collect();
    let document =
        json!({"name": origin.name(), "about": about, "tasks": tasks, "settings": scenario.settings()});
    common.print(document, sections.join("\n\n").trim()).map(|()| 0)
}

fn section(title: &str, rows: &[[String; 2]]) -> String {
    if rows.is_empty() { String::new() } else { format!("{title}\n{}", text::indent(&text::table(rows))) }
}

/// The guards, then the tasks under each heading, or else of each file.
fn groups(scenario: &Scenario) -> Vec<(String, Vec<&TaskSpec>)> {
    let mut tasks: Vec<_> = scenario.graph.tasks.iter().enumerate().collect();
    tasks.sort_by_key(|(_, task)| !task.is_guard);
    let mut groups: Vec<(String, Vec<_>)> = Vec::new();
    for (index, task) in tasks {
        let title = match scenario.declarer(index) {
            _ if task.is_guard => "Guards".into(),
            _ if !task.heading.is_empty() => task.heading.clone(),
            file if file == scenario.origin() => "Tasks".into(),
            file => format!("Tasks of {file}"),
        };
        match groups.iter_mut().find(|(own, _)| *own == title) {
            Some((_, members)) => members.push(task),
            None => groups.push((title, vec![task])),
        }
    }
    groups
}

fn describe(task: &TaskSpec, switches: &BTreeMap<String, Vec<String>>) -> String {
    let off =
        switches.get(&task.name).map_or("off".into(), |any| format!("off, on with {}", any.join(" or ")));
    let needs = format!("needs {}", task.needs.join(", "));
    let notes =
        [(task.is_switched_off, &*off), (task.is_on_request, "on request"), (!task.needs.is_empty(), &needs)];
    match notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect::<Vec<_>>().as_slice() {
        [] => task.about.clone(),
        notes => format!("{} ({})", task.about, notes.join("; ")).trim_start().into(),
    }
}

fn setting_row(setting: &Setting) -> [String; 2] {
    let choices = Some(setting.one_of.join(", ")).filter(|choices| !choices.is_empty());
    let choices = choices.map(|choices| format!(" (one of {choices})")).unwrap_or_default();
    [format!("{}={}", setting.name, setting.shown), format!("{}{choices}", setting.help)]
}

/// A solid arrow is a need and a dotted one an order. A guard is a hexagon, and a task that is off is dashed.
fn mermaid(graph: &Graph) -> String {
    let mut lines = vec!["flowchart TD".to_string()];
    for (index, task) in graph.tasks.iter().enumerate() {
        let escape = |c: char| match c.is_alphanumeric() || " -_.".contains(c) {
            true => c.to_string(),
            false => format!("#{};", u32::from(c)),
        };
        let label: String = task.name.chars().map(escape).collect();
        let (open, close) = if task.is_guard { ("{{", "}}") } else { ("[", "]") };
        let class = if task.is_switched_off { ":::off" } else { "" };
        lines.push(format!("  t{index}{open}\"{label}\"{close}{class}"));
        for (earlier, arrow) in [(&task.needs, "-->"), (&task.after, "-.->")] {
            let earlier = earlier.iter().filter_map(|name| graph.find(name).ok());
            lines.extend(earlier.map(|earlier| format!("  t{earlier} {arrow} t{index}")));
        }
    }
    lines.push("  classDef off stroke-dasharray: 4 4".into());
    lines.join("\n")
}
