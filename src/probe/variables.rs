//! The probes' variables: where a value comes from, and the forms that they share.

use std::collections::BTreeMap;
use std::time::Duration;

use regex::Regex;

use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::cluster::LabelSelector;
use crate::project::Written;

const LONGEST_WAIT_SECONDS: u64 = 86_400;

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: &'static str,
    pub default: &'static str,
    pub help: &'static str,
    /// An empty value stays empty, where it would otherwise mean the default.
    pub keeps_empty: bool,
}

pub struct Values {
    variables: Vec<Variable>,
    pub given: BTreeMap<String, String>,
}

impl Variable {
    pub(super) const fn new(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self { name, default, help, keeps_empty: false }
    }
}

impl Values {
    /// An assignment beats the environment, which beats `labrig.toml`, which beats the default.
    pub fn read(
        variables: &[Variable],
        assignments: BTreeMap<String, String>,
        written: &BTreeMap<String, Written>,
    ) -> Result<Self> {
        let names = || variables.iter().map(|variable| variable.name);
        if let Some(unknown) = assignments.keys().find(|given| names().all(|name| name != *given)) {
            bail!("unknown setting {unknown}{}", text::suggestion(unknown, names()));
        }
        let given = variables.iter().filter_map(|Variable { name, keeps_empty, .. }| {
            let from_environment = || Some(std::env::var_os(name)?.to_string_lossy().into());
            let typed = assignments.get(*name).cloned().or_else(from_environment);
            let typed = typed.or_else(|| Some(written.get(*name)?.value.clone()))?.trim().to_string();
            (*keeps_empty || !typed.is_empty()).then(|| (name.to_string(), typed))
        });
        Ok(Self { variables: variables.into(), given: given.collect() })
    }

    /// An error names the variable and its value.
    pub(super) fn get<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let variable = self.variables.iter().find(|variable| variable.name == name);
        let default = variable.expect("a declared variable").default;
        let value = self.given.get(name).map_or(default, String::as_str);
        parse(value).map_err(|error| error.within(format!("{name}={value}")))
    }
}

pub fn seconds(typed: &str) -> Result<Duration> {
    match typed.parse() {
        Ok(seconds @ 1..=LONGEST_WAIT_SECONDS) => Ok(Duration::from_secs(seconds)),
        _ => bail!("it must be a whole number of seconds from 1 to {LONGEST_WAIT_SECONDS}"),
    }
}

pub fn flag(typed: &str) -> Result<bool> {
    typed.parse().map_err(|_| Error::harness("a flag is true, false or empty"))
}

/// Empty selects every node.
pub fn selector(typed: &str) -> Result<LabelSelector> {
    if typed.is_empty() { Ok(LabelSelector::default()) } else { LabelSelector::parse(typed) }
}

pub fn namespace(typed: &str) -> Result<String> {
    if !Regex::new("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$").expect("a valid pattern").is_match(typed) {
        bail!("it is not the name of a namespace");
    }
    Ok(typed.into())
}

pub fn image(typed: &str) -> Result<Option<String>> {
    if !typed.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@[]".contains(c)) {
        bail!("it is not the name of an image");
    }
    Ok((!typed.is_empty()).then(|| typed.into()))
}
