//! Properties of the mapping, over random types and random values of them.

use proptest::{collection::vec, option, prelude::*, sample, strategy::Union, test_runner::RngSeed};
use serde_json::{Value, json};
use wasmtime::component::Val;

use super::{
    shape::{Direction, Item, Shape},
    values::{AsJson, from_json},
};

/// Names that the mapping itself uses as keys, to invite confusion.
const NAMES: [&str; 5] = ["some", "tag", "ok", "val", "two-words"];

fn items<T>(shapes: Vec<T>) -> Vec<Item<T>> {
    NAMES.iter().zip(shapes).map(|(name, shape)| Item { name: (*name).into(), docs: None, shape }).collect()
}

fn shapes() -> impl Strategy<Value = Shape> {
    let leaf = prop_oneof![
        sample::select(vec![Shape::Bool, Shape::Float32, Shape::Float64, Shape::Char, Shape::String]),
        (any::<bool>(), 3..7_u32).prop_map(|(signed, power)| Shape::Integer { signed, bits: 1_u32 << power }),
        vec(Just(()), 1..5).prop_map(|names| Shape::Enum(items(names))),
        vec(Just(()), 1..5).prop_map(|names| Shape::Flags(items(names))),
    ];
    leaf.prop_recursive(4, 32, 4, |inner| {
        let side = option::of(inner.clone().prop_map(Box::new));
        prop_oneof![
            inner.clone().prop_map(|shape| Shape::List(shape.into())),
            inner.clone().prop_map(|shape| Shape::Option(shape.into())),
            inner.clone().prop_map(|shape| Shape::Option(Shape::Option(shape.into()).into())),
            vec(inner.clone(), 1..4).prop_map(Shape::Tuple),
            vec(inner.clone(), 1..5).prop_map(|fields| Shape::Record(items(fields))),
            vec(option::of(inner), 1..5).prop_map(|cases| Shape::Variant(items(cases))),
            (side.clone(), side).prop_map(|(ok, err)| Shape::Result { ok, err }),
        ]
    })
}

fn payloads(shape: Option<&Shape>) -> BoxedStrategy<Option<Box<Val>>> {
    shape.map_or(Just(None).boxed(), |shape| values(shape).prop_map(|value| Some(value.into())).boxed())
}

fn values(shape: &Shape) -> BoxedStrategy<Val> {
    let names = |items: &[Item<()>]| Vec::from_iter(items.iter().map(|item| item.name.clone()));
    match shape {
        Shape::Bool => any::<bool>().prop_map(Val::Bool).boxed(),
        Shape::Integer { signed: true, bits: 8 } => any::<i8>().prop_map(Val::S8).boxed(),
        Shape::Integer { signed: true, bits: 16 } => any::<i16>().prop_map(Val::S16).boxed(),
        Shape::Integer { signed: true, bits: 32 } => any::<i32>().prop_map(Val::S32).boxed(),
        Shape::Integer { signed: true, .. } => any::<i64>().prop_map(Val::S64).boxed(),
        Shape::Integer { bits: 8, .. } => any::<u8>().prop_map(Val::U8).boxed(),
        Shape::Integer { bits: 16, .. } => any::<u16>().prop_map(Val::U16).boxed(),
        Shape::Integer { bits: 32, .. } => any::<u32>().prop_map(Val::U32).boxed(),
        Shape::Integer { .. } => any::<u64>().prop_map(Val::U64).boxed(),
        Shape::Float32 => prop::num::f32::ANY.prop_map(Val::Float32).boxed(),
        Shape::Float64 => prop::num::f64::ANY.prop_map(Val::Float64).boxed(),
        Shape::Char => any::<char>().prop_map(Val::Char).boxed(),
        Shape::String => any::<String>().prop_map(Val::String).boxed(),
        Shape::List(item) => vec(values(item), 0..3).prop_map(Val::List).boxed(),
        Shape::Tuple(shapes) => Vec::from_iter(shapes.iter().map(values)).prop_map(Val::Tuple).boxed(),
        Shape::Record(fields) => {
            let fields = fields.iter().map(|field| (Just(field.name.clone()), values(&field.shape)));
            Vec::from_iter(fields).prop_map(Val::Record).boxed()
        }
        Shape::Variant(cases) => {
            let cases = cases.iter().map(|case| (Just(case.name.clone()), payloads(case.shape.as_ref())));
            Union::new(cases).prop_map(|(name, payload)| Val::Variant(name, payload)).boxed()
        }
        Shape::Enum(cases) => sample::select(names(cases)).prop_map(Val::Enum).boxed(),
        Shape::Flags(flags) => sample::subsequence(names(flags), 0..=flags.len()).prop_map(Val::Flags).boxed(),
        Shape::Option(inner) => prop_oneof![payloads(None), payloads(Some(inner))].prop_map(Val::Option).boxed(),
        Shape::Result { ok, err } => {
            prop::result::maybe_ok(payloads(ok.as_deref()), payloads(err.as_deref())).prop_map(Val::Result).boxed()
        }
    }
}

fn typed_values() -> impl Strategy<Value = (Shape, Val)> {
    shapes().prop_flat_map(|shape| (Just(shape.clone()), values(&shape)))
}

fn through_text(value: &Val) -> Value {
    serde_json::from_str(&serde_json::to_string(&AsJson(value)).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_value_survives_the_trip_through_json((shape, value) in typed_values()) {
        prop_assert_eq!(from_json(&shape, through_text(&value)), Ok(value));
    }

    #[test]
    fn a_value_matches_the_schema_of_its_type((shape, value) in typed_values()) {
        prop_assert!(jsonschema::is_valid(&shape.schema(Direction::Out), &through_text(&value)));
    }

    #[test]
    fn json_for_another_type_never_becomes_a_value_outside_the_schema(shape in shapes(), (_, other) in typed_values()) {
        if let Ok(value) = from_json(&shape, through_text(&other)) {
            prop_assert!(jsonschema::is_valid(&shape.schema(Direction::Out), &through_text(&value)));
        }
    }
}

#[test]
fn schema_and_conversion_agree_on_where_each_integer_type_ends() {
    for (signed, bits) in [8, 16, 32, 64].into_iter().flat_map(|bits| [(true, bits), (false, bits)]) {
        let shape = Shape::Integer { signed, bits };
        let (least, most) =
            if signed { (-(1_i128 << (bits - 1)), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
        for (number, fits) in [(least - 4096, false), (least, true), (most, true), (most + 1, false)] {
            let json: Value = number.to_string().parse().unwrap();
            assert_eq!(jsonschema::is_valid(&shape.schema(Direction::In), &json), fits, "{shape:?} {number}");
            assert_eq!(from_json(&shape, json).is_ok(), fits, "{shape:?} {number}");
        }
    }
}

#[test]
fn a_number_that_would_be_rounded_or_overflow_is_refused() {
    assert!(from_json(&Shape::Integer { signed: false, bits: 64 }, json!(1e19)).is_err());
    assert!(from_json(&Shape::Float32, json!(1e300)).is_err());
    assert_eq!(from_json(&Shape::Integer { signed: false, bits: 8 }, json!(3.0)), Ok(Val::U8(3)));
}
