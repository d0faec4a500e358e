//! Reads, binds and validates arguments. What comes out is what is shown, recorded and run.

use serde_json::{Map, Value};
use toolward_policy::text::{clip, without_byte_order_mark};

use super::{Arguments, call::GateCall, refusal::Refusal, repair::repair};
use crate::{
    call::{Secrets, json},
    catalog::Tool,
};

pub(super) const MAX_BYTES: usize = 16 << 20;
pub(super) const MAX_LEVELS: usize = 64;

pub(super) fn too_large() -> Refusal {
    Refusal::Invalid(format!("the arguments are over {} MiB; send less at a time", MAX_BYTES >> 20))
}

/// On failure, also returns the start of what was sent, for the record.
pub(super) fn read(arguments: Arguments, secrets: &Secrets) -> Result<Value, (Refusal, Value)> {
    let start = |text: &str| Value::from(clip(&secrets.scrub(text), 1000));
    let value = match arguments {
        Arguments::Json(value) => value,
        Arguments::Text(text) if text.len() > MAX_BYTES => return Err((too_large(), start(&text))),
        Arguments::Text(text) => match without_byte_order_mark(&text).trim() {
            "" => Value::Null,
            text => json::parse(text).map_err(|error| {
                let why = format!("the arguments are not valid JSON: {error}; send one object, as in {{\"name\": 1}}");
                (Refusal::Invalid(why), start(text))
            })?,
        },
    };
    let invalid = |why: String| Err((Refusal::Invalid(why), start(&value.to_string())));
    match &value {
        Value::Null => Ok(Map::new().into()),
        Value::String(text) if text.is_empty() => Ok(Map::new().into()),
        _ if json::nests_deeper(&value, MAX_LEVELS) => {
            invalid(format!("the arguments nest over {MAX_LEVELS} levels deep"))
        }
        _ if json::has_reserved_key(&value) => invalid("no key may start with `$serde_json::private::`".to_owned()),
        Value::Object(_) => Ok(value),
        _ => invalid("the arguments must be one JSON object, as in {\"name\": 1}".to_owned()),
    }
}

impl GateCall<'_> {
    pub fn bind_and_validate(&self, tool: &Tool, arguments: &mut Value) -> Result<(), Refusal> {
        let (schema, bound) = (&tool.info.input_schema, &tool.settings.bind);
        if !bound.is_empty() {
            if let Value::Object(fields) = arguments {
                fields.retain(|name, _| !bound.contains_key(name));
            }
            repair(schema, arguments, true).map_err(Refusal::Invalid)?;
            let facts = self.facts(tool, arguments);
            let mut values = Map::new();
            for (name, expression) in bound {
                let failed = |error| Refusal::Denied(format!("the host could not fill in `{name}`: {error}"));
                values.insert(name.clone(), expression.evaluate(&facts).map_err(failed)?);
            }
            drop(facts);
            if let Value::Object(fields) = arguments {
                fields.append(&mut values);
            }
        }
        let fits = tool.input.accepts(schema, arguments);
        repair(schema, arguments, !fits).map_err(Refusal::Invalid)?;
        if fits || tool.input.accepts(schema, arguments) {
            return Ok(());
        }
        Err(Refusal::Invalid(tool.input.problems(schema, arguments)))
    }
}
