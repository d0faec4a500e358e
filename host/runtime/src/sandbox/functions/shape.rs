//! The WIT types that JSON can carry, and the JSON Schema of each.

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, types::ComponentFunc};

/// JSON has no such numbers, so they travel as these strings.
pub(super) const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Bool,
    Integer { signed: bool, bits: u32 },
    Float32,
    Float64,
    Char,
    String,
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    Record(Vec<Item<Shape>>),
    Variant(Vec<Item<Option<Shape>>>),
    Enum(Vec<Item<()>>),
    Flags(Vec<Item<()>>),
    Option(Box<Shape>),
    Result { ok: Option<Box<Shape>>, err: Option<Box<Shape>> },
}

/// A field, case or flag.
#[derive(Clone, Debug)]
pub(super) struct Item<T> {
    pub name: String,
    pub docs: Option<String>,
    pub shape: T,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    In,
    Out,
}

/// Finds the doc comment of a type's item.
type ItemDocs<'a> = &'a dyn Fn(&Type, &str) -> Option<String>;

/// A record of the parameters, and the result if there is one. `None` if either holds a handle.
pub(super) fn signature(function: &ComponentFunc, docs: ItemDocs<'_>) -> Option<(Shape, Option<Shape>)> {
    let parameter =
        |(name, ty): (&str, Type)| Some(Item { name: name.into(), docs: None, shape: Shape::of(&ty, docs)? });
    let parameters = function.params().map(parameter).collect::<Option<_>>()?;
    Some((Shape::Record(parameters), Shape::of_payload(function.results().next(), docs)?))
}

impl Shape {
    fn of(ty: &Type, docs: ItemDocs<'_>) -> Option<Self> {
        fn item<T>(ty: &Type, name: &str, shape: T, docs: ItemDocs<'_>) -> Item<T> {
            Item { name: name.into(), docs: docs(ty, name), shape }
        }
        let integer = |signed, bits| Self::Integer { signed, bits };
        Some(match ty {
            Type::Bool => Self::Bool,
            Type::S8 => integer(true, 8),
            Type::U8 => integer(false, 8),
            Type::S16 => integer(true, 16),
            Type::U16 => integer(false, 16),
            Type::S32 => integer(true, 32),
            Type::U32 => integer(false, 32),
            Type::S64 => integer(true, 64),
            Type::U64 => integer(false, 64),
            Type::Float32 => Self::Float32,
            Type::Float64 => Self::Float64,
            Type::Char => Self::Char,
            Type::String => Self::String,
            Type::List(list) => Self::List(Self::of(&list.ty(), docs)?.into()),
            Type::Option(option) => Self::Option(Self::of(&option.ty(), docs)?.into()),
            Type::Tuple(tuple) => Self::Tuple(tuple.types().map(|ty| Self::of(&ty, docs)).collect::<Option<_>>()?),
            Type::Record(record) => {
                let fields = record.fields().map(|field| Some(item(ty, field.name, Self::of(&field.ty, docs)?, docs)));
                Self::Record(fields.collect::<Option<_>>()?)
            }
            Type::Variant(variant) => {
                let cases =
                    variant.cases().map(|case| Some(item(ty, case.name, Self::of_payload(case.ty, docs)?, docs)));
                Self::Variant(cases.collect::<Option<_>>()?)
            }
            Type::Enum(cases) => Self::Enum(cases.names().map(|name| item(ty, name, (), docs)).collect()),
            Type::Flags(flags) => Self::Flags(flags.names().map(|name| item(ty, name, (), docs)).collect()),
            Type::Result(result) => Self::Result {
                ok: Self::of_payload(result.ok(), docs)?.map(Box::new),
                err: Self::of_payload(result.err(), docs)?.map(Box::new),
            },
            _ => return None,
        })
    }

    fn of_payload(ty: Option<Type>, docs: ItemDocs<'_>) -> Option<Option<Self>> {
        ty.map_or(Some(None), |ty| Self::of(&ty, docs).map(Some))
    }

    pub fn is_option(&self) -> bool {
        matches!(self, Self::Option(_))
    }

    pub fn schema(&self, direction: Direction) -> Value {
        let schema = |shape: &Self| shape.schema(direction);
        match self {
            Self::Bool => json!({"type": "boolean"}),
            Self::Integer { signed: true, bits } => {
                json!({"type": "integer", "minimum": i64::MIN >> (64 - bits), "maximum": i64::MAX >> (64 - bits)})
            }
            Self::Integer { bits, .. } => json!({"type": "integer", "minimum": 0, "maximum": u64::MAX >> (64 - bits)}),
            Self::Float32 | Self::Float64 if direction == Direction::In => json!({"type": "number"}),
            Self::Float32 | Self::Float64 => json!({"anyOf": [{"type": "number"}, {"enum": NOT_FINITE}]}),
            Self::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Self::String => json!({"type": "string"}),
            Self::List(item) => json!({"type": "array", "items": schema(item)}),
            Self::Tuple(items) => {
                let (count, items) = (items.len(), Vec::from_iter(items.iter().map(schema)));
                json!({"type": "array", "prefixItems": items, "minItems": count, "maxItems": count})
            }
            Self::Record(fields) => object(fields.iter().map(|field| {
                (field.name.as_str(), described(schema(&field.shape), field.docs.clone()), !field.shape.is_option())
            })),
            Self::Variant(cases) => {
                let case = |case: &Item<Option<Self>>| {
                    let tag = ("tag", json!({"type": "string", "enum": [case.name]}), true);
                    let payload = case.shape.as_ref().map(|shape| ("val", schema(shape), true));
                    described(object([tag].into_iter().chain(payload)), case.docs.clone())
                };
                json!({"anyOf": Vec::from_iter(cases.iter().map(case))})
            }
            Self::Enum(cases) => one_of_names(cases),
            Self::Flags(flags) => json!({"type": "array", "items": one_of_names(flags), "uniqueItems": true}),
            // `null` alone could not tell `none` from `some(none)`.
            Self::Option(inner) if inner.is_option() => {
                json!({"anyOf": [object([("some", schema(inner), true)]), {"type": "null"}]})
            }
            Self::Option(inner) => json!({"anyOf": [schema(inner), {"type": "null"}]}),
            Self::Result { ok, err } => {
                let side =
                    |name, shape: Option<&Self>| object([(name, shape.map_or(json!({"type": "null"}), schema), true)]);
                json!({"anyOf": [side("ok", ok.as_deref()), side("err", err.as_deref())]})
            }
        }
    }
}

/// Takes each property's name and schema, and whether it is required.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value, bool)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, schema, is_required) in fields {
        properties.insert(name.into(), schema);
        required.extend(is_required.then_some(name));
    }
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn one_of_names(items: &[Item<()>]) -> Value {
    let lines = Vec::from_iter(items.iter().filter_map(|item| Some(format!("{}: {}", item.name, item.docs.as_ref()?))));
    let schema = json!({"type": "string", "enum": Vec::from_iter(items.iter().map(|item| &item.name))});
    described(schema, (!lines.is_empty()).then(|| lines.join("\n")))
}

/// Puts `docs` before any description that the schema already has.
fn described(mut schema: Value, docs: Option<String>) -> Value {
    if let (Some(schema), Some(docs)) = (schema.as_object_mut(), docs) {
        let own = schema.get("description").and_then(Value::as_str).map(|own| format!("\n{own}"));
        schema.insert("description".into(), (docs + &own.unwrap_or_default()).into());
    }
    schema
}
