//! The command lines in the docs and in `--help` name real commands, flags, tasks and settings.

use clap::{CommandFactory, Parser};

use super::arguments::{Arguments, Command};
use crate::manifest::Overlays;
use crate::script::{Given, Inputs, Origin, Scenario};

fn of_the_docs() -> Vec<String> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension() == Some("md".as_ref())).chain([root.join("README.md")]);
    let blocks = |page| {
        let text = std::fs::read_to_string(page).unwrap();
        text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect::<Vec<_>>()
    };
    pages.flat_map(blocks).collect()
}

fn of_the_help(command: &clap::Command) -> Vec<String> {
    let own = command.get_after_help().map(ToString::to_string);
    let examples = own.and_then(|text| Some(text.strip_prefix("Examples:")?.split("\n\n").next()?.into()));
    examples.into_iter().chain(command.get_subcommands().flat_map(of_the_help)).collect()
}

fn check(line: &str) -> Result<(), String> {
    let Arguments { common, command } = Arguments::try_parse_from(shlex::split(line).ok_or("bad quoting")?)
        .map_err(|error| error.to_string())?;
    let (name, tasks) = match command {
        Command::Up { tasks } => ("deploy".into(), tasks),
        Command::Down { tasks } => ("teardown".into(), tasks),
        Command::Adopt { .. } => ("adopt".into(), Vec::new()),
        Command::Run { scenario, tasks } | Command::Plan { scenario, tasks } => (scenario, tasks),
        _ => return Ok(()),
    };
    let origin @ Origin::Bundled(_) = Origin::find(&name).map_err(|error| error.message)? else {
        return Ok(());
    };
    let inputs = Inputs { given: Given::default(), flags: common.flags(), overlays: Overlays::Bundled };
    let scenario = Scenario::load(&origin, inputs).map_err(|error| error.message)?;
    scenario.graph.select(&tasks).map_err(|error| error.message)?;
    // A value may be a placeholder.
    match common.set.iter().find(|(name, _)| !scenario.settings().iter().any(|setting| setting.name == *name))
    {
        Some((name, _)) => Err(format!("there is no setting {name}")),
        None => Ok(()),
    }
}

#[test]
fn every_example_is_a_valid_command() {
    let blocks = [of_the_docs(), of_the_help(&Arguments::command())].concat();
    // Up to a comment, a description, or the shell's own syntax.
    let command = regex::Regex::new(r"(?m)(?:^\s*|[&|] |=\S+ )(labrig(?: [^\s#&|>$]+)+)").unwrap();
    let lines =
        blocks.iter().flat_map(|block| command.captures_iter(block)).map(|found| found[1].to_string());
    let lines: Vec<_> = lines.filter(|line| !line.ends_with("fault run")).collect();
    assert!(lines.len() > 80);
    let checking = move || lines.iter().for_each(|line| assert_eq!(check(line), Ok(()), "{line}"));
    std::thread::Builder::new().stack_size(crate::run::STACK_BYTES).spawn(checking).unwrap().join().unwrap();
    assert!(check("labrig run demo no-such-task").is_err() && check("labrig up --set NONE=1").is_err());
}
