//! `global::NAME` is a constant of the file in which it is written.
//!
//! Rhai looks in the module whose function is running, which is another one once a closure has been handed on.
//! So each `global::` is compiled as a call that finds the file by its position.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, RwLock};

use rhai::{AST, ASTNode, Dynamic, Engine, Expr, ImmutableString, Map, NativeCallContext, Position};

use super::syntax::walk;
use crate::event::lock;

const WRITTEN: &str = "global::";
const FUNCTION: &str = "_file";
/// As long as what it replaces, so that every position stays.
const COMPILED: &str = "_file().";

type Table = Arc<RwLock<BTreeMap<ImmutableString, Dynamic>>>;

/// Each `global::NAME`, with the position of its first letter.
pub fn uses(ast: &AST) -> Vec<(String, Position)> {
    let mut uses = Vec::new();
    walk(ast, &mut |node| {
        if let ASTNode::Expr(Expr::Variable(variable, ..)) = node
            && let [root] = &variable.2.path[..]
            && root.name == "global"
        {
            uses.push((variable.1.to_string(), root.pos));
        }
    });
    uses
}

pub fn rewritten(text: &str, uses: &[(String, Position)]) -> String {
    let mut lines: Vec<String> = text.split('\n').map(String::from).collect();
    for (number, column) in uses.iter().filter_map(|(_, at)| at.line().zip(at.position())) {
        let line = &mut lines[number - 1];
        if let Some((start, _)) = line.char_indices().nth(column - 1)
            && line[start..].starts_with(WRITTEN)
        {
            line.replace_range(start..start + WRITTEN.len(), COMPILED);
        }
    }
    lines.join("\n")
}

pub fn register(engine: &mut Engine, file_at: impl Fn(Position) -> Option<String> + Send + Sync + 'static) {
    let tables = Arc::new(Mutex::new(HashMap::<String, Table>::new()));
    let noted = tables.clone();
    #[expect(deprecated, reason = "marked volatile only; the minor version is pinned")]
    engine.on_def_var(move |is_running, variable, mut context| {
        if is_running && variable.is_const() && variable.is_global_level() {
            let file = context.source().unwrap_or_default().to_string();
            let table = context.global_runtime_state_mut().constants.get_or_insert_default();
            lock(&noted).entry(file).or_insert_with(|| table.clone());
        }
        Ok(true)
    });
    engine.register_fn(FUNCTION, move |context: NativeCallContext| {
        let file = file_at(context.call_position());
        let table = file.and_then(|file| lock(&tables).get(&file).cloned()).unwrap_or_default();
        let constants = table.read().expect("no writer panics");
        let constants: Map =
            constants.iter().map(|(name, value)| (name.into(), value.flatten_clone())).collect();
        Dynamic::from(constants).into_read_only()
    });
}
