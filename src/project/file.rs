//! `labrig.toml`. Each mistake in it is shown with its line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::Origin;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::event::secrets;

type Settings = BTreeMap<Spanned<String>, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    pub name: Spanned<String>,
    pub scenarios: Option<Spanned<String>>,
    pub overlays: Option<Spanned<String>>,
    #[serde(default)]
    pub settings: Settings,
    #[serde(default)]
    pub env: BTreeMap<String, Environment>,
    #[serde(rename = "requires")]
    _requires: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    pub context: Option<Spanned<String>>,
    #[serde(default)]
    pub settings: Settings,
}

/// Read first and alone: a later labrig may have keys that this one does not know.
#[derive(Deserialize)]
struct Requirement {
    requires: Option<Spanned<String>>,
}

pub struct File {
    pub origin: Origin,
    text: String,
}

/// A setting as the file has it.
#[derive(Clone)]
pub struct Written {
    pub name: String,
    pub value: String,
    pub file: Arc<File>,
    span: Range<usize>,
}

impl File {
    pub fn read(origin: Origin) -> Result<(Arc<Self>, Contents)> {
        Self::parse(origin.read()?, origin)
    }

    pub(super) fn parse(text: String, origin: Origin) -> Result<(Arc<Self>, Contents)> {
        let file = Arc::new(Self { text, origin });
        if let Some(requires) = file.deserialized::<Requirement>()?.requires {
            file.require(&requires)?;
        }
        let contents = file.deserialized()?;
        Ok((file, contents))
    }

    pub fn settings(self: &Arc<Self>, settings: &Settings) -> Result<Vec<Written>> {
        let written = |(name, value): (&Spanned<String>, &Value)| {
            let value = match value {
                Value::String(text) => text.clone(),
                Value::Integer(number) => number.to_string(),
                Value::Boolean(flag) => flag.to_string(),
                // 1.10 would come out as 1.1.
                Value::Float(_) | Value::Datetime(_) => {
                    return Err(self.mistake(name.span(), format!("put the value of {name} in quotes")));
                }
                Value::Array(_) | Value::Table(_) => {
                    let rule = format!("the value of {name} must be text, a whole number, true or false");
                    return Err(self.mistake(name.span(), rule));
                }
            };
            Ok(Written { name: name.get_ref().clone(), value, file: self.clone(), span: name.span() })
        };
        settings.iter().map(written).collect()
    }

    pub fn mistake(&self, span: Range<usize>, message: impl Display) -> Error {
        let start = self.text.floor_char_boundary(span.start);
        let before = &self.text[..start];
        let (number, begins) = (before.matches('\n').count() + 1, before.rfind('\n').map_or(0, |at| at + 1));
        let line = text::first_line(&self.text[begins..]);
        // A setting's value may be a secret, and no scenario has said so yet.
        let shown = match line.split_once('=') {
            Some((key, _)) if !["name", "requires", "scenarios", "overlays"].contains(&key.trim()) => {
                format!("{key}= {}", secrets::MASK)
            }
            _ => line.into(),
        };
        let marked = [start, span.end.max(start)].map(|at| shown.floor_char_boundary(at - begins));
        let snippet = Snippet::source(&shown).line_start(number).path(self.origin.to_string());
        let snippet = snippet.annotation(AnnotationKind::Primary.span(marked[0]..marked[1]));
        let trace = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error { trace: Some(trace), ..Error::harness(message) }
    }

    fn deserialized<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let (span, message) = (error.span().unwrap_or_default(), error.message());
            let typed = self.text.get(span.clone()).unwrap_or_default();
            let mut quoted = message.split('`').skip(1).step_by(2);
            let advice = match message {
                _ if message.starts_with("unknown field") => {
                    let key = quoted.next().unwrap_or_default();
                    let key = if key.to_lowercase().starts_with("environment") { "env" } else { key };
                    match text::suggestion(key, quoted) {
                        none if none.is_empty() && key == key.to_uppercase() => {
                            "; a setting goes under [settings] or [env.NAME.settings]".into()
                        }
                        suggestion => suggestion,
                    }
                }
                "missing field `name`" => "; begin the file with name = \"...\"".into(),
                _ if message.starts_with("invalid type") && typed.parse::<f64>().is_ok() => {
                    "; put it in quotes".into()
                }
                _ => String::new(),
            };
            self.mistake(span, format!("{message}{advice}"))
        })
    }

    fn require(&self, range: &Spanned<String>) -> Result<()> {
        let own = semver::Version::parse(env!("CARGO_PKG_VERSION")).expect("Cargo has checked it");
        let refusal = match semver::VersionReq::parse(range.get_ref()) {
            Ok(range) if range.matches(&own) => return Ok(()),
            Ok(range) => format!("the project requires labrig {range}, and this is {own}"),
            Err(error) => format!("requires is a range such as \">={}.{}\": {error}", own.major, own.minor),
        };
        Err(self.mistake(range.span(), refusal))
    }
}

impl Written {
    pub fn mistake(&self, message: impl Display) -> Error {
        self.file.mistake(self.span.clone(), message)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<Vec<Written>> {
        let (file, contents) = File::parse(text.into(), Origin::File("labrig.toml".into()))?;
        file.settings(&contents.settings)
    }

    #[test]
    fn a_mistake_has_its_line_and_a_way_out() {
        for (text, line, advice) in [
            ("name = 'a'\nscenario = 'x'", 2, "did you mean \"scenarios\""),
            ("name = 'a'\n[environments.b]", 2, "did you mean \"env\""),
            ("name = 'a'\n[env.b]\ncontxt = 'c'", 3, "did you mean \"context\""),
            ("name = 'a'\n[env.b]\nREPLICAS = 2", 3, "goes under [settings]"),
            ("name = 'a'\n[settings]\nVERSION = 1.10", 3, "in quotes"),
            ("name = 'a'\n[settings]\nHOSTS = ['a']", 3, "must be text"),
            ("name = 'a'\nrequires = 0.2", 2, "in quotes"),
            ("name = 'a'\nrequires = 'new'", 2, "a range such as"),
            ("name = 'a'\nrequires = '>=99'\nof_the_future = 1", 2, "requires labrig >=99"),
            ("name = shop", 1, "quote"),
            ("", 1, "begin the file with name"),
        ] {
            let error = read(text).err().unwrap().to_string();
            assert!(error.contains(&format!("labrig.toml:{line}:")) && error.contains(advice), "{error}");
        }
    }

    #[test]
    fn the_line_of_a_setting_is_shown_without_its_value() {
        let error = read("name = 'a'\n[settings]\nTOKEN = hunter2").err().unwrap().to_string();
        assert!(error.contains("TOKEN") && !error.contains("hunter2"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_panics(text in "((name|requires|\\[settings\\]|\\[env\\.a\\]|ä)?( = )?['\"]?\\PC{0,4}['\"]?\n?){0,5}") {
            read(&text).ok();
        }
    }
}
