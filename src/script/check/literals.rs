//! What a call spells out: the names of options, tasks and settings, and paths.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rhai::{Expr, Position};

use super::Problems;
use crate::base::text;
use crate::run::Graph;
use crate::script::host::api::{Entry, parse_signature};
use crate::script::host::settings::Settings;
use crate::script::host::shape::Shape;
use crate::script::host::source::{Source, Sources};
use crate::script::host::syntax::each_call;

pub fn options(sources: &Sources, entries: &[Entry]) -> Problems {
    let mut problems = Vec::new();
    each_argument(sources, entries, &mut |_, function, shape, argument| {
        let (Expr::Map(map, _), [_, ..]) = (argument, shape.options) else { return };
        for (key, _) in map.0.iter().filter(|(key, _)| !shape.options.contains(&key.name.as_str())) {
            let advice = match text::suggestion(&key.name, shape.options.iter().copied()) {
                none if none.is_empty() => format!("; it has {}", shape.options.join(", ")),
                suggestion => suggestion,
            };
            problems.push((key.pos, format!("{function} has no option {}{advice}", key.name)));
        }
    });
    problems
}

/// The files that must be there. One about which its script asks `file_exists` need not be.
pub fn paths(sources: &Sources, entries: &[Entry]) -> Vec<(Position, PathBuf)> {
    let (mut paths, mut optional) = (Vec::new(), BTreeSet::new());
    each_argument(sources, entries, &mut |source, function, shape, argument| {
        let (Expr::StringConstant(written, position), Ok(directory)) = (argument, source.origin.directory())
        else {
            return;
        };
        if function == "file_exists" {
            optional.insert(directory.join(written.as_str()));
        } else if (shape.names_a_file)(written) {
            paths.push((*position, directory.join(written.as_str())));
        }
    });
    paths.retain(|(_, path)| !optional.iter().any(|asked| path.starts_with(asked)));
    paths
}

/// The names in `result("task")` and `setting("NAME")` that were not declared.
pub fn names(sources: &Sources, graph: &Graph, settings: &Settings) -> Problems {
    let unknown = |functions: &[&str], find: &dyn Fn(&str) -> Option<String>| {
        let named = first_arguments(sources, functions).into_iter();
        named.filter_map(|(position, name)| Some((position, find(&name?)?))).collect::<Problems>()
    };
    let tasks = unknown(&["result"], &|name| graph.find(name).err().map(|error| error.message));
    [tasks, unknown(&["setting", "is_set"], &|name| settings.find(name).err().map(|error| error.message))]
        .concat()
}

/// Each call of these functions with one argument, and that argument if it is plain text.
pub fn first_arguments(sources: &Sources, functions: &[&str]) -> Vec<(Position, Option<String>)> {
    let mut found = Vec::new();
    for source in &sources.0 {
        each_call(&source.ast, &mut |it| {
            if functions.contains(&it.call.name.as_str()) && it.is_native(&source.ast) {
                match (&it.call.args[..], it.is_method) {
                    ([Expr::StringConstant(name, at)], false) => found.push((*at, Some(name.to_string()))),
                    ([_], false) | ([], true) => found.push((it.position, None)),
                    _ => {}
                }
            }
        });
    }
    found
}

fn each_argument(sources: &Sources, entries: &[Entry], visit: &mut dyn FnMut(&Source, &str, Shape, &Expr)) {
    let signatures: Vec<_> = entries.iter().map(|entry| (parse_signature(entry.signature), entry)).collect();
    for source in &sources.0 {
        each_call(&source.ast, &mut |it| {
            let receivers = usize::from(it.is_method);
            let fitting = signatures.iter().find(|((name, _, counts), _)| {
                *name == it.call.name && counts.contains(&(it.call.args.len() + receivers))
            });
            if let Some((_, entry)) = fitting.filter(|_| it.is_native(&source.ast)) {
                for (shape, argument) in (entry.parameters)().into_iter().skip(receivers).zip(&it.call.args) {
                    visit(source, &it.call.name, shape, argument);
                }
            }
        });
    }
}
