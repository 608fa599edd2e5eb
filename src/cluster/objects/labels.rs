//! Label selectors as kubectl writes them. They are matched here, so that waits can share one watch.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::LazyLock;

use kube::core::{Expression, Selector, SelectorExt};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Context, Result, bail};
use crate::manifest::Object;

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^\s* (?<not>!)? \s* (?<key>[[:alnum:]][[:word:]./-]*) \s*
        (?: (?<operator>==|=|!=) \s* (?<value>[[:word:].-]*)
          | \s (?<set_operator>in|notin) \s* \( (?<values>[[:word:].,\s-]*) \) )?
        \s* (?<end>,|$)";
    Regex::new(pattern).expect("a valid pattern")
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelSelector(Selector);

impl LabelSelector {
    /// An empty selector is refused: an unset variable must not select everything.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut rest, mut expressions) = (text, Vec::new());
        while let Some(found) = REQUIREMENT.captures(rest) {
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            let key = part("key").to_string();
            let values = || part("values").split(',').map(|value| value.trim().into()).collect();
            expressions.push(match (part("not"), part("operator"), part("set_operator")) {
                ("!", "", "") => Expression::DoesNotExist(key),
                ("!", ..) => break,
                (_, "!=", _) => Expression::NotEqual(key, part("value").into()),
                (_, "=" | "==", _) => Expression::Equal(key, part("value").into()),
                (_, _, "in") => Expression::In(key, values()),
                (_, _, "notin") => Expression::NotIn(key, values()),
                _ => Expression::Exists(key),
            });
            if part("end").is_empty() {
                return Ok(Self(expressions.into_iter().collect()));
            }
            rest = &rest[found[0].len()..];
        }
        bail!("{text:?} is not a label selector such as app=web,tier!=db")
    }

    pub fn of_pairs(pairs: BTreeMap<String, String>) -> Result<Self> {
        if pairs.is_empty() {
            bail!("the labels are empty, and would select everything");
        }
        for (key, value) in &pairs {
            let pair = Selector::from(Expression::Equal(key.clone(), value.clone()));
            if !Self::parse(&format!("{key}={value}")).is_ok_and(|parsed| parsed.0 == pair) {
                bail!("no object can have the label {key:?} with the value {value:?}");
            }
        }
        Ok(Self(pairs.into_iter().collect()))
    }

    /// From the `spec.selector` of a workload, or of a Service, which has plain pairs.
    pub fn of(owner: &Object) -> Result<Self> {
        let selector = &owner["spec"]["selector"];
        let context = format!("the selector of {}", owner.id());
        let parsed = if owner.group().is_empty() {
            BTreeMap::<String, String>::deserialize(selector).context(&context)?.into_iter().collect()
        } else {
            let selector =
                k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector::deserialize(selector);
            Selector::try_from(selector.context(&context)?).context(&context)?
        };
        if parsed.selects_all() {
            bail!("{context} is empty");
        }
        Ok(Self(parsed))
    }

    pub fn is_empty(&self) -> bool {
        self.0.selects_all()
    }

    pub fn matches(&self, object: &Value) -> bool {
        self.is_empty()
            || self.0.matches(&BTreeMap::deserialize(&object["metadata"]["labels"]).unwrap_or_default())
    }
}

impl Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_matches_as_in_kubectl() {
        let object =
            serde_json::json!({"metadata": {"labels": {"app.kubernetes.io/name": "web", "tier": "a"}}});
        let matches = |selector| LabelSelector::parse(selector).unwrap().matches(&object);
        for selector in
            ["app.kubernetes.io/name=web", " tier == a , !db", "tier in (a, b),x!=1", "x notin (1)", "tier"]
        {
            assert!(matches(selector), "{selector}");
        }
        for selector in ["tier=", "tier=a,db", "!tier", "tier notin (a)", "tier!=a"] {
            assert!(!matches(selector), "{selector}");
        }
    }

    #[test]
    fn what_is_no_selector_is_refused() {
        for selector in ["", " ", "a=b,", "a=b=c", "!a=b", "a in b", "a=b&watch=1"] {
            assert!(LabelSelector::parse(selector).is_err(), "{selector}");
        }
    }
}
