//! How arguments arrive in the path, the query and the headers.

use serde_json::{Value, json};

use super::{KEY, Shop, document};

fn getting(path: &str, parameters: Value) -> Shop {
    Shop::new(&document(json!({ path: { "get": { "operationId": "get", "parameters": parameters } } })))
}

#[test]
fn each_style_is_written_as_the_specification_shows() {
    let (list, object) = (json!(["blue", "a b"]), json!({ "R": 100, "G": 200 }));
    let cases = [
        ("path", "simple", false, "/blue,a%20b/R,100,G,200"),
        ("path", "simple", true, "/blue,a%20b/R=100,G=200"),
        ("path", "label", false, "/.blue,a%20b/.R,100,G,200"),
        ("path", "label", true, "/.blue.a%20b/.R=100.G=200"),
        ("path", "matrix", false, "/;list=blue,a%20b/;object=R,100,G,200"),
        ("path", "matrix", true, "/;list=blue;list=a%20b/;R=100;G=200"),
        ("query", "form", false, "?list=blue,a%20b&object=R,100,G,200"),
        ("query", "form", true, "?list=blue&list=a%20b&R=100&G=200"),
        ("query", "spaceDelimited", false, "?list=blue%20a%20b&object=R%20100%20G%20200"),
        ("query", "pipeDelimited", false, "?list=blue%7Ca%20b&object=R%7C100%7CG%7C200"),
        ("query", "deepObject", true, "?list%5B%5D=blue&list%5B%5D=a%20b&object%5BR%5D=100&object%5BG%5D=200"),
    ];
    let operation = |(index, (place, style, explode, _)): (usize, &(&str, &str, bool, &str))| {
        let parameter = |name| json!({ "name": name, "in": place, "style": style, "explode": explode, "schema": {} });
        let path = format!("/{index}{}", if *place == "path" { "/{list}/{object}" } else { "" });
        let parameters = ["list", "object"].map(parameter);
        (path, json!({ "get": { "operationId": format!("case{index}"), "parameters": parameters } }))
    };
    let shop = Shop::new(&document(cases.iter().enumerate().map(operation).collect()));
    for (index, (.., expected)) in cases.iter().enumerate() {
        let request = shop.sent(&format!("case{index}"), json!({ "list": list, "object": object }));
        assert_eq!(request.target, format!("/v2/{index}{expected}"));
    }
}

#[test]
fn a_path_parameter_stays_one_segment() {
    let shop = getting("/items/{id}/notes", json!([]));
    for (id, sent) in [("../x", "..%2Fx"), ("a?b#c", "a%3Fb%23c"), ("%2e%2e", "%252e%252e"), ("ü\\", "%C3%BC%5C")] {
        assert_eq!(shop.sent("get", json!({ "id": id })).target, format!("/v2/items/{sent}/notes"));
    }
    for id in ["", ".", ".."] {
        assert!(shop.refusal("get", json!({ "id": id })).contains("`id` is part of the path"));
    }
    for id in ["../../admin", "..\\..\\admin", "..;/..;/admin"] {
        assert!(shop.refusal("get", json!({ "id": id })).contains("a way out of the API"));
    }
}

#[test]
fn a_value_cannot_spell_the_path_of_another_operation() {
    let shop = Shop::new(&document(json!({
        "/items/{id}": { "get": { "operationId": "get" } },
        "/items/export": { "get": {} },
        "/items/import": { "post": {} },
        "/items/{id}.csv": { "get": {} },
        "/items/{id}/secrets": { "get": {} },
        "/users": { "get": {} },
    })));
    shop.configure("expose = ['get', 'get_items_export']");
    for id in ["export", "Export", "export/", "7.csv", "7/secrets", "../users"] {
        assert!(shop.refusal("get", json!({ "id": id })).contains("another operation"), "{id}");
    }
    for id in ["import", "exports", "7.csv.txt", "7/notes", "../x"] {
        shop.sent("get", json!({ "id": id }));
    }
    assert_eq!(shop.sent("get_items_export", json!({})).target, "/v2/items/export");
}

#[test]
fn a_documents_path_cannot_leave_the_url() {
    let shop = getting("/../admin", json!([]));
    assert!(shop.refusal("get", json!({})).contains("a way out of the API"));
}

#[test]
fn a_value_cannot_add_a_parameter_or_a_header() {
    let shop = getting(
        "/items",
        json!([
            { "name": "q", "in": "query", "allowReserved": true, "schema": { "type": "string" } },
            { "name": "owner", "in": "query", "schema": { "type": "string" } },
            { "name": "filter", "in": "query", "schema": { "type": "object" } },
            { "name": "X-Note", "in": "header", "schema": { "type": "string" } },
            { "name": "theme", "in": "cookie", "schema": { "type": "string" } },
        ]),
    );
    let request = shop.sent("get", json!({ "q": "a/b&owner=x#", "X-Note": "a, b", "theme": "dark; admin=1" }));
    assert_eq!(request.target, "/v2/items?q=a/b%26owner%3Dx%23");
    assert_eq!((request.header("x-note"), request.header("cookie")), ("a, b", "theme=dark%3B%20admin%3D1"));
    assert!(shop.refusal("get", json!({ "X-Note": "a\r\nX-Admin: 1" })).contains("line break"));
    assert!(shop.refusal("get", json!({ "filter": { "owner": "x" } })).contains("a parameter of its own"));
}

#[test]
fn parameters_are_inherited_renamed_where_they_clash_and_left_out_where_the_host_sets_them() {
    let text = json!({ "type": "string" });
    let mut document = document(json!({ "/items/{id}": {
        "parameters": [{ "$ref": "#/components/parameters/Id" }, { "name": "page", "in": "query", "schema": text }],
        "put": {
            "operationId": "put",
            "parameters": [
                { "name": "page", "in": "query", "schema": { "type": "integer" } },
                { "name": "id", "in": "query", "schema": text },
                { "name": "body", "in": "query", "schema": text },
                { "name": "sort[by]", "in": "query", "content": { "application/json": { "schema": {} } } },
                { "name": "api_key", "in": "query", "required": true, "schema": text },
                { "name": "authorization", "in": "header", "required": true, "schema": text },
            ],
            "requestBody": { "content": { "application/json": {} } },
        },
    } }));
    document["components"] = json!({ "parameters": { "Id": { "name": "id", "in": "path", "schema": text } } });
    let shop = Shop::new(&document);
    shop.configure("query = { api_key = '${SHOP_KEY}' }");
    let schema = &shop.tools()[0]["input_schema"];
    let names: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!(names, ["id", "page", "query_id", "query_body", "sort_by", "body"]);
    assert_eq!((&schema["required"], &schema["properties"]["page"]["type"]), (&json!(["id"]), &json!("integer")));

    let request =
        shop.sent("put", json!({ "id": "1", "query_id": "2", "query_body": "3", "sort_by": ["a"], "body": 4 }));
    assert_eq!(request.target, format!("/v2/items/1?id=2&body=3&sort%5Bby%5D=%5B%22a%22%5D&api_key={KEY}"));
    assert_eq!((request.method.as_str(), request.text()), ("PUT", "4".to_owned()));
}
