//! A set of TCP ports, written as ports and inclusive ranges.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use crate::base::error::{Result, bail};

#[derive(Debug, PartialEq)]
pub struct Ports(pub BTreeSet<u16>);

impl Ports {
    pub fn parse(typed: &str) -> Result<Self> {
        let mut ports = BTreeSet::new();
        for word in typed.split_whitespace() {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            match port(first).zip(port(last)) {
                None => bail!("{word:?} is neither a port from 1 to 65535 nor a range of them"),
                Some((first, last)) if first > last => bail!("the range {word} must ascend"),
                Some((first, last)) => ports.extend(first..=last),
            }
        }
        if ports.is_empty() {
            bail!("it names no port");
        }
        Ok(Self(ports))
    }
}

impl Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports: Vec<u16> = self.0.iter().copied().collect();
        let words = ports.chunk_by(|a, b| b - a == 1).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

fn port(digits: &str) -> Option<u16> {
    digits.parse().ok().filter(|port| *port > 0 && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn overlaps_count_once_and_bad_words_are_refused() {
        let ports = Ports::parse("49152-49215 16514\t49200 65535").unwrap();
        assert_eq!((ports.0.len(), ports.to_string().as_str()), (66, "16514 49152-49215 65535"));
        for typed in ["", "0", "65536", "9-8", "1-", "-1", "+1", "1-2-3", "1,2", "80;id", "٣"] {
            assert!(Ports::parse(typed).is_err(), "{typed}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_panics_and_what_parses_is_written_back(typed in "\\PC{0,12}|([0-9]{1,3}[- ]){0,4}[0-9]{1,3}") {
            if let Ok(ports) = Ports::parse(&typed) {
                prop_assert_eq!(Ports::parse(&ports.to_string()).unwrap(), ports);
            }
        }
    }
}
