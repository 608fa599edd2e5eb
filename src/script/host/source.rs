//! A scenario's files: finding, compiling and importing them, and pointing at their lines.
//!
//! Each file is compiled as if it began below the last line of the one before. A position then names
//! its file too, which Rhai itself loses for a closure that is passed between modules.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rhai::{AST, ASTFlags, ASTNode, Engine, EvalAltResult, Expr, Module, ModuleResolver, Position, Stmt};

use super::constants;
use crate::base::error::{Error, Result, bail};
use crate::event::lock;
use crate::project::{Origin, Project};

/// Rhai counts lines in 16 bits.
const MAX_LINES: usize = 65_000;

pub struct Source {
    pub origin: Origin,
    text: String,
    lines_above: usize,
    pub ast: AST,
    /// By the path as it is written: the alias, if any, and the index of the imported source.
    pub imports: HashMap<String, (String, usize)>,
}

/// The scenario itself comes first.
pub struct Sources(pub Vec<Source>);

impl Sources {
    /// Goes on past a file that does not compile, so that the error has all of them.
    pub fn load(engine: &Engine, origin: &Origin, project: &Project) -> Result<Self> {
        let mut loading = Loading { engine, project, importers: Vec::new(), problems: Vec::new() };
        let mut sources = Self(Vec::new());
        sources.add(origin.clone(), &mut loading)?;
        Error::all(loading.problems).map(|()| sources)
    }

    pub fn imported(&self) -> Vec<Origin> {
        self.0[1..].iter().map(|source| source.origin.clone()).collect()
    }

    /// The file in which the position lies.
    pub fn origin_at(&self, position: Position) -> &Origin {
        &self.locate(position).map_or(&self.0[0], |(source, _)| source).origin
    }

    /// `file:line:column`.
    pub fn place(&self, position: Position) -> Option<String> {
        let (source, line) = self.locate(position)?;
        Some(format!("{}:{line}:{}", source.origin, position.position().unwrap_or(1)))
    }

    /// The place and its line of source, with the word at the position marked.
    pub fn snippet(&self, position: Position) -> Option<String> {
        let (source, number) = self.locate(position)?;
        let line = source.text.lines().nth(number - 1).unwrap_or_default();
        let start =
            line.char_indices().nth(position.position().unwrap_or(1) - 1).map_or(line.len(), |(at, _)| at);
        let word =
            line[start..].find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len() - start);
        let marked = AnnotationKind::Primary.span(start..start + word);
        let snippet =
            Snippet::source(line).line_start(number).path(source.origin.to_string()).annotation(marked);
        Some(Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]))
    }

    pub fn error_at(&self, position: Position, message: impl Display) -> Error {
        Error { trace: self.snippet(position), ..Error::harness(message) }
    }

    pub fn locate(&self, position: Position) -> Option<(&Source, usize)> {
        let line = position.line()?;
        self.0
            .iter()
            .rfind(|source| source.lines_above < line)
            .map(|source| (source, line - source.lines_above))
    }

    fn compile(&self, engine: &Engine, text: &str) -> Result<AST> {
        let compile = |text: &str| engine.compile(text).map_err(|error| self.error_at(error.1, error.0));
        let ast = compile(text)?;
        let uses = constants::uses(&ast);
        let is_declared = |name: &str| {
            ast.statements().iter().any(|statement| {
                matches!(statement, Stmt::Var(variable, flags, _)
                    if variable.0.name == name && flags.contains(ASTFlags::CONSTANT))
            })
        };
        match uses.iter().find(|(name, _)| !is_declared(name)) {
            Some((name, position)) => {
                Err(self.error_at(*position, format!("this file has no constant {name}")))
            }
            None if uses.is_empty() => Ok(ast),
            None => compile(&constants::rewritten(text, &uses)),
        }
    }

    fn add(&mut self, origin: Origin, loading: &mut Loading) -> Result<usize> {
        let text = origin.read()?;
        let lines_above = self.0.last().map_or(0, |last| last.lines_above + last.text.lines().count() + 1);
        if lines_above + text.lines().count() > MAX_LINES {
            bail!("{origin}: a scenario with its modules is limited to {MAX_LINES} lines");
        }
        let shebang = if text.starts_with("#!") { "//" } else { "" };
        let placed = format!("{}{shebang}{text}", "\n".repeat(lines_above));
        let index = self.0.len();
        self.0.push(Source { origin, text, lines_above, ast: AST::empty(), imports: HashMap::new() });
        match self.compile(loading.engine, &placed) {
            Ok(ast) => self.0[index].ast = ast,
            Err(problem) => loading.problems.push(problem),
        }
        self.0[index].ast.set_source(index.to_string());

        loading.importers.push(index);
        for (path, alias, position) in imports_of(&self.0[index].ast) {
            match self.import(index, path.as_deref(), loading) {
                Ok(imported) => _ = self.0[index].imports.insert(path.unwrap_or_default(), (alias, imported)),
                Err(problem) => loading.problems.push(self.error_at(position, problem)),
            }
        }
        loading.importers.pop();
        Ok(index)
    }

    fn import(&mut self, importer: usize, path: Option<&str>, loading: &mut Loading) -> Result<usize> {
        let Some(path) = path else { bail!("an import takes a plain string") };
        let Some(origin) = loading.project.module(&self.0[importer].origin, path) else {
            bail!("there is no module {path:?} beside this file, in the project or in the bundle");
        };
        match self.0.iter().position(|source| source.origin.is_same_file(&origin)) {
            Some(known) if loading.importers.contains(&known) => {
                bail!("the imports form a cycle through {origin}")
            }
            Some(known) => Ok(known),
            None => self.add(origin, loading),
        }
    }
}

struct Loading<'a> {
    engine: &'a Engine,
    project: &'a Project,
    /// The sources that led here, to tell a cycle from a module that is imported twice.
    importers: Vec<usize>,
    problems: Vec<Error>,
}

fn imports_of(ast: &AST) -> Vec<(Option<String>, String, Position)> {
    let mut imports = Vec::new();
    ast.walk(&mut |path| {
        if let Some(ASTNode::Stmt(Stmt::Import(import, _))) = path.last() {
            let written =
                if let Expr::StringConstant(path, _) = &import.0 { Some(path.to_string()) } else { None };
            imports.push((written, import.1.name.to_string(), import.0.position()));
        }
        true
    });
    imports
}

/// Evaluates each module once, however often it is imported, so that its tasks are declared once.
pub struct Resolver {
    sources: Arc<Sources>,
    modules: Mutex<HashMap<usize, Arc<Module>>>,
    /// The `b` of each `a::b::c` in the scenario.
    reached_through: HashSet<String>,
}

impl Resolver {
    pub fn new(sources: Arc<Sources>) -> Self {
        let inner = |text: &str| {
            let steps =
                text.split("::").skip(1).map(str::trim).filter(|step| rhai::is_valid_identifier(step));
            steps.map(String::from).collect::<Vec<_>>()
        };
        let reached_through = sources.0.iter().flat_map(|source| inner(&source.text)).collect();
        Self { sources, modules: Mutex::default(), reached_through }
    }
}

impl ModuleResolver for Resolver {
    fn resolve(
        &self,
        engine: &Engine,
        _: Option<&str>,
        path: &str,
        position: Position,
    ) -> Result<Arc<Module>, Box<EvalAltResult>> {
        let import = self.sources.locate(position).and_then(|(importer, _)| importer.imports.get(path));
        let &(_, index) = import.ok_or_else(|| EvalAltResult::ErrorModuleNotFound(path.into(), position))?;
        if let Some(module) = lock(&self.modules).get(&index) {
            return Ok(module.clone());
        }
        let mut module = Module::eval_ast_as_new(rhai::Scope::new(), &self.sources.0[index].ast, engine)
            .map_err(|error| EvalAltResult::ErrorInModule(path.into(), error, position))?;
        // An importer indexes every path through a module's own imports, which doubles with each shared level.
        let aliases: Vec<_> = module.iter_sub_modules().map(|(alias, _)| alias.to_owned()).collect();
        for alias in aliases.into_iter().filter(|alias| !self.reached_through.contains(alias)) {
            module.set_sub_module(alias, Module::new());
        }
        module.build_index();
        Ok(lock(&self.modules).entry(index).or_insert(module.into()).clone())
    }
}
