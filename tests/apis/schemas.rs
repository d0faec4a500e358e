//! What a document's schemas become.

use serde_json::{Value, json};

use super::{Shop, posting};

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// An API whose `send` takes the schema named `Body`.
fn taking(version: &str, schemas: Value) -> Shop {
    let mut document = posting(json!({ "application/json": { "schema": reference("Body") } }));
    document["openapi"] = version.into();
    document["components"] = json!({ "schemas": schemas });
    Shop::new(&document)
}

#[test]
fn a_recursive_schema_is_checked_at_every_depth() {
    let fields = json!({ "text": { "type": "string" }, "replies": { "type": "array", "items": reference("Body") } });
    let shop = taking("3.0.3", json!({ "Body": { "type": "object", "properties": fields, "required": ["text"] } }));
    let thread = |leaf| json!({ "text": "a", "replies": [{ "text": "b", "replies": [leaf] }] });
    let good = thread(json!({ "text": "c" }));
    assert_eq!(shop.sent("send", json!({ "body": good })).text(), good.to_string());
    assert!(shop.refusal("send", json!({ "body": thread(json!({})) })).contains("`body.replies.0.replies.0.text`"));
}

#[test]
fn types_that_all_lead_to_each_other_still_make_a_tool() {
    let name = |index| if index == 0 { "Body".to_owned() } else { format!("Type{index}") };
    let mut fields: Value = (0..30).map(|index| (format!("to{index}"), reference(&name(index)))).collect();
    fields["size"] = json!({ "type": "integer" });
    let shop = taking(
        "3.0.3",
        (0..30).map(|index| (name(index), json!({ "type": "object", "properties": fields }))).collect(),
    );
    shop.sent("send", json!({ "body": { "to29": { "to28": { "size": 1 } } } }));
    assert!(shop.refusal("send", json!({ "body": { "size": "large" } })).contains("`body.size`"));
}

#[test]
fn the_keywords_of_3_0_keep_their_meaning() {
    let fields = json!({
        "id": reference("Id"),
        "state": { "type": "string", "enum": ["open"], "nullable": true, "example": "open", "x-order": 1 },
        "owner": { "allOf": [reference("Owner")], "nullable": true },
        "price": { "type": "number", "minimum": 0, "exclusiveMinimum": true },
        "pet": { "oneOf": [{ "type": "object" }, reference("Owner")] },
        "example": { "type": "string", "pattern": "^a" },
    });
    let shop = taking(
        "3.0.3",
        json!({
            "Body": { "type": "object", "properties": fields, "required": ["id", "price"] },
            "Id": { "type": "integer", "readOnly": true },
            "Owner": { "type": "object", "required": ["name"] },
        }),
    );
    let shown = &shop.tools()[0]["input_schema"]["properties"]["body"]["properties"];
    assert_eq!(shown["state"], json!({ "type": ["string", "null"], "enum": ["open", null] }));
    assert!(shown.get("id").is_none());
    shop.sent("send", json!({ "body": { "price": 1, "state": null, "owner": null, "pet": { "name": "Rex" } } }));
    for (body, field) in [
        (json!({ "price": 0 }), "body.price"),
        (json!({ "price": 1, "owner": {} }), "body.owner"),
        (json!({ "price": 1, "example": "b" }), "body.example"),
    ] {
        assert!(shop.refusal("send", json!({ "body": body })).contains(field));
    }
}

#[test]
fn the_keywords_of_3_1_keep_their_meaning() {
    let mut size = reference("Size");
    size["maximum"] = 9.into();
    let fields =
        json!({ "size": size, "kind": { "const": "box" }, "note": { "type": ["string", "null"] }, "any": true });
    let body = json!({ "$id": "body", "type": "object", "properties": fields });
    let shop = taking("3.1.0", json!({ "Body": body, "Size": { "type": "integer", "exclusiveMinimum": 0 } }));
    shop.sent("send", json!({ "body": { "size": 9, "kind": "box", "note": null, "any": [] } }));
    for body in [json!({ "size": 0 }), json!({ "size": 10 }), json!({ "kind": "bag" })] {
        shop.refusal("send", json!({ "body": body }));
    }
}

#[test]
fn a_pattern_in_another_dialect_is_left_to_the_server() {
    let shop =
        taking("3.0.3", json!({ "Body": { "type": "string", "pattern": "^\\p{javaLowerCase}+$", "maxLength": 2 } }));
    shop.sent("send", json!({ "body": "ab" }));
    shop.refusal("send", json!({ "body": "abc" }));
}
