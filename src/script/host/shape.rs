//! What is known of a binding's parameter without a call, for the static check and for editors.

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};

#[derive(Clone, Copy)]
pub struct Shape {
    /// As Rust spells it.
    rust_type: &'static str,
    /// The keys that a map may have. Empty where any may.
    pub options: &'static [&'static str],
    /// Whether this text names a file that has to be there.
    pub names_a_file: fn(&str) -> bool,
}

impl Shape {
    pub fn of<T>() -> Self {
        Self { rust_type: std::any::type_name::<T>(), options: &[], names_a_file: |_| false }
    }

    pub fn of_data<T: DeserializeOwned>() -> Self {
        let mut options: &[&str] = &[];
        T::deserialize(FieldsOf(&mut options)).ok();
        Self { options, ..Self::of::<T>() }
    }

    /// For a value that may be such a map, or something else.
    pub fn or_any(self) -> Self {
        Self { options: self.options, ..Self::of::<rhai::Dynamic>() }
    }

    pub fn with(self, names_a_file: fn(&str) -> bool) -> Self {
        Self { names_a_file, ..self }
    }

    /// As Rhai spells it, where `?` is any.
    pub fn script_type(&self) -> &'static str {
        script_type(self.rust_type)
    }
}

fn script_type(rust_type: &'static str) -> &'static str {
    let (outer, inner) = rust_type.split_once('<').unwrap_or((rust_type, ">"));
    let name = outer.rsplit("::").next().unwrap_or_default();
    match name {
        "Handle" => match inner.trim_end_matches('>').rsplit("::").next().unwrap_or_default() {
            "Watcher" => "Observer",
            "ChaCha8Rng" => "Random",
            held => held,
        },
        "Data" => script_type(&inner[..inner.len() - 1]),
        "()" | "bool" | "Duration" | "Selection" => name,
        "String" | "&str" | "Located" | "Present" | "Chart" | "Origin" => "String",
        "i64" | "u8" | "u16" | "u64" | "usize" => "int",
        "f64" => "float",
        "Vec" | "BTreeSet" | "Manifests" | "Watchers" => "Array",
        "Callback" => "FnPtr",
        "Dynamic" | "Value" | "Shown" | "Option" => "?",
        _ => "Map",
    }
}

/// serde tells a deserializer which fields a struct has. This one keeps them, and gives nothing.
struct FieldsOf<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldsOf<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("there is no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
