//! `find_tools` and `call_tool`, in the loop and under `serve --search`.

use serde_json::{Value, json};

use super::{Shop, document};
use crate::{
    agent::{
        mock::{Mock, Wire, call, say},
        served,
    },
    mcp::serving::{LEGACY, Piped, text},
    support::Ran,
};

const RESTRICTIONS: &str = "
[tools.listRefunds]
users = ['bob']
[[rules]]
tool = 'getInvoice'
when = \"args.id == 'secret'\"
then = 'deny'
";

/// `count` operations that no test looks for.
fn filler(name: &str, count: usize) -> Value {
    (0..count).map(|n| (format!("/{name}{n}"), json!({ "get": { "operationId": format!("{name}{n}") } }))).collect()
}

/// An API of 100 operations.
fn large_shop() -> Shop {
    let described = |id: &str, summary: &str| json!({ "operationId": id, "summary": summary });
    let field = json!({ "type": "string", "description": "A long story. ".repeat(30) });
    let fields: Value = (0..40).map(|n| (format!("field{n}"), field.clone())).collect();
    let mut create = described("createInvoice", "Create an invoice");
    create["requestBody"] = json!({ "content": { "application/json": { "schema": { "properties": fields } } } });
    let mut paths = filler("other", 95);
    paths["/invoices"] = json!({ "get": described("listInvoices", "List invoices"), "post": create });
    paths["/invoices/{id}"] = json!({ "get": described("getInvoice", "Get an invoice"), "delete": described("deleteInvoice", "Delete an invoice") });
    paths["/refunds"] = json!({ "get": described("listRefunds", "List refunds") });
    let shop = Shop::new(&document(paths));
    shop.configure(RESTRICTIONS);
    shop
}

/// Adds an API of `count` operations, and returns its section.
fn further_api(shop: &Shop, name: &str, count: usize) -> String {
    shop.workspace.write(name, document(filler(name, count)).to_string());
    format!("[apis.{name}]\nspec = '{name}'\nurl = '{}'\n", shop.server.url)
}

fn serve(shop: &Shop, flags: &[&str]) -> Piped {
    Piped::spawn(shop.workspace.command(&["serve"]).args(flags)).greet(LEGACY, json!({}))
}

fn found(client: &mut Piped, query: &str) -> Vec<Value> {
    let result: Value = serde_json::from_str(text(&client.call("find_tools", json!({ "query": query })))).unwrap();
    result["tools"].as_array().unwrap().clone()
}

fn wrapped(name: &str, arguments: Value) -> Value {
    json!({ "name": name, "arguments": arguments })
}

fn audited(shop: &Shop) -> Vec<String> {
    let records = shop.workspace.audit(&[]).into_iter().filter(|record| record["status"] != "started");
    records.map(|record| format!("{} {}", record["tool"], record["status"]).replace('"', "")).collect()
}

#[test]
fn past_64_tools_whole_sources_are_listed_smallest_first() {
    let shop = Shop::new(&document(filler("shop", 40)));
    let count = |names: &[String], source: &str| names.iter().filter(|name| name.starts_with(source)).count();
    let listed = |flags: &[&str]| {
        let names = serve(&shop, flags).tool_names();
        ["shop", "small", "tiny", "find_tools", "call_tool"].map(|source| count(&names, source))
    };
    shop.configure(&further_api(&shop, "small", 24));
    assert_eq!(listed(&["--search"]), [40, 24, 0, 0, 0]);
    shop.configure(&(further_api(&shop, "small", 24) + &further_api(&shop, "tiny", 1)));
    assert_eq!(listed(&["--search"]), [0, 24, 1, 1, 1]);
    assert_eq!(listed(&[]), [40, 24, 1, 0, 0]);
    assert_eq!(listed(&["--search", "--tools", "s*"]), [40, 24, 0, 0, 0]);
}

#[test]
fn a_search_finds_by_meaning_and_never_finds_a_hidden_tool() {
    let shop = large_shop();
    let mut client = serve(&shop, &["--search"]);
    let before = client.ask("tools/list", json!({}));
    for (query, name) in
        [("remove an invoice", "deleteInvoice"), ("all invoices", "listInvoices"), ("new invoice", "createInvoice")]
    {
        assert_eq!(found(&mut client, query)[0]["name"], name);
    }
    for query in ["refunds", "listRefunds"] {
        assert!(!json!(found(&mut client, query)).to_string().contains("efund"));
    }
    assert_eq!(client.call("find_tools", json!({}))["isError"], true);
    assert_eq!(client.ask("tools/list", json!({}))["result"], before["result"]);
    assert_eq!(found(&mut serve(&shop, &["--search", "--user", "bob"]), "refunds")[0]["name"], "listRefunds");
    assert!(found(&mut serve(&shop, &["--search", "--tools", "other*"]), "invoice").is_empty());
}

#[test]
fn a_long_schema_is_shortened_among_others_and_whole_by_name() {
    let shop = large_shop();
    let mut client = serve(&shop, &["--search"]);
    let short = found(&mut client, "create an invoice").remove(0);
    assert!(short["shortened"] == true && short.to_string().len() < 3000);
    assert_eq!(short["input_schema"]["properties"]["body"]["properties"]["field39"]["type"], "string");
    let [whole] = found(&mut client, "createInvoice").try_into().unwrap();
    assert_eq!(whole["input_schema"], shop.tools()[0]["input_schema"]);
}

#[test]
fn over_mcp_the_gate_sees_the_real_tool() {
    let shop = large_shop();
    let mut client = serve(&shop, &["--search"]);
    let mut call = |arguments: Value| text(&client.call("call_tool", arguments)).to_owned();
    assert_eq!(call(wrapped("getInvoice", json!({ "id": "7" }))), r#"{"done":true}"#);
    assert!(call(wrapped("getInvoice", r#"{"id": "secret"}"#.into())).starts_with("denied"));
    assert!(call(wrapped("listRefunds", json!({}))).starts_with("denied"));
    assert!(call(wrapped("deleteInvoice", json!({ "id": "7" }))).starts_with("pending"));
    assert!(call(json!({ "name": "listInvoices", "state": "open" })).contains("takes only `name` and `arguments`"));
    assert_eq!(shop.server.take().len(), 1);
    assert_eq!(audited(&shop), ["getInvoice ok", "getInvoice denied", "listRefunds denied", "deleteInvoice pending"]);
}

#[test]
fn the_loop_finds_and_calls_a_tool_with_the_same_short_list_throughout() {
    for wire in Wire::ALL {
        let shop = large_shop();
        let acts = [
            call("find_tools", json!({ "query": "read an invoice" })),
            call("call_tool", wrapped("getInvoice", json!({ "id": "7" }))),
            call("call_tool", wrapped("getInvoice", json!({ "id": "secret" }))),
            call("call_tool", json!({ "id": "7" })),
            say("Done."),
        ];
        let mock = Mock::start(wire, acts);
        let report = Ran::of(&mut served(&shop.workspace, &mock)).json();
        assert_eq!(report["denied"][0]["tool"], "getInvoice", "{report}");
        let seen = mock.seen();
        assert_eq!(seen[0].tools, ["find_tools", "call_tool"]);
        assert!(seen.iter().all(|request| request.body["tools"] == seen[0].body["tools"]));
        for (result, expected) in seen[4].results.iter().zip(["getInvoice", "done", "denied", "takes only `name`"]) {
            assert!(result.contains(expected), "{wire:?}: {result}");
        }
        assert_eq!(audited(&shop)[..2], ["getInvoice ok", "getInvoice denied"]);
    }
}

#[test]
fn a_found_tool_that_asks_is_resumed_and_runs_once() {
    let shop = large_shop();
    let calls = json!([{ "tool": "call_tool", "arguments": wrapped("deleteInvoice", json!({ "id": "7" })) }]);
    let script = shop.workspace.write("script.json", json!([{ "calls": calls }, { "text": "{{result}}" }]).to_string());
    let report =
        shop.workspace.run(&["run", "--json", "a task", &format!("--model=script:{}", script.display())]).json();
    assert_eq!(report["status"], "pending");
    let approvals = shop.workspace.run(&["approvals", "--json"]).ok().json();
    assert_eq!(approvals[0]["tool"], "deleteInvoice");
    shop.workspace.run(&["approve", approvals[0]["id"].as_str().unwrap()]).ok();
    shop.workspace.run(&["run", "--resume", report["session"].as_str().unwrap()]).ok().says(r#"{"done":true}"#);
    let [request] = shop.server.take().try_into().unwrap();
    assert_eq!((request.method.as_str(), &*request.target), ("DELETE", "/v2/invoices/7"));
}

#[test]
fn no_tool_can_pose_as_one_of_the_two() {
    let named = |id: &str| json!({ "get": { "operationId": id } });
    let shop = Shop::new(&document(json!({ "/a": named("find_tools"), "/b": named("call_tool"), "/c": named("c") })));
    shop.workspace.run(&["tools"]).says("\"find_tools\" is refused: its name is the host's own");
    assert_eq!(shop.names(), ["c"]);
}
