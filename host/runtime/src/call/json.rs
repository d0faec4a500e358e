//! Reads JSON so that every reader of the same text would agree on its meaning.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Any text may hold this many values, and a longer one may hold one for each [`BYTES_PER_VALUE`].
const MAX_VALUES: usize = 250_000;
const BYTES_PER_VALUE: usize = 32;
/// About what one value takes once it is parsed.
const PARSED_VALUE_BYTES: usize = 64;
/// An object or an array takes as much memory as this many plain values.
const CONTAINER_WEIGHT: usize = 5;

#[derive(Debug, thiserror::Error)]
#[error("it has over {0} values, where an object or array counts as {CONTAINER_WEIGHT}; send fewer at a time")]
pub struct TooManyValues(usize);

/// Refuses text such as `[{"":0},…]`, which would take over a hundred times its size once parsed. Builds nothing.
pub fn check_value_count(text: &[u8]) -> Result<(), TooManyValues> {
    check_against(text, 0)
}

fn check_against(text: &[u8], more_allowed: usize) -> Result<(), TooManyValues> {
    let limit = MAX_VALUES.max(text.len() / BYTES_PER_VALUE).max(more_allowed);
    if text.len() * CONTAINER_WEIGHT <= limit {
        return Ok(());
    }
    let (mut values, mut rest) = (0, text);
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'"' => rest = after_string(rest),
            b',' | b':' => values += 1,
            b'[' | b'{' => values += CONTAINER_WEIGHT,
            _ => {}
        }
        if values > limit {
            return Err(TooManyValues(limit));
        }
    }
    Ok(())
}

/// What follows the quote that ends the string which `text` starts inside.
fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        if text.get(at) == Some(&b'"') {
            return text.get(at + 1..).unwrap_or_default();
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// Like `serde_json::from_str`, but a key that appears twice is an error, and so are too many values.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    parse_within(text, 0)
}

/// The same, for a sender that has been granted this many bytes of memory, and whose values may fill about as many.
pub(crate) fn parse_within(text: &str, memory: usize) -> serde_json::Result<Value> {
    check_against(text.as_bytes(), memory / PARSED_VALUE_BYTES).map_err(de::Error::custom)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Unambiguous.deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

/// Whether `value` has more than `levels` levels of arrays and objects.
pub fn nests_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| nests_deeper(item, levels - 1)),
        Value::Object(fields) => levels == 0 || fields.values().any(|field| nests_deeper(field, levels - 1)),
        _ => false,
    }
}

/// Whether some object in `value` has a key that serde_json takes as an order to read its text as JSON.
/// A Rust tool would then see other values than a rule or an approver did.
pub fn has_reserved_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_reserved_key),
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| key.starts_with("$serde_json::private::") || has_reserved_key(field))
        }
        _ => false,
    }
}

struct Unambiguous;

impl<'de> DeserializeSeed<'de> for Unambiguous {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, value: $kind) -> Result<Value, E> { Ok(value.into()) })*
    };
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(Self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            match fields.entry(key) {
                serde_json::map::Entry::Vacant(slot) => drop(slot.insert(entries.next_value_seed(Self)?)),
                serde_json::map::Entry::Occupied(taken) => {
                    return Err(de::Error::custom(format!("the key {:.80?} appears twice", taken.key())));
                }
            }
        }
        Ok(fields.into())
    }
}
