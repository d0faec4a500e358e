//! What both SDKs must do alike.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use super::with_probe;
use crate::{
    authoring::{assert_mentions, weather},
    support::mirror::Mirror,
};

macro_rules! in_both {
    ($($behaviour:ident),+ $(,)?) => {
        mod python {
            $(#[test]
            #[ignore = "needs Python with pip"]
            fn $behaviour() { super::$behaviour(&super::super::PYTHON) })+
        }
        mod typescript {
            $(#[test]
            #[ignore = "needs Node.js with npm"]
            fn $behaviour() { super::$behaviour(&super::super::TYPESCRIPT) })+
        }
    };
}

in_both![
    an_exception_becomes_a_failure_with_its_message,
    an_endless_loop_meets_a_limit,
    randomness_time_and_variables_are_fresh_in_every_call,
    only_granted_files_are_in_reach,
    state_lasts_and_other_tools_can_be_called,
    requests_go_through_the_gateway,
    bytes_are_returned_as_a_blob,
];

fn an_exception_becomes_a_failure_with_its_message(wasm: &[u8]) {
    let workspace = with_probe(wasm, "tools.fail.retries = 1");
    for (how, status) in [("invalid", "invalid"), ("retryable", "failed"), ("fatal", "failed")] {
        let result = workspace.call("fail", json!({"how": how}));
        assert_eq!(result["status"], status, "{result}");
        assert_mentions(&result, &format!("on purpose: {how}"));
    }
    assert_eq!(workspace.retried(), [json!({"how": "retryable"})]);

    // The operator is told where it happened, and the model only what.
    let uncaught = workspace.call_with(&[], "fail", json!({"how": "uncaught"})).exits(1);
    assert_eq!(uncaught.json()["status"], "failed");
    assert!(uncaught.json()["text"].as_str().unwrap().ends_with("Error: on purpose: uncaught"), "{uncaught:?}");
    uncaught.says("log: ");
}

fn an_endless_loop_meets_a_limit(wasm: &[u8]) {
    let result = with_probe(wasm, "limits.fuel = 500_000_000").call("spin", json!({}));
    assert_eq!([&result["status"], &result["limit"]], ["limit", "fuel"], "{result}");
}

fn randomness_time_and_variables_are_fresh_in_every_call(wasm: &[u8]) {
    let workspace = with_probe(wasm, "");
    let draw = |greeting: &str| {
        workspace.set_config(&format!("[components.probe]\nenv = {{ GREETING = \"{greeting}\" }}"));
        let before = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let fresh = workspace.call("fresh", json!({}))["structured"].take();
        assert!(fresh["now"].as_f64().unwrap() >= before as f64, "{fresh}");
        assert_eq!(fresh["env"], greeting);
        fresh["random"].as_array().unwrap().clone()
    };
    let (first, second) = (draw("hello"), draw("héj"));
    assert!(first.len() >= 3);
    for (one, other) in first.iter().zip(&second) {
        assert_ne!(one, other, "{first:?} and {second:?}");
    }
}

fn only_granted_files_are_in_reach(wasm: &[u8]) {
    let grants = "[components.probe]\nfiles = [{ path = \"in\" }, { path = \"out\", at = \"/my/out\", write = true }]";
    let workspace = with_probe(wasm, grants);
    workspace.write("in/a b.txt", format!("\u{feff}{}", "é".repeat(700_000)));
    workspace.write("out/old.txt", "");
    let secret = workspace.write("secret.txt", "not granted");
    let shout = |source: &str, target: &str| workspace.call("shout", json!({"source": source, "target": target}));
    assert_eq!(shout("/in/a b.txt", "/my/out/new.txt")["structured"], json!(["new.txt", "old.txt"]));
    assert!(workspace.read_text("out/new.txt") == "É".repeat(700_000));
    for (source, target) in [
        (secret.to_str().unwrap(), "/my/out/leak.txt"),
        ("/in/../secret.txt", "/my/out/leak.txt"),
        ("/in/a b.txt", "/in/leak.txt"),
    ] {
        assert_eq!(shout(source, target)["status"], "failed");
    }
    assert_mentions(&shout("/in/absent.txt", "/my/out/leak.txt"), "/in/absent.txt");
    assert!(!workspace.dir.join("out/leak.txt").exists() && !workspace.dir.join("in/leak.txt").exists());
}

fn state_lasts_and_other_tools_can_be_called(wasm: &[u8]) {
    let workspace = with_probe(wasm, "");
    workspace.write("tools/weather.wasm", weather(json!({})));
    let refused = workspace.call("tally", json!({}));
    assert_eq!(refused["status"], "failed");
    assert_mentions(&refused, "state");
    workspace.set_config("autonomy = \"autonomous\"\n[components.probe]\nstate = \"shared\"\ntools = [\"weather\"]");
    assert_eq!(workspace.call("tally", json!({}))["structured"], json!({"count": 1, "keys": ["count"]}));
    assert_eq!(workspace.call("tally", json!({}))["structured"]["count"], 2);
    assert_eq!(workspace.call("relay", json!({"name": "weather"}))["text"], "ran");
    assert_eq!(workspace.call("relay", json!({"name": "spin"}))["text"], "denied");
}

fn requests_go_through_the_gateway(wasm: &[u8]) {
    let mirror = Mirror::start();
    let [server, _] = &mirror.addresses;
    let workspace = with_probe(wasm, &mirror.grants("probe"));
    let send = |path: &str, body: Option<&str>| {
        workspace.call("send", json!({"url": format!("{server}{path}"), "body": body}))
    };
    let seen = |path, body| {
        let result = send(path, body);
        assert_eq!(result["structured"]["status"], 200, "{result}");
        result["structured"]["body"].clone()
    };
    assert_eq!(seen("/api/é?q=a b", None), json!(["GET", "/api/%C3%A9?q=a%20b", "yes", true, ""]));
    let long = "é".repeat(100_000);
    assert!(seen("/api/x", Some(&long)) == json!(["POST", "/api/x", "yes", true, long]));
    assert_eq!(seen("/api/moved", Some("sent")), json!(["GET", "/api/here", "yes", true, ""]));
    assert_eq!(seen("/api/kept", Some("sent")), json!(["POST", "/api/here", "yes", true, "sent"]));
    for path in ["/private", "/api/away"] {
        let refused = send(path, None);
        assert_eq!(refused["status"], "failed", "{refused}");
        assert_mentions(&refused, &format!("may not GET {server}/private"));
    }
}

fn bytes_are_returned_as_a_blob(wasm: &[u8]) {
    assert_eq!(with_probe(wasm, "").call("picture", json!({}))["text"], "[image/png, 5 bytes]");
}
