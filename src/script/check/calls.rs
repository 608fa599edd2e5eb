//! Unknown functions and wrong argument counts.

use std::collections::{BTreeMap, BTreeSet};

use rhai::{AST, ASTNode, Engine, Expr, FnAccess, FnCallExpr, Position, Stmt};

use super::Problems;
use crate::base::text;
use crate::script::host::source::{Source, Sources};
use crate::script::host::syntax::{Call, each_call, walk};

/// Rhai evaluates these itself, without looking for a function.
const KEYWORDS: [&str; 9] =
    ["print", "debug", "type_of", "Fn", "call", "curry", "is_def_var", "is_def_fn", "is_shared"];

/// The argument counts that each name takes.
type Arities = BTreeMap<String, BTreeSet<usize>>;

pub fn problems(engine: &Engine, sources: &Sources) -> Problems {
    let native = engine.collect_fn_metadata(
        None,
        |info| Some((info.metadata.name.to_string(), info.metadata.num_params)),
        true,
    );
    let closure_fields = closure_fields(sources);
    let mut problems = Vec::new();
    for source in &sources.0 {
        let functions = arities(native.iter().cloned().chain(script_functions(&source.ast, 0, true)));
        // A script function that is called as a method gets its receiver as `this`, not as an argument.
        let methods = arities(native.iter().cloned().chain(script_functions(&source.ast, 1, true)));
        each_call(&source.ast, &mut |Call { call, is_method, position }| {
            let (name, given) = (call.name.as_str(), call.args.len() + usize::from(is_method));
            let problem = match module_of(call, source, sources) {
                _ if call.is_operator_call()
                    || !rhai::is_valid_identifier(name)
                    || KEYWORDS.contains(&name) =>
                {
                    None
                }
                _ if is_method && closure_fields.contains(name) => None,
                Some(module) => mismatch(name, given, 0, &arities(script_functions(&module.ast, 0, false))),
                None if call.is_qualified() => None,
                None if is_method => mismatch(name, given, 1, &methods),
                None => mismatch(name, given, 0, &functions),
            };
            problems.extend(problem.map(|problem| (position, problem)));
        });
    }
    problems.extend(clashes(sources));
    problems.extend(sources.0.iter().flat_map(|source| uncaptured(&source.ast)));
    problems
}

/// Rhai remembers what a name and an argument count resolved to, across modules. If one file calls its own
/// function by a name that another file uses for something else, either may get the other's.
fn clashes(sources: &Sources) -> Vec<(Position, String)> {
    let mut uses = BTreeMap::<(String, usize), Vec<(usize, bool, Position)>>::new();
    for (file, source) in sources.0.iter().enumerate() {
        each_call(&source.ast, &mut |Call { call, position, .. }| {
            let key = (call.name.to_string(), call.args.len());
            let is_own = script_functions(&source.ast, 0, true).any(|function| function == key);
            if !call.is_qualified() {
                uses.entry(key).or_default().push((file, is_own, position));
            }
        });
    }
    let clashes = uses.iter().filter_map(|((name, _), uses)| {
        let (file, _, position) = uses.iter().find(|(_, is_own, _)| *is_own)?;
        let elsewhere = sources.place(uses.iter().find(|(other, ..)| other != file)?.2)?;
        Some((
            *position,
            format!(
                "{name} means something else at {elsewhere}, and Rhai may mix the two up: rename this one"
            ),
        ))
    });
    clashes.collect()
}

/// A closure captures no variable that has the name of a function above it, and gets that function in its place.
fn uncaptured(ast: &AST) -> Vec<(Position, String)> {
    let mut variables: BTreeSet<String> =
        ast.iter_functions().flat_map(|function| function.params).map(String::from).collect();
    let mut unbound = Vec::new();
    walk(ast, &mut |node| match node {
        ASTNode::Stmt(Stmt::Var(declared, ..)) => _ = variables.insert(declared.0.name.to_string()),
        ASTNode::Expr(Expr::Variable(used, None, position)) if used.0.is_none() && used.2.is_empty() => {
            unbound.push((*position, used.1.to_string()));
        }
        _ => {}
    });
    unbound.retain(|(position, name)| {
        variables.contains(name)
            && ast.iter_fn_def().any(|it| it.name == name && it.body.end_position() < *position)
    });
    let problem =
        |name| format!("{name} is a variable and a function, and a closure gets the function: rename one");
    unbound.into_iter().map(|(position, name)| (position, problem(name))).collect()
}

/// `receivers` is 1 for a method call, whose first argument stands before the dot.
fn mismatch(name: &str, given: usize, receivers: usize, known: &Arities) -> Option<String> {
    let Some(counts) = known.get(name) else {
        return Some(format!(
            "unknown function {name}{}",
            text::suggestion(name, known.keys().map(String::as_str))
        ));
    };
    let taken: Vec<String> =
        counts.iter().filter_map(|count| Some(count.checked_sub(receivers)?.to_string())).collect();
    (!counts.contains(&given)).then(|| match taken.as_slice() {
        [] => format!("{name} takes no argument, so it is no method"),
        _ => format!(
            "wrong argument count: {name} takes {}, and is given {}",
            taken.join(" or "),
            given - receivers
        ),
    })
}

fn arities(functions: impl Iterator<Item = (String, usize)>) -> Arities {
    let mut arities = Arities::new();
    functions.for_each(|(name, count)| _ = arities.entry(name).or_default().insert(count));
    arities
}

fn script_functions(
    ast: &AST,
    receivers: usize,
    with_private: bool,
) -> impl Iterator<Item = (String, usize)> {
    let functions =
        ast.iter_functions().filter(move |function| with_private || function.access == FnAccess::Public);
    functions.map(move |function| (function.name.into(), function.params.len() + receivers))
}

/// The source that `a::b::f()` calls into.
fn module_of<'a>(call: &FnCallExpr, source: &'a Source, sources: &'a Sources) -> Option<&'a Source> {
    call.is_qualified().then_some(())?;
    call.namespace.path.iter().try_fold(source, |source, step| {
        source.imports.values().find(|(alias, _)| *alias == step.name).map(|(_, index)| &sources.0[*index])
    })
}

/// `m.f(1)` may call a closure that a map holds. These are the keys that get something other than plain data.
fn closure_fields(sources: &Sources) -> BTreeSet<String> {
    let may_be_closure = |value: &Expr| match value {
        Expr::DynamicConstant(constant, _) => constant.is_fnptr(),
        other => matches!(other, Expr::Stmt(_) | Expr::Variable(..) | Expr::FnCall(..)),
    };
    let mut fields = BTreeSet::new();
    for source in &sources.0 {
        source.ast.walk(&mut |path| {
            match path.last() {
                Some(ASTNode::Expr(Expr::Map(map, _))) => {
                    fields.extend(
                        map.0
                            .iter()
                            .filter(|(_, value)| may_be_closure(value))
                            .map(|(key, _)| key.name.to_string()),
                    );
                }
                Some(ASTNode::Stmt(Stmt::Assignment(assignment))) if may_be_closure(&assignment.1.rhs) => {
                    if let Expr::Dot(dot, ..) = &assignment.1.lhs
                        && let Expr::Property(property, _) = &dot.rhs
                    {
                        fields.insert(property.2.to_string());
                    }
                }
                _ => {}
            }
            true
        });
    }
    fields
}
