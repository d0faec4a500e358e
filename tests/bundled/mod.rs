//! The bundled tools, the Rust SDK and the demo.

mod arranging;
mod calculator;
mod demo;
mod encodings;
mod files;
mod knowledge_base;
mod project;
mod sdk;
mod server;
mod web;

use serde_json::Value;

/// The text of a call's result, which must have this status.
#[track_caller]
fn text(result: Value, status: &str) -> String {
    assert_eq!(result["status"], status, "{result:#}");
    result["text"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_says(result: Value, status: &str, words: &str) {
    let text = text(result, status);
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
