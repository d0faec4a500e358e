//! Tools whose names or schemas a provider would refuse as they are.

use proptest::{collection::vec, prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};

use super::{
    mock::{Act, Wire, call, say},
    *,
};

fn with_tools(tools: impl IntoIterator<Item = (String, Value)>) -> Workspace {
    Workspace::new().config(&tool_server::start(tools))
}

fn argument_name() -> impl Strategy<Value = String> {
    let long = "n".repeat(70);
    select(["a", "b", "a b", "a_b", "filter[state]", "$top", "2x", "é", "", "type", &long].map(String::from).to_vec())
}

fn leaf() -> impl Strategy<Value = Value> {
    select(vec![
        json!(true),
        json!(false),
        json!({}),
        json!({"type": "array"}),
        json!({"type": ["array", "null"]}),
        json!({"type": "string", "pattern": "^\\p{L}+$", "format": "path"}),
        json!({"type": "number", "minimum": 0, "exclusiveMinimum": true}),
        json!({"enum": [1, "a", null]}),
        json!({"const": {"$ref": 1}}),
        json!({"$ref": "#"}),
        json!({"$ref": "#/definitions/shared"}),
        json!({"$ref": "#/definitions/shared", "type": "object", "description": "More."}),
    ])
}

fn compound(part: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
    let keyword = prop_oneof![
        3 => vec((argument_name(), part.clone()), 0..4).prop_map(|all| ("properties", Value::from_iter(all))),
        1 => vec(argument_name(), 1..3).prop_map(|names| ("required", names.into())),
        3 => (select(vec!["anyOf", "oneOf", "allOf", "items"]), vec(part.clone(), 1..3))
            .prop_map(|(keyword, parts)| (keyword, parts.into())),
        2 => (select(vec!["items", "not", "if", "then", "additionalProperties"]), part),
        1 => Just(("$ref", json!("#/definitions/shared"))),
    ];
    vec(keyword, 1..4).prop_map(Value::from_iter)
}

fn tool_schema() -> impl Strategy<Value = Value> {
    let part = leaf().prop_recursive(3, 16, 3, compound).boxed();
    let drafts = vec![
        "http://json-schema.org/draft-04/schema#",
        "http://json-schema.org/draft-07/schema#",
        "https://json-schema.org/draft/2020-12/schema",
    ];
    (compound(part.clone()), part, select(drafts)).prop_map(|(mut schema, shared, draft)| {
        schema["type"] = "object".into();
        schema["definitions"] = json!({"shared": shared});
        schema["$schema"] = draft.into();
        schema
    })
}

#[test]
fn any_schema_that_the_gate_accepts_is_sent_in_a_form_that_each_provider_accepts() {
    let mut runner = TestRunner::deterministic();
    let mut accepted = 0;
    for _ in 0..10 {
        let mut tool = |number| (format!("{number}-tool"), tool_schema().new_tree(&mut runner).unwrap().current());
        let workspace = with_tools((0..60).map(&mut tool));
        let listed = workspace.run(&["tools", "--json"]).json();
        let loaded = listed.as_array().unwrap().iter().filter(|tool| tool["risk"].is_string()).count();
        accepted += loaded;
        for wire in Wire::ALL {
            let mock = Mock::start(wire, [say("done")]);
            let ran = Ran::of(&mut served(&workspace, &mock));
            assert_eq!(mock.seen()[0].tools.len(), loaded, "{wire:?}");
            ran.ok();
        }
    }
    assert!(accepted >= 200, "only {accepted} of the schemas were valid");
}

#[test]
fn a_call_under_the_names_that_were_sent_reaches_the_real_tool_with_its_real_arguments() {
    let schema =
        json!({"type": "object", "properties": {"page[size]": {}, "page_size_": {}}, "required": ["page[size]"]});
    let workspace = with_tools([("2fa".to_owned(), schema)]);
    let mock = Mock::start(Wire::Gemini, [call("_2fa", json!({"page_size__2": 5, "page_size_": 6})), say("done")]);
    Ran::of(&mut served(&workspace, &mock)).ok();
    let seen = mock.seen();
    assert_eq!(
        seen[0].body["tools"][0]["functionDeclarations"][0]["parametersJsonSchema"]["required"],
        json!(["page_size__2"])
    );
    assert_eq!(seen[1].results, [r#"2fa {"page[size]":5,"page_size_":6}"#]);
    assert_eq!(audited(&workspace), ["2fa ok"]);
}

#[test]
fn a_choice_at_the_top_is_shown_as_properties_and_still_enforced() {
    let branch = |name: &str| json!({"properties": {name: {"$ref": "#/$defs/text"}}, "required": [name]});
    let schema = json!({"type": "object", "anyOf": [branch("a"), branch("b")], "$defs": {"text": {"type": "string"}}});
    let workspace = with_tools([("pick".to_owned(), schema)]);
    let mock = Mock::start(Wire::Messages, [call("pick", "{}"), call("pick", r#"{"b": "x"}"#), say("done")]);
    Ran::of(&mut served(&workspace, &mock)).ok();
    let shown = &mock.seen()[0].body["tools"][0];
    assert_eq!(
        shown["input_schema"],
        json!({"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}})
    );
    assert_has(&shown["description"], "must also fit");
    assert_eq!(audited(&workspace), ["pick invalid", "pick ok"]);
}

#[test]
fn a_tool_that_the_server_still_refuses_is_named_and_left_out() {
    for (wire, message) in [
        (Wire::Messages, "tools.2.custom.input_schema: JSON schema is invalid"),
        (Wire::Chat, "Invalid schema for function 'mark': too deep"),
        (Wire::Gemini, "* GenerateContentRequest.tools[0].function_declarations[2].parameters: too deep"),
    ] {
        let mock = Mock::start(wire, [Act::Fail(400, "", message.into()), say("done")]);
        Ran::of(&mut served(&errands(""), &mock)).ok().says("mark is not offered");
        assert_eq!(mock.seen()[1].tools, ["fail", "flaky", "pay", "say"]);
    }
}

#[test]
fn an_array_or_object_that_was_written_as_a_string_is_mended_unless_a_string_is_allowed() {
    let numbers = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let properties = json!({"labels": {"type": "array"}, "meta": numbers, "either": {"type": ["array", "string"]}});
    let workspace = with_tools([("tag".to_owned(), json!({"type": "object", "properties": properties}))]);
    let call = |arguments| workspace.run(&["call", "tag", &Value::to_string(&arguments)]);
    call(json!({"labels": r#"["red"]"#, "meta": r#"{"n": "1"}"#, "either": "[1]"}))
        .ok()
        .says(r#"{"labels":["red"],"meta":{"n":1},"either":"[1]"}"#);
    let deep = "[".repeat(70) + &"]".repeat(70);
    for arguments in [json!({"labels": "[red]"}), json!({"labels": deep}), json!({"meta": r#"{"n": 1, "n": 2}"#})] {
        call(arguments).exits(1).says("invalid");
    }
}

#[test]
fn a_server_that_finds_none_of_several_ids_keeps_its_tool_but_not_for_one_id_asked_again_and_again() {
    let withdrawn = |ids: [u8; 3]| {
        let turns = ids.map(|id| json!({"calls": [{"tool": "get", "arguments": {"id": id}}]}));
        run(&with_tools([("get".to_owned(), json!({"type": "object"}))]), &turns).ok().json()["withdrawn"].clone()
    };
    assert_eq!(withdrawn([1, 2, 3]), json!([]));
    assert_eq!(withdrawn([1, 1, 1]), json!(["get"]));
}
