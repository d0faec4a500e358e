//! WIT values from JSON and back.

use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap},
};
use serde_json::{Map, Value};
use toolward_policy::text::clip;
use wasmtime::component::Val;

use super::shape::{Item, NOT_FINITE, Shape};

/// Beyond this, a number written with a fraction or an exponent may have been rounded.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

/// The gate has checked the schema already. An error here is something that a schema cannot say.
pub(super) fn from_json(shape: &Shape, json: Value) -> Result<Val, String> {
    let wrong = |json: &Value| format!("{} does not fit its type", clip(&json.to_string(), 100));
    Ok(match (shape, json) {
        (Shape::Bool, Value::Bool(value)) => Val::Bool(value),
        (Shape::Integer { signed, bits }, json) => integer(*signed, *bits, &json).ok_or_else(|| wrong(&json))?,
        (Shape::Float64, json) => Val::Float64(float(&json).ok_or_else(|| wrong(&json))?),
        (Shape::Float32, json) => {
            let fits = |wide: &f64| (*wide as f32).is_finite() == wide.is_finite();
            Val::Float32(float(&json).filter(fits).ok_or_else(|| wrong(&json))? as f32)
        }
        (Shape::Char, Value::String(text)) => Val::Char(text.parse().map_err(|_| wrong(&text.into()))?),
        (Shape::String, Value::String(text)) => Val::String(text),
        (Shape::List(item), Value::Array(items)) => {
            Val::List(items.into_iter().map(|json| from_json(item, json)).collect::<Result<_, _>>()?)
        }
        (Shape::Tuple(shapes), Value::Array(items)) if shapes.len() == items.len() => {
            Val::Tuple(shapes.iter().zip(items).map(|(shape, json)| from_json(shape, json)).collect::<Result<_, _>>()?)
        }
        (Shape::Record(fields), Value::Object(mut object)) => {
            let field = |Item { name, shape, .. }: &Item<Shape>| Ok((name.clone(), member(shape, &mut object, name)?));
            Val::Record(fields.iter().map(field).collect::<Result<_, String>>()?)
        }
        (Shape::Variant(cases), Value::Object(mut object)) => {
            let case = named(cases, object.get("tag").unwrap_or(&Value::Null))?;
            Val::Variant(case.name.clone(), payload(case.shape.as_ref(), &mut object, "val")?)
        }
        (Shape::Enum(cases), json) => Val::Enum(named(cases, &json)?.name.clone()),
        (Shape::Flags(flags), Value::Array(set)) => {
            Val::Flags(set.iter().map(|json| Ok(named(flags, json)?.name.clone())).collect::<Result<_, String>>()?)
        }
        (Shape::Option(_), Value::Null) => Val::Option(None),
        (Shape::Option(inner), Value::Object(mut object)) if inner.is_option() => {
            Val::Option(payload(Some(inner), &mut object, "some")?)
        }
        (Shape::Option(inner), json) => Val::Option(Some(from_json(inner, json)?.into())),
        (Shape::Result { ok, .. }, Value::Object(mut object)) if object.contains_key("ok") => {
            Val::Result(Ok(payload(ok.as_deref(), &mut object, "ok")?))
        }
        (Shape::Result { err, .. }, Value::Object(mut object)) if object.contains_key("err") => {
            Val::Result(Err(payload(err.as_deref(), &mut object, "err")?))
        }
        (_, json) => return Err(wrong(&json)),
    })
}

fn member(shape: &Shape, object: &mut Map<String, Value>, key: &str) -> Result<Val, String> {
    from_json(shape, object.swap_remove(key).unwrap_or_default()).map_err(|why| format!("{key}: {why}"))
}

fn payload(shape: Option<&Shape>, object: &mut Map<String, Value>, key: &str) -> Result<Option<Box<Val>>, String> {
    shape.map(|shape| member(shape, object, key).map(Box::new)).transpose()
}

fn named<'a, T>(items: &'a [Item<T>], json: &Value) -> Result<&'a Item<T>, String> {
    let unknown = || format!("{} is not one of its names", clip(&json.to_string(), 100));
    items.iter().find(|item| *json == item.name).ok_or_else(unknown)
}

fn integer(signed: bool, bits: u32, json: &Value) -> Option<Val> {
    let whole = || json.as_f64().filter(|value| value.fract() == 0.0 && value.abs() < MAX_EXACT_FLOAT);
    let value = json.as_number()?.as_i128().or_else(|| whole().map(|value| value as i128))?;
    match (signed, bits) {
        (true, 8) => value.try_into().map(Val::S8),
        (false, 8) => value.try_into().map(Val::U8),
        (true, 16) => value.try_into().map(Val::S16),
        (false, 16) => value.try_into().map(Val::U16),
        (true, 32) => value.try_into().map(Val::S32),
        (false, 32) => value.try_into().map(Val::U32),
        (true, _) => value.try_into().map(Val::S64),
        (false, _) => value.try_into().map(Val::U64),
    }
    .ok()
}

fn float(json: &Value) -> Option<f64> {
    json.as_f64().or_else(|| json.as_str().filter(|text| NOT_FINITE.contains(text))?.parse().ok())
}

/// Writes a value straight to JSON text, with no tree in between.
pub(super) struct AsJson<'a>(pub &'a Val);

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Val::Bool(value) => value.serialize(to),
            Val::S8(value) => value.serialize(to),
            Val::U8(value) => value.serialize(to),
            Val::S16(value) => value.serialize(to),
            Val::U16(value) => value.serialize(to),
            Val::S32(value) => value.serialize(to),
            Val::U32(value) => value.serialize(to),
            Val::S64(value) => value.serialize(to),
            Val::U64(value) => value.serialize(to),
            Val::Float32(value) if value.is_finite() => value.serialize(to),
            Val::Float32(value) => not_finite(f64::from(*value)).serialize(to),
            Val::Float64(value) if value.is_finite() => value.serialize(to),
            Val::Float64(value) => not_finite(*value).serialize(to),
            Val::Char(value) => value.serialize(to),
            Val::String(text) | Val::Enum(text) => text.serialize(to),
            Val::Flags(names) => names.serialize(to),
            Val::List(items) | Val::Tuple(items) => to.collect_seq(items.iter().map(AsJson)),
            Val::Record(fields) => to.collect_map(fields.iter().map(|(name, value)| (name, AsJson(value)))),
            Val::Variant(name, payload) => {
                let mut object = to.serialize_map(None)?;
                object.serialize_entry("tag", name)?;
                if let Some(payload) = payload {
                    object.serialize_entry("val", &AsJson(payload))?;
                }
                object.end()
            }
            Val::Option(Some(inner)) if matches!(**inner, Val::Option(_)) => to.collect_map([("some", AsJson(inner))]),
            Val::Option(inner) => inner.as_deref().map(AsJson).serialize(to),
            Val::Result(Ok(payload)) => to.collect_map([("ok", payload.as_deref().map(AsJson))]),
            Val::Result(Err(payload)) => to.collect_map([("err", payload.as_deref().map(AsJson))]),
            _ => Err(S::Error::custom("a handle has no JSON form")),
        }
    }
}

fn not_finite(value: f64) -> &'static str {
    let [nan, positive, negative] = NOT_FINITE;
    match value {
        f64::INFINITY => positive,
        f64::NEG_INFINITY => negative,
        _ => nan,
    }
}
