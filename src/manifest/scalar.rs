//! What an unquoted YAML scalar means to kubectl: Go's dialect of YAML 1.1.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::base::error::{Result, bail};

static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$").expect("a valid pattern")
});

pub fn resolve(plain: &str) -> Result<Value> {
    Ok(match plain {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf"
        | "-.Inf" | "-.INF" => bail!("{plain} is not a number that JSON has: put it in quotes"),
        _ => number(plain).unwrap_or_else(|| plain.into()),
    })
}

fn number(plain: &str) -> Option<Value> {
    match plain.as_bytes()[0] {
        b'.' => float(plain),
        b'0'..=b'9' | b'+' | b'-' => {
            let digits = plain.replace('_', "");
            integer(&digits).or_else(|| float(&digits))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let (radix, digits) = [(16, "0x"), (8, "0o"), (2, "0b"), (8, "0")]
        .into_iter()
        .find_map(|(radix, prefix)| Some((radix, unsigned.strip_prefix(prefix)?)))
        .filter(|_| unsigned != "0")
        .unwrap_or((10, &unsigned));
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let signed = if text.starts_with('-') { -magnitude } else { magnitude };
    // kubectl holds what does not fit an i64 as a float.
    Some(i64::try_from(signed).map_or_else(|_| (signed as f64).into(), Value::from))
}

/// A whole float becomes an integer, as it does on kubectl's way through JSON.
fn float(text: &str) -> Option<Value> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && FLOAT.is_match(text))?;
    Some(number.to_string().parse::<i64>().map_or_else(|_| number.into(), Value::from))
}
