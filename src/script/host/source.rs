//! A scenario's files: finding, compiling and importing them, and pointing at their lines.
//!
//! Each file is compiled as if it began below the last line of the one before. A position then names
//! its file too, which Rhai itself loses for a closure that is passed between modules.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rhai::{AST, ASTFlags, ASTNode, Engine, EvalAltResult, Expr, Module, ModuleResolver, Position, Stmt};

use super::constants;
use crate::base::error::{Context, Error, Result, bail};
use crate::base::text;
use crate::bundle;
use crate::event::lock;

/// Rhai counts lines in 16 bits.
const MAX_LINES: usize = 65_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A path below the bundled `scenarios/`.
    Bundled(PathBuf),
    File(PathBuf),
}

pub struct Source {
    origin: Origin,
    text: String,
    lines_above: usize,
    pub ast: AST,
    /// By the path as it is written: the alias, if any, and the index of the imported source.
    pub imports: HashMap<String, (String, usize)>,
}

/// The scenario itself comes first.
pub struct Sources(pub Vec<Source>);

impl Origin {
    /// A bundled scenario's name, or the path of a file.
    pub fn find(name: &str) -> Result<Self> {
        let names = bundle::scenario_names();
        if names.contains(&name) {
            let places =
                ["cobaltcore", "sandbox"].map(|folder| PathBuf::from(format!("{folder}/{name}.rhai")));
            Ok(Self::Bundled(
                places.into_iter().find(|path| bundle::script(path).is_some()).unwrap_or_default(),
            ))
        } else if Path::new(name).exists() || name.contains(['/', '.']) {
            Ok(Self::File(name.into()))
        } else {
            bail!("there is no scenario {name:?}{}; `labrig list` shows them", text::suggestion(name, names))
        }
    }

    pub fn name(&self) -> String {
        let (Self::Bundled(path) | Self::File(path)) = self;
        path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// The first paragraph of the comment that opens the file.
    pub fn about(&self) -> Result<String> {
        let text = self.read()?;
        let lines = text.lines().skip_while(|line| line.starts_with("#!"));
        let comment =
            lines.map_while(|line| Some(line.strip_prefix("//")?.trim_start_matches(['/', '!']).trim()));
        Ok(comment.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" "))
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File(one), Self::File(other)) => one
                .canonicalize()
                .ok()
                .is_some_and(|one| other.canonicalize().is_ok_and(|other| one == other)),
            _ => self == other,
        }
    }

    fn read(&self) -> Result<String> {
        let text = match self {
            Self::Bundled(path) => bundle::script(path).unwrap_or_default().into(),
            Self::File(path) => text::read_file(path)?,
        };
        // Strings of several lines must not depend on the editor that saved them.
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    /// Beside this file first, then among the bundled modules.
    fn import(&self, written: &str) -> Option<Self> {
        let file = format!("{}.rhai", written.trim_end_matches(".rhai"));
        let bundled = |root: &str| Self::Bundled(root.into()).beside(&file);
        self.beside(&file).or_else(|| bundled("")).or_else(|| bundled("cobaltcore/-"))
    }

    fn beside(&self, file: &str) -> Option<Self> {
        match self {
            Self::Bundled(path) => Some(without_dots(&path.with_file_name(file)))
                .filter(|path| bundle::script(path).is_some())
                .map(Self::Bundled),
            Self::File(path) => Some(path.with_file_name(file)).filter(|path| path.is_file()).map(Self::File),
        }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bundled(path) => write!(f, "scenarios/{}", path.display()),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            Component::CurDir => {}
            part => plain.push(part),
        }
        plain
    })
}

impl Sources {
    pub fn load(engine: &Engine, origin: &Origin) -> Result<Self> {
        let mut sources = Self(Vec::new());
        sources.add(engine, origin.clone(), &mut Vec::new())?;
        Ok(sources)
    }

    pub fn imported(&self) -> Vec<Origin> {
        self.0[1..].iter().map(|source| source.origin.clone()).collect()
    }

    /// What the scenario's relative paths start from.
    pub fn directory(&self) -> Result<PathBuf> {
        match &self.0[0].origin {
            Origin::File(path) => std::path::absolute(path.with_file_name(".")).context(path.display()),
            Origin::Bundled(_) => std::env::current_dir().context("the current directory"),
        }
    }

    pub fn read_beside(&self, position: Position, name: &str) -> Result<String> {
        let found = self.locate(position).and_then(|(source, _)| source.origin.beside(name));
        found.ok_or_else(|| Error::harness(format!("there is no file {name} beside this script")))?.read()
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

    /// `importers` are the sources that led here, to tell a cycle from a module that is imported twice.
    fn add(&mut self, engine: &Engine, origin: Origin, importers: &mut Vec<usize>) -> Result<usize> {
        let text = origin.read()?;
        let lines_above = self.0.last().map_or(0, |last| last.lines_above + last.text.lines().count() + 1);
        if lines_above + text.lines().count() > MAX_LINES {
            bail!("{origin}: a scenario with its modules is limited to {MAX_LINES} lines");
        }
        let shebang = if text.starts_with("#!") { "//" } else { "" };
        let placed = format!("{}{shebang}{text}", "\n".repeat(lines_above));
        let index = self.0.len();
        self.0.push(Source { origin, text, lines_above, ast: AST::empty(), imports: HashMap::new() });
        self.0[index].ast = self.compile(engine, &placed)?;
        self.0[index].ast.set_source(index.to_string());

        importers.push(index);
        for (path, alias, position) in imports_of(&self.0[index].ast) {
            let Some(path) = path else {
                return Err(self.error_at(position, "an import takes a plain string"));
            };
            let Some(origin) = self.0[index].origin.import(&path) else {
                return Err(self.error_at(
                    position,
                    format!("there is no module {path:?} beside this file or in the bundle"),
                ));
            };
            let imported = match self.0.iter().position(|source| source.origin.is_same_file(&origin)) {
                Some(known) if importers.contains(&known) => {
                    return Err(self.error_at(position, format!("the imports form a cycle through {origin}")));
                }
                Some(known) => known,
                None => self.add(engine, origin, importers)?,
            };
            self.0[index].imports.insert(path, (alias, imported));
        }
        importers.pop();
        Ok(index)
    }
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
}

impl Resolver {
    pub fn new(sources: Arc<Sources>) -> Self {
        Self { sources, modules: Mutex::default() }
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
        let module = Module::eval_ast_as_new(rhai::Scope::new(), &self.sources.0[index].ast, engine)
            .map_err(|error| EvalAltResult::ErrorInModule(path.into(), error, position))?;
        Ok(lock(&self.modules).entry(index).or_insert(module.into()).clone())
    }
}
