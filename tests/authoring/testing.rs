//! `toolward test`.

use std::{io::ErrorKind, net::TcpListener};

use serde_json::json;

use super::{command_declaring, declaration};
use crate::support::{Ran, Workspace};

fn test(workspace: &Workspace, calls: &str) -> Ran {
    workspace.write("toolward.test.toml", calls);
    workspace.run(&["test"])
}

fn with_policy() -> Workspace {
    let workspace = Workspace::new().config(
        r#"
        tools.note.max_calls = 2
        [[rules]]
        id = "capital"
        tool = "weather"
        when = "args.city == 'Paris'"
        then = "ask"
        approvers = ["bob", "carol"]
        approvals = 2
        [[rules]]
        id = "guests"
        tool = "*"
        when = "'guests' in groups"
        then = "deny"
        "#,
    );
    let tools = [declaration("weather", json!({})), declaration("note", json!({"risk": "low"}))];
    workspace.write("tools/weather.wasm", command_declaring(&tools));
    workspace
}

#[test]
fn a_policy_is_tested_with_its_people_sessions_and_taint_and_nothing_is_recorded() {
    let workspace = with_policy();
    let calls = r#"calls = [
        { tool = "weather", arguments = { city = "Oslo" }, decision = "allow", text = "ran" },
        { tool = "weather", arguments = '{"city": 1, "x": null', status = "invalid" },
        { tool = "weather", arguments = { city = "Oslo" }, groups = ["guests"], decision = "deny", rule = "guests" },
        { tool = "weather", arguments = { city = "Paris" }, approved_by = ["bob", "dave"], status = "pending" },
        { tool = "weather", arguments = { city = "Paris" }, user = "bob", approved_by = ["bob", "carol"], status = "pending" },
        { tool = "weather", arguments = { city = "Paris" }, approved_by = ["bob", "carol"], rule = "capital", status = "ok" },
        { tool = "note", session = "one" },
        { tool = "note", session = "one", tainted = true, decision = "ask", approved_by = ["tester"], status = "ok" },
        { tool = "note", session = "one", decision = "deny", contains = ["max_calls", "2"] },
        { tool = "note", decision = "allow" },
    ]"#;
    test(&workspace, &format!("\u{feff}{}", calls.replace('\n', "\r\n"))).ok().says("10 passed, 0 failed");
    assert!(workspace.audit(&[]).is_empty());
}

#[test]
fn every_expectation_can_miss_and_says_where() {
    let workspace = with_policy();
    let cases = [
        (r#"decision = "deny""#, r#"decision: expected "deny", got "allow""#),
        (r#"rule = "capital""#, r#"rule: expected "capital", got none"#),
        (r#"status = "failed""#, r#"status: expected "failed", got "ok""#),
        (r#"groups = ["guests"]"#, r#"status: expected "ok", got "denied""#),
        (r#"text = "ra""#, r#"text: expected "ra", got "ran""#),
        (r#"contains = "walk""#, r#""walk" is not in "ran""#),
        ("structured = { a = 1 }", r#"structured: expected {"a":1}, got none"#),
        (r#"requests = ["GET https://a.example/"]"#, "got []"),
    ];
    let calls: String = cases.iter().map(|(line, _)| format!("[[calls]]\ntool = \"note\"\n{line}\n")).collect();
    let ran = test(&workspace, &format!("{calls}[[calls]]\ntool = \"nots\"\ndecision = \"deny\"")).exits(1);
    let ran = cases.iter().fold(ran, |ran, (_, miss)| ran.says(miss));
    ran.says("toolward.test.toml:4)").says("there is no tool `nots`").says("0 passed, 9 failed");
    assert_eq!(workspace.run(&["test", "--json"]).exits(1).json()[1]["line"], 4);

    test(&workspace, "[[calls]]\ntool = \"note\"\ndecission = \"deny\"").exits(2).says("decission");
    test(&workspace, "# Nothing yet.").exits(2).says("tests nothing");
    workspace.run(&["test", "absent.toml"]).exits(2).says("[[calls]]");
}

#[test]
fn a_test_reaches_no_secret_no_server_and_no_real_file() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let workspace = Workspace::on_sqlite().init().config(&format!(
        r#"
        store = "${{DATABASE_URL}}"
        approvals.webhook = "{url}/hook"
        servers.remote.url = "{url}/mcp"
        components.files.files = [{{ path = "docs" }}, {{ path = "out", write = true }}]
        components.fetch.http = [{{ url = "${{SITE}}/*", headers = {{ Authorization = "Bearer ${{TOKEN}}" }} }}]
        components.web_search.env.SEARXNG_URL = "${{SEARCH}}"
        "#
    ));
    workspace.write(".env", "TOKEN=the-real-token\nSEARCH=the-real-value");
    workspace.write("docs/real.txt", "real");
    workspace.write("out/kept.txt", "mine");
    let calls = format!(
        r#"
        env.SITE = "{url}"
        files."out/draft.txt" = "one"
        http = [{{ url = "{url}/orders/*", body = {{ id = 7 }} }}, {{ url = "{url}/old", status = 410, body = "Gone." }}]
        calls = [
            {{ tool = "fetch", arguments.url = "{url}/orders/7", text = '{{"id":7}}', requests = ["GET {url}/orders/7"] }},
            {{ tool = "fetch", arguments.url = "{url}/old", status = "invalid", contains = "Gone." }},
            {{ tool = "web_search", arguments.query = "a", status = "failed", contains = "placeholder-for-SEARCH" }},
            {{ tool = "read_file", arguments.path = "real.txt", text = "real" }},
            {{ tool = "write_file", arguments = {{ path = "/out/kept.txt", content = "x" }}, files."out/kept.txt" = "x" }},
            {{ tool = "delete_file", arguments.path = "/out/draft.txt", tainted = true, status = "pending" }},
            {{ tool = "read_file", arguments.path = "/out/draft.txt", text = "one" }},
            {{ tool = "fetch", arguments.url = "{url}/other", files."out/kept.txt" = "y" }},
        ]"#
    );
    let ran = test(&workspace, &calls).exits(1).says("7 passed, 1 failed").says("`toolward pin remote`");
    ran.says(&format!("no [[http]] answers GET {url}/other")).says(r#"out/kept.txt: expected "y", got "x""#);
    assert_eq!(workspace.read_text("out/kept.txt"), "mine");
    assert!(!workspace.dir.join(".toolward/changes").exists());
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    test(&workspace, "calls = [{ tool = \"fetch\" }]").exits(2).says("[env]");
    test(&workspace, &calls.replace("out/draft.txt\" =", "out/../x\" =")).exits(2).says("in no folder that is granted");
}

#[test]
fn a_pinned_server_and_a_command_are_decided_on_and_not_started() {
    let upstream = with_policy();
    let serve = json!([env!("CARGO_BIN_EXE_toolward"), "--dir", upstream.dir, "serve"]);
    let workspace = Workspace::new().config(&format!(
        r#"
        servers.other = {{ command = {serve}, sandbox = false }}
        commands.mark = {{ description = "Leaves a mark.", command = ["touch", "mark"], sandbox = false }}
        "#
    ));
    workspace.run(&["pin"]).ok();
    let calls = r#"calls = [
        { tool = "weather", decision = "ask", approved_by = ["tester"], contains = "does not run" },
        { tool = "mark", decision = "ask", approved_by = ["tester"], contains = "does not run" },
    ]"#;
    test(&workspace, calls).ok();
    assert!(upstream.audit(&[]).is_empty() && !workspace.dir.join("mark").exists());
}

#[test]
fn an_api_is_answered_from_the_file_too() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let workspace = Workspace::new().config(&format!(r#"apis.shop = {{ spec = "shop.json", url = "{url}" }}"#));
    let operation = json!({"operationId": "listOrders", "responses": {"200": {"description": "The orders."}}});
    let spec = json!({"openapi": "3.1.0", "info": {"title": "Shop", "version": "1"}, "paths": {"/orders": {"get": operation}}});
    workspace.write("shop.json", spec.to_string());
    let calls = r#"
        http = [{ url = "URL/orders", method = "get", body = [{ id = "A-17" }] }]
        calls = [{ tool = "listOrders", contains = "A-17", requests = ["GET URL/orders"] }]"#;
    test(&workspace, &calls.replace("URL", &url)).ok();
}
