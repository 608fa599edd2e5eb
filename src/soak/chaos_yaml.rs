//! A catalogue of Chaos Mesh experiments in YAML.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::error::{Error, Result, bail};
use crate::base::text;
use crate::manifest;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Experiment {
    name: String,
    kind: ChaosKind,
    environments: Vec<String>,
    duration: Value,
    recovery: Value,
    spec: Spec,
}

#[derive(Deserialize, Serialize)]
enum ChaosKind {
    PodChaos,
    NetworkChaos,
}

#[derive(Deserialize, Serialize)]
struct Spec {
    action: String,
    selector: Selector,
    mode: Mode,
    value: Option<String>,
    target: Option<Target>,
    #[serde(flatten)]
    parameters: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Target {
    selector: Selector,
    mode: Mode,
    value: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    One,
    All,
    Fixed,
}

/// labrig picks the pods itself, so a part of a selector that it cannot follow is refused.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Selector {
    namespaces: Vec<String>,
    #[serde(default)]
    label_selectors: BTreeMap<String, String>,
    #[serde(default)]
    expression_selectors: Vec<Expression>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Expression {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Deserialize, Serialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

/// `placeholders` are replaced in the values once the text is parsed, so they stay text.
pub fn parse(text: &str, placeholders: &BTreeMap<String, String>) -> Result<Vec<Experiment>> {
    let (mut experiments, mut names) = (Vec::<Experiment>::new(), BTreeSet::new());
    for manifest::Document { mut value, .. } in manifest::documents(text)? {
        fill_in(&mut value, placeholders);
        experiments.extend(serde_path_to_error::deserialize::<_, Vec<_>>(value).map_err(Error::harness)?);
    }
    for experiment in &experiments {
        experiment.check().map_err(|error| error.within(&experiment.name))?;
        if !names.insert(&experiment.name) {
            bail!("two entries are named {}", experiment.name);
        }
    }
    Ok(experiments)
}

impl Experiment {
    fn check(&self) -> Result<()> {
        for time in [&self.duration, &self.recovery] {
            text::parse_duration(&time.as_str().map_or_else(|| time.to_string(), String::from))?;
        }
        let Spec { selector, mode, value, target, .. } = &self.spec;
        let of_target = target.iter().map(|target| (&target.selector, &target.mode, &target.value));
        for (selector, mode, value) in of_target.chain([(selector, mode, value)]) {
            if selector.namespaces.is_empty() {
                bail!("a selector must name its namespaces");
            }
            let count = value.as_ref().and_then(|value| value.parse::<std::num::NonZeroU16>().ok());
            if matches!(mode, Mode::Fixed) && count.is_none() {
                bail!("the mode fixed needs a number of pods as its value");
            }
        }
        Ok(())
    }
}

fn fill_in(value: &mut Value, placeholders: &BTreeMap<String, String>) {
    match value {
        Value::String(text) => placeholders.iter().for_each(|(old, new)| *text = text.replace(old, new)),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, placeholders)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in(field, placeholders)),
        _ => {}
    }
}
