//! Version ranges as Flux and Helm read them. Cargo's rules, which the `semver` crate has, differ: here
//! a bare version is exact, `||` and `1 - 2` exist, and one pre-release in a range admits all others.

use std::sync::LazyLock;

use regex::Regex;
use semver::{Prerelease, Version};

use crate::base::error::{Error, Result};

static HYPHEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([^\s,]+)\s+-\s+([^\s,]+)").unwrap());
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let part = r"(\d+|[xX*])";
    let suffixes = r"(?:-([\w.-]+))?(?:\+[\w.-]+)?";
    let pattern = format!(r"^(!=|>=|=>|<=|=<|~>|[=><~^]|)\s*v?{part}(?:\.{part})?(?:\.{part})?{suffixes}");
    Regex::new(&format!(r"{pattern}(?:\s*,\s*|\s+|$)")).unwrap()
});

/// Alternatives, of which one must hold with all of its terms.
pub struct Range(Vec<Vec<Term>>);

struct Term {
    operator: String,
    /// With zeros for the parts that were left open.
    bound: Version,
    /// How many of major, minor and patch were given.
    given: usize,
}

pub fn parse_version(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix('v').unwrap_or(text)).ok()
}

impl Range {
    /// An empty range admits every release.
    pub fn parse(text: &str) -> Result<Self> {
        let spelt_out = HYPHEN.replace_all(if text.is_empty() { "*" } else { text }, ">=$1 <=$2");
        let alternatives = spelt_out.split("||").map(terms).collect::<Option<_>>();
        alternatives.map(Self).ok_or_else(|| Error::harness(format!("{text:?} is not a version range")))
    }

    pub fn admits(&self, version: &Version) -> bool {
        self.0.iter().any(|terms| {
            (version.pre.is_empty() || terms.iter().any(|term| !term.bound.pre.is_empty()))
                && terms.iter().all(|term| term.admits(version))
        })
    }

    /// Of the candidates, each with its version as text, the highest that is admitted.
    pub fn highest<T>(&self, candidates: impl IntoIterator<Item = (String, T)>) -> Option<T> {
        let parsed = candidates.into_iter().filter_map(|(text, item)| Some((parse_version(&text)?, item)));
        parsed.filter(|(version, _)| self.admits(version)).max_by(|a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
    }
}

fn terms(text: &str) -> Option<Vec<Term>> {
    let (mut rest, mut terms) = (text.trim(), Vec::new());
    while terms.is_empty() || !rest.is_empty() {
        let found = TERM.captures(rest)?;
        let parts = (2..5).map_while(|group| found.get(group).map(|part| part.as_str()));
        let numbers = parts.take_while(|part| !["x", "X", "*"].contains(part)).map(|part| part.parse().ok());
        let numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
        let [major, minor, patch] = [0, 1, 2].map(|place| numbers.get(place).copied().unwrap_or(0));
        let pre = Prerelease::new(found.get(5).map_or("", |pre| pre.as_str())).ok()?;
        let bound = Version { pre, ..Version::new(major, minor, patch) };
        terms.push(Term { operator: found[1].into(), bound, given: numbers.len() });
        rest = &rest[found[0].len()..];
    }
    Some(terms)
}

impl Term {
    fn admits(&self, version: &Version) -> bool {
        let parts = |version: &Version| [version.major, version.minor, version.patch];
        let (bound, given, order) = (parts(&self.bound), self.given, version.cmp_precedence(&self.bound));
        let shares = |count: usize| parts(version)[..count] == bound[..count];
        let is_named = if given == 3 { order.is_eq() } else { shares(given) };
        match self.operator.as_str() {
            "!=" => !is_named,
            ">" => order.is_gt() && (given == 0 || !is_named),
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" => order.is_le() || is_named,
            "~" | "~>" => order.is_ge() && (shares(given.min(2)) || (given, bound) == (3, [0; 3])),
            "^" => {
                let first_in_use = bound.iter().position(|part| *part > 0);
                order.is_ge() && shares(first_in_use.map_or(given, |place| place + 1))
            }
            _ => order.is_ge() && is_named,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_flux_reads_them() {
        for (range, inside, outside) in [
            (">=1.16.0 <2.0.0", "1.16.0 v1.21.1 1.17.0+build", "1.15.9 2.0.0 1.17.0-rc.1"),
            (">= 1.2, < 1.4", "1.2.0 1.3.9", "1.1.9 1.4.0"),
            ("1.2.3", "1.2.3 1.2.3+a", "1.2.4"),
            ("v1.2", "1.2.0 1.2.9", "1.3.0"),
            ("0.61.x", "0.61.4", "0.62.0 0.61.4-a"),
            ("", "0.0.1 9.0.0", "9.0.0-a"),
            (">=1.33.0-0", "1.33.0-gke.1 1.34.2-rc.0 1.33.0", "1.32.9"),
            ("~1.9.3", "1.9.3 1.9.10", "1.9.2 1.10.0"),
            ("~1", "1.9.0", "2.0.0"),
            ("^1.2.3", "1.9.0", "1.2.2 2.0.0"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("^0", "0.9.0", "1.0.0"),
            (">1.2", "1.3.0", "1.2.9"),
            ("<=1.2", "1.2.9", "1.3.0"),
            ("1.2 - 1.4.5", "1.2.0 1.4.5", "1.1.0 1.4.6"),
            ("1.x !=1.2.x || >=3.0.0-0", "1.1.0 3.1.0-a", "1.2.5 2.0.0 1.1.0-a"),
        ] {
            let admits = |version| Range::parse(range).unwrap().admits(&parse_version(version).unwrap());
            assert!(inside.split(' ').all(admits) && !outside.split(' ').any(admits), "{range}");
        }
    }

    #[test]
    fn what_is_no_range_is_refused() {
        for text in ["latest", ">=", "1.2.3.4", ">=1<2", "1 ||", "99999999999999999999999", "1.2.3-é"] {
            assert!(Range::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_highest_goes_by_number_and_passes_over_other_tags() {
        let tags = ["1.9.0", "1.10.0", "latest", "1.11", "2.0.0"].map(|tag| (tag.to_string(), tag));
        assert_eq!(Range::parse("1.x").unwrap().highest(tags), Some("1.10.0"));
    }
}
