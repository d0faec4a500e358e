//! What a client is shown of tools and their results.

use serde_json::{Value, json};

use super::serving::{LEGACY, MODERN, Piped, Served, modern, request, text, tool_call};
use crate::support::Workspace;

#[test]
fn the_list_carries_schemas_and_hints_that_follow_from_the_risk() {
    let workspace = Workspace::new().guest("mcp-probe").config("[tools.spin]\nrisk = \"forbidden\"\n");
    let listed = Piped::start(&workspace).ask("tools/list", json!({}));
    let tool = |name| listed["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
    let hints = |name| ["readOnlyHint", "destructiveHint"].map(|hint| tool(name).unwrap()["annotations"][hint].clone());
    assert_eq!([hints("measure"), hints("jot"), hints("ship")], [[true, false], [false, false], [false, true]]);
    let measure = tool("measure").unwrap();
    assert_eq!((&measure["title"], &measure["inputSchema"]["required"]), (&json!("Measure"), &json!(["text"])));
    assert_eq!(measure["outputSchema"]["properties"]["bytes"]["type"], "integer");
    assert!(tool("resume_call").is_some() && tool("spin").is_none());
}

#[test]
fn flags_narrow_the_list_and_the_calls() {
    let workspace = Workspace::new().guest("mcp-probe");
    let start = |flags: &[&str]| Piped::spawn(workspace.command(&["serve"]).args(flags)).greet(LEGACY, json!({}));
    let mut client = start(&["--tools", "m*,ship", "--autonomy", "read-only"]);
    assert_eq!(client.tool_names(), ["measure", "media", "resume_call"]);
    assert!(text(&client.call("whoami", json!({}))).starts_with("denied"));
    assert!(start(&["--autonomy", "chat"]).tool_names().is_empty());

    let mut client = start(&["--tools", "ship", "--on-ask", "deny"]);
    assert_eq!(client.tool_names(), ["ship"]);
    assert!(text(&client.call("ship", json!({ "order": "1" }))).starts_with("denied"));
}

#[test]
fn each_version_gets_only_the_blocks_that_it_has() {
    let workspace = Workspace::new().guest("mcp-probe");
    for (version, audio, link) in [
        ("2024-11-05", "resource", "text"),
        ("2025-03-26", "audio", "text"),
        ("2025-06-18", "audio", "resource_link"),
        (LEGACY, "audio", "resource_link"),
    ] {
        let result =
            Piped::spawn(&mut workspace.command(&["serve"])).greet(version, json!({})).call("media", json!({}));
        let kinds: Vec<&Value> = result["content"].as_array().unwrap().iter().map(|block| &block["type"]).collect();
        assert_eq!(kinds, ["text", "image", audio, "resource", link, "text"], "{version}");
        assert_eq!(result["content"][1], json!({ "type": "image", "data": "cG5n", "mimeType": "image/png" }));
        assert!(result.get("resultType").is_none());
    }
}

#[test]
fn the_newest_version_needs_no_handshake_and_checks_each_request() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = Piped::spawn(&mut workspace.command(&["serve"]));
    let discovered = client.ask("server/discover", modern(json!({}), &json!({})));
    assert!(discovered["result"]["supportedVersions"].as_array().unwrap().contains(&MODERN.into()));
    let call = tool_call("measure", json!({ "text": "héllo" }));
    for _ in 0..3 {
        let result = client.ask("tools/call", modern(call.clone(), &json!({})))["result"].take();
        assert_eq!((&result["resultType"], &result["structuredContent"]), (&json!("complete"), &json!({ "bytes": 6 })));
        assert_eq!(text(&result), r#"{"bytes":6}"#);
    }
    assert_eq!(client.ask("tools/call", call)["error"]["code"], -32602);
}

#[test]
fn refusals_and_failures_are_results_that_say_what_to_do() {
    let config = "[tools.spin]\nlimits = { time = \"100ms\" }\n[tools.measure]\ndry_run = true\n[tools.jot]\ndry_run = true\n\
                  [[rules]]\ntool = \"ship\"\nthen = \"deny\"\n";
    let workspace = Workspace::new().guest("mcp-probe").config(config);
    let mut client = Piped::start(&workspace);
    for (tool, arguments, status, says, is_error) in [
        ("whoam", json!({}), "invalid", "whoami", true),
        ("nap", json!({}), "invalid", "ms", true),
        ("ship", json!({ "order": "1" }), "denied", "denies this call", true),
        ("spin", json!({}), "limit", "time", true),
        ("resume_call", json!({}), "denied", "needs `id`", true),
        ("jot", json!({ "text": "a" }), "dry_run", "nothing was done", false),
        ("measure", json!({ "text": "a" }), "dry_run", "nothing was done", true),
    ] {
        let result = client.call(tool, arguments);
        assert!(result["isError"] == is_error && result["_meta"]["toolward/status"] == status, "{result}");
        assert!(text(&result).contains(says), "{result}");
    }
}

#[test]
fn progress_only_increases_and_comes_before_the_result() {
    let workspace = Workspace::new().guest("mcp-probe");
    let mut client = Piped::start(&workspace);
    let steps = json!({ "steps": [1, 4, 4, 2, 10] });
    let id =
        client.begin("tools/call", json!({ "name": "report", "arguments": steps, "_meta": { "progressToken": "p" } }));
    for done in [1.0, 4.0, 10.0] {
        let expected = json!({ "progressToken": "p", "progress": done, "total": 10.0, "message": "working" });
        assert_eq!(client.next()["params"], expected);
    }
    assert_eq!(client.next()["id"], id);
    assert_eq!(client.call("report", steps)["isError"], false);
}

#[test]
fn the_handshake_does_not_wait_for_the_tools_and_the_first_list_does() {
    let inner = Workspace::new().guest("basic");
    // This server holds up the load until the test lets it go.
    let command = ["sh", "-c", r#"while [ -e hold ]; do sleep 0.05; done; exec "$@""#, "sh"];
    let workspace = Workspace::new().guest("mcp-probe");
    workspace.set_config(&super::federation::toolward_server("slow", &command, &inner));
    let hold = workspace.write("hold", "");
    let (token, server) = (workspace.token("alice", &[]), Served::start(&workspace));
    let session = server.session(&token, json!({}));
    let mut client = Piped::start(&workspace);
    let listing = client.begin("tools/list", json!({}));
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
    assert!(!server.process.stderr().contains("server slow"), "the handshake waited until the load gave up");
    std::fs::remove_file(hold).unwrap();
    let listed = client.next();
    assert_eq!(listed["id"], listing);
    for listed in [listed, server.post(&token, Some(&session), &request(1, "tools/list", json!({}))).next()] {
        assert!(["\"echo\"", "\"measure\""].iter().all(|name| listed.to_string().contains(name)), "{listed}");
    }
}
