//! Which tools a document and its section give, and what is said when they give none.

use serde_json::json;

use super::{Shop, document};

const YAML: &str = "\
# Saved by hand.
openapi: 3.0
info: { title: Shop, version: 1 }
x-shared: &country
  in: query
  schema: { type: string, enum: [NO, yes, 2024-01-31] }
paths:
  /items:
    get:
      operationId: listItems
      summary: Lists the crème brûlée
      parameters:
        - <<: *country
          name: country
      responses:
        200: { description: Fine }
";

#[test]
fn yaml_loads_however_it_was_saved() {
    let shop = Shop::new(&json!({}));
    let utf16 = format!("\u{feff}{YAML}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [YAML.into(), format!("\u{feff}{}", YAML.replace('\n', "\r\n")).into_bytes(), utf16] {
        shop.workspace.write("shop api.json", bytes);
        let tool = &shop.tools()[0];
        assert_eq!(tool["description"], "Lists the crème brûlée\n\nGET /items");
        assert_eq!(tool["input_schema"]["properties"]["country"]["enum"], json!(["NO", "yes", "2024-01-31"]));
    }
}

#[test]
fn a_document_that_cannot_be_used_says_why() {
    let shop = Shop::new(&json!({}));
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for (text, why) in [
        (r#"{"swagger": "2.0", "paths": {}}"#, "npx swagger2openapi"),
        ("openapi: 4.0.0", "only 3.0 and 3.1"),
        ("<!doctype html>", "save the raw file"),
        ("{\n\"openapi\": }", "not valid JSON: expected value at line 2"),
        ("openapi: 3.1.0\npaths: [\n", "not valid YAML"),
        (&format!("a0: &a0 x\n{aliases}"), "not valid YAML"),
        (&format!("a: {}", "[".repeat(100_000)), "not valid YAML"),
        ("openapi: 3.1.0\nwebhooks: {}", "no operations"),
    ] {
        shop.workspace.write("shop api.json", text);
        shop.workspace.run(&["tools"]).says("API shop: shop api.json: ").says(why);
    }
    std::fs::remove_file(shop.workspace.dir.join("shop api.json")).unwrap();
    shop.workspace.run(&["tools"]).says("shop api.json: it cannot be read");
}

#[test]
fn a_mistake_in_the_section_points_at_its_line() {
    let shop = Shop::new(&json!({}));
    for (lines, why) in [
        ("spec = 'a.json'", "missing field `url`"),
        ("spec = 'https://shop.test/a.json'\nurl = 'https://shop.test'", "never fetched"),
        ("spec = 'a.json'\nurl = 'shop.test'", "must start with http"),
        ("spec = 'a.json'\nurl = 'https://shop.test/*'", "one address"),
        ("spec = 'a.json'\nurl = 'https://shop.test/?key=1'", "use `query`"),
        ("spec = 'a.json'\nurl = 'https://shop.test'\nheaders = { A = '${UNSET_KEY}' }", "UNSET_KEY is not set"),
        ("spec = 'a.json'\nurl = 'https://shop.test'\nexposes = []", "Did you mean `expose`?"),
    ] {
        shop.workspace.set_config(&format!("[apis.shop]\n{lines}"));
        shop.workspace.run(&["tools"]).exits(2).says("toolward.toml:").says(why);
    }
}

#[test]
fn operations_are_named_by_id_or_path_and_only_reads_are_safe() {
    let long = |end: &str| json!({ "operationId": format!("{}{end}", "a".repeat(70)) });
    let shop = Shop::new(&document(json!({
        "/items/{id}": { "get": {}, "head": { "operationId": "items/check-one" }, "delete": {}, "options": {} },
        "/long": { "get": long("x"), "post": long("y") },
    })));
    shop.configure("prefix = 'shop_'");
    let risks: Vec<_> =
        shop.tools().iter().map(|tool| format!("{} {}", tool["name"], tool["risk"]).replace('"', "")).collect();
    let (long, short) = risks.split_at(2);
    assert!(long.iter().all(|line| line.find(' ') == Some(64)), "{long:?}");
    let expected = [
        "shop_delete_items_by_id high",
        "shop_get_items_by_id safe",
        "shop_items_check-one safe",
        "shop_options_items_by_id high",
    ];
    assert_eq!(short, expected);
    assert_eq!(shop.workspace.call("shop_delete_items_by_id", json!({ "id": "1" }))["status"], "pending");
    assert!(shop.server.take().is_empty());
}

#[test]
fn an_operation_that_cannot_be_a_tool_is_named_and_spoils_no_other() {
    let shop = Shop::new(&json!({}));
    let taking = |id: &str, schema| json!({ "post": { "operationId": id, "requestBody": { "content": { "application/json": { "schema": schema } } } } });
    let mut document = document(json!({
        "/good": { "get": { "operationId": "good", "responses": { "200": { "$ref": "answers.json" } } } },
        "/again": { "get": { "operationId": "good" } },
        "/remote": taking("remote", json!({ "$ref": format!("{}/schema.json", shop.server.url) })),
        "/beside": taking("beside", json!({ "$ref": "beside.json" })),
        "/lost": taking("lost", json!({ "$ref": "#/components/schemas/Lost" })),
        "/circle": taking("circle", json!({ "$ref": "#/components/schemas/Circle" })),
        "/typo": taking("typo", json!({ "type": "strng" })),
        "/old": { "post": { "operationId": "old", "parameters": [{ "name": "a", "in": "formData" }] } },
        "/asks": { "get": { "operationId": "asks", "requestBody": { "required": true, "content": {} } } },
        "/echo": { "trace": {} },
    }));
    document["components"] = json!({ "schemas": { "Circle": { "$ref": "#/components/schemas/Circle" } } });
    shop.workspace.write("shop api.json", document.to_string());
    shop.workspace.write("beside.json", "{}");
    shop.configure("[[rules]]\ntool = 'typo'\nthen = 'deny'");
    // The second time is from the cache.
    for _ in 0..2 {
        let warnings = shop.workspace.run(&["tools"]).ok().stderr;
        for (operation, why) in [
            ("good (GET /again)", "an earlier operation has the name"),
            ("remote (POST /remote)", "never fetched"),
            ("beside (POST /beside)", "never fetched"),
            ("lost (POST /lost)", "which the document does not have"),
            ("circle (POST /circle)", "leads back to itself"),
            ("typo (POST /typo)", "its schema is not valid"),
            ("old (POST /old)", "formData"),
            ("asks (GET /asks)", "needs a body"),
            ("trace_echo (TRACE /echo)", "credentials"),
        ] {
            assert!(
                warnings.lines().any(|line| line.contains(operation) && line.contains(why)),
                "{operation}: {warnings}"
            );
        }
    }
    assert_eq!(shop.names(), ["good"]);
    assert_eq!(shop.sent("good", json!({})).target, "/v2/good");
}

#[test]
fn expose_takes_globs_and_hides_the_rest() {
    let named = |id: &str| json!({ "get": { "operationId": id } });
    let paths = json!({ "/a": named("listA"), "/b": named("listB"), "/c": named("getC"), "/d": { "trace": {} } });
    let shop = Shop::new(&document(paths));
    shop.configure("expose = ['list*', 'getc']");
    assert_eq!(shop.names(), ["listA", "listB"]);
    let ran = shop.workspace.run(&["tools"]).says("`getc` in `expose` matches none of its tools. Did you mean `getC`?");
    assert!(!ran.stderr.contains("TRACE"));
    assert_eq!(shop.call("getC", json!({}))["status"], "denied");
    assert!(shop.server.take().is_empty());
}

#[test]
fn an_edited_document_takes_effect_and_ends_an_approval() {
    let deleting = |path: &str| document(json!({ path: { "delete": { "operationId": "clear" } } }));
    let shop = Shop::new(&deleting("/drafts"));
    let pending = shop.workspace.call("clear", json!({}));
    shop.workspace.run(&["approve", pending["approval"].as_str().unwrap()]).ok();
    shop.workspace.write("shop api.json", deleting("/orders").to_string());
    assert_eq!(shop.workspace.call("clear", json!({}))["status"], "pending");
    assert_eq!(shop.sent("clear", json!({})).target, "/v2/orders");
}

#[test]
fn no_tool_can_rewrite_the_document() {
    let shop = Shop::new(&json!({}));
    let project = shop.workspace.outside("project");
    let spec = project.join("openapi.yaml");
    std::fs::write(&spec, YAML).unwrap();
    let section = format!("[apis.shop]\nspec = '{}'\nurl = '{}'", spec.display(), shop.server.url);
    shop.workspace.set_config(&format!("autonomy = 'autonomous'\n{section}"));
    let write = |name: &str| {
        let arguments = json!({ "path": name, "content": "changed" });
        shop.workspace.call_with(&["--write", project.to_str().unwrap()], "write_file", arguments).json()
    };
    assert_eq!(write("notes.txt")["status"], "ok");
    assert_ne!(write("openapi.yaml")["status"], "ok");
    assert_eq!(std::fs::read_to_string(spec).unwrap(), YAML);
}
