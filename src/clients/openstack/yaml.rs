//! YAML with PyYAML's values: `1e10` is text, `yes` is true, and of a key that comes twice the last holds.
//! `serde_yaml` gives either a node's type or a scalar's own text, so the file is read once for each.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};
use serde_yaml::Deserializer as Yaml;

use crate::base::error::{Error, Result};

static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$")
        .expect("a valid pattern")
});
static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^([-+]?[0-9][0-9_]*\.|\.[0-9])[0-9_]*([eE][-+][0-9]+)?$").expect("a valid pattern")
});

/// A number becomes the text that Python prints for it, which is what openstacksdk sends.
pub fn parse(source: &str) -> Result<Value> {
    let shape = Shape::deserialize(Yaml::from_str(source));
    shape.and_then(|shape| Node { shape: &shape, source }.deserialize(Yaml::from_str(source))).map_err(
        |error| {
            // The parser's own words may quote a password.
            let place = error.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
            Error::harness(format!("not valid YAML{place}"))
        },
    )
}

enum Shape {
    Null,
    Scalar,
    List(Vec<Shape>),
    Map(Vec<Shape>),
}

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Outline)
    }
}

struct Outline;

macro_rules! shapes {
    ($shape:ident: $($visit:ident($($value:ty)?)),*) => {
        $(fn $visit<E: de::Error>(self $(, _: $value)?) -> Result<Shape, E> { Ok(Shape::$shape) })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a node without a tag")
    }

    shapes!(Null: visit_unit(), visit_none());
    shapes!(Scalar: visit_bool(bool), visit_f64(f64), visit_str(&str));
    shapes!(Scalar: visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Shape, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Shape, A::Error> {
        let fields = std::iter::from_fn(|| fields.next_entry::<IgnoredAny, Shape>().transpose());
        fields.map(|field| Ok(field?.1)).collect::<Result<_, _>>().map(Shape::Map)
    }
}

#[derive(Clone, Copy)]
struct Node<'a> {
    shape: &'a Shape,
    source: &'a str,
}

impl<'a> Node<'a> {
    fn children(self) -> impl Iterator<Item = Node<'a>> {
        let shapes = match self.shape {
            Shape::List(shapes) | Shape::Map(shapes) => shapes.as_slice(),
            _ => &[],
        };
        shapes.iter().map(move |shape| Node { shape, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.shape {
            Shape::Null => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
            Shape::Scalar => deserializer.deserialize_str(self),
            Shape::List(_) | Shape::Map(_) => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the node of the first reading")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    /// `text` is a part of the source, so what stands before it tells whether it is quoted.
    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Value, E> {
        let before = self.source.get(..text.as_ptr().addr().wrapping_sub(self.source.as_ptr().addr()));
        let is_plain = before
            .is_some_and(|before| !before.ends_with(['"', '\'']) && !before.trim_end().ends_with("!!str"));
        Ok(if is_plain { resolve(text) } else { text.into() })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        self.children().map(|item| Ok(items.next_element_seed(item)?.unwrap_or_default())).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let (mut merged, mut own) = (Map::new(), Map::new());
        for node in self.children() {
            match (fields.next_key::<String>()?.unwrap_or_default(), fields.next_value_seed(node)?) {
                (key, Value::Object(source)) if key == "<<" => merged.extend(source),
                (key, Value::Array(sources)) if key == "<<" => {
                    merged.extend(sources.iter().rev().filter_map(Value::as_object).flat_map(Map::clone));
                }
                (key, value) => _ = own.insert(key, value),
            }
        }
        merged.extend(own);
        Ok(merged.into())
    }
}

fn resolve(plain: &str) -> Value {
    let digits = plain.replace('_', "");
    let number = match plain {
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => return true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => return false.into(),
        _ if INTEGER.is_match(plain) => integer(&digits).map(|number| number.to_string()),
        _ if FLOAT.is_match(plain) => digits.parse::<f64>().ok().map(|number| format!("{number:?}")),
        _ => None,
    };
    number.unwrap_or(plain.into()).into()
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.trim_start_matches(['+', '-']);
    let magnitude = match unsigned.split_at_checked(2) {
        Some(("0b", digits)) => i128::from_str_radix(digits, 2).ok(),
        Some(("0x", digits)) => i128::from_str_radix(digits, 16).ok(),
        _ if unsigned.starts_with('0') => i128::from_str_radix(unsigned, 8).ok(),
        _ => unsigned
            .split(':')
            .try_fold(0i128, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?)),
    }?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scalars_are_what_pyyaml_makes_of_them() {
        let long = "12345678901234567890123456789012";
        let read = parse(&format!(
            "[1e10, 0o17, 09, {long}, 017, '017', !!str 017, 0x1F, 1_0, 1:30, 1.50, no, \"no\", y, ~]"
        ));
        let meant = json!([
            "1e10", "0o17", "09", long, "15", "017", "017", "31", "10", "90", "1.5", false, "no", "y", null
        ]);
        assert_eq!(read.unwrap(), meant);
    }

    #[test]
    fn own_keys_beat_merged_ones_and_the_last_of_two_holds() {
        let read = parse("a: &a {k: a, l: a}\r\nb: &b {l: b, m: 07}\r\nc: {k: x, k: own, <<: [*a, *b]}\r\n")
            .unwrap();
        assert_eq!(read["c"], json!({"k": "own", "l": "a", "m": "7"}));
        assert_eq!(parse("# nothing").unwrap(), Value::Null);
        assert_eq!(parse("\npassword: *hunter2").unwrap_err().message, "not valid YAML at line 2");
    }
}
