//! The first look at a message, on either transport, before the protocol's types are built from it.

use rmcp::{ErrorData, model::RequestId};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, value::RawValue};
use toolward_runtime::json;

/// Lower than the limit on any JSON, because rmcp copies a message several times as it finds out its kind. A value
/// then takes some 300 bytes in all.
const MAX_VALUES: usize = 120_000;
const VALUES_PER_KEY: usize = 2;

/// A message's outermost fields, which are read without building any of the rest.
#[derive(Default, Deserialize)]
pub struct Envelope {
    #[serde(default, deserialize_with = "plain_id")]
    pub id: Option<RequestId>,
    pub method: Option<String>,
}

/// rmcp would build whatever stands in the place of the id, before it saw that this is none.
fn plain_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<RequestId>, D::Error> {
    let text = <&RawValue>::deserialize(deserializer)?.get();
    Ok(if text.starts_with(['[', '{']) { None } else { serde_json::from_str(text).ok() })
}

impl Envelope {
    /// Empty if the message is malformed.
    pub fn of(message: &[u8]) -> Self {
        serde_json::from_slice(message).unwrap_or_default()
    }
}

/// Refuses a message that would take too much memory to hold, or that two readers could understand differently.
pub fn parse_message(message: &[u8]) -> Result<Value, ErrorData> {
    let unreadable = |why: String| ErrorData::parse_error(format!("this message cannot be read as JSON: {why}"), None);
    let refused = |why: String| ErrorData::invalid_request(format!("this message is refused: {why}"), None);
    let text = str::from_utf8(message).map_err(|error| unreadable(error.to_string()))?;
    match json::parse(text) {
        // The next reader would parse the string under such a key, and with it get round both checks.
        Ok(value) if json::has_reserved_key(&value) => {
            Err(refused("a key starts with `$serde_json::private::`".into()))
        }
        Ok(value) if weight(&value) > MAX_VALUES => Err(refused(format!(
            "it has over {MAX_VALUES} values, where a key counts as {VALUES_PER_KEY}; send fewer at a time"
        ))),
        Ok(value) => Ok(value),
        Err(error) if error.is_data() => Err(refused(error.to_string())),
        Err(error) => Err(unreadable(error.to_string())),
    }
}

fn weight(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(fields) => fields.values().map(|field| VALUES_PER_KEY + weight(field)).sum(),
        _ => 0,
    }
}
