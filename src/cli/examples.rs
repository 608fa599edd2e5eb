//! The command lines in the docs and in `--help` name real commands, flags, tasks and settings.

use clap::{CommandFactory, Parser};

use super::arguments::{Arguments, Command, Preview};
use crate::script::{Inputs, Scenario};

fn of_the_docs() -> Vec<String> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = walkdir::WalkDir::new(root.join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    // These speak of a project of their own, and tests/it/tutorial.rs runs them.
    let pages =
        pages.filter(|page| !["tutorial.md", "projects.md", "helm.md"].iter().any(|own| page.ends_with(own)));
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
    let line = &line.replace(" latest", " RUN_DIR");
    let Arguments { common, command } = Arguments::try_parse_from(shlex::split(line).ok_or("bad quoting")?)
        .map_err(|error| error.to_string())?;
    let (name, words) = match command {
        Command::Up { tasks, .. } => ("deploy".into(), tasks.words),
        Command::Down(tasks) => ("teardown".into(), tasks.words),
        Command::Adopt { .. } => ("adopt".into(), Vec::new()),
        Command::Run { scenario, tasks, .. } => (scenario, tasks.words),
        Command::Plan { preview: Preview { mut words, .. }, .. }
        | Command::Render(Preview { mut words, .. }) => {
            let first = words.iter().position(|word| !word.contains('='));
            (first.map_or("deploy".into(), |first| words.remove(first)), words)
        }
        _ => return Ok(()),
    };
    let (common, tasks) = common.with_assignments(&words);
    let origin = common.project.scenario(&name).map_err(|error| error.message)?;
    // The bundled project has no environment, so such a line is for another.
    if !origin.is_bundled() || common.environment.is_some() {
        return Ok(());
    }
    let inputs = Inputs { flags: common.flags(), ..Inputs::plain(common.project.clone()) };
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
