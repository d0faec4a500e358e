//! The parts of the Rust SDK that no bundled tool uses.

use toolward_sdk::{Context, Json, Output, Result, Value, data, export, http, json, log, progress, state, tool, tools};

#[data]
#[serde(rename_all = "snake_case")]
enum Size {
    Small,
    Large,
}

#[data]
struct Parcel {
    size: Size,
    title: String,
}

#[data]
struct Label {
    sender: String,
    parcels: Vec<Parcel>,
}

/// Prints a label
/// for some parcels.
#[tool(risk = "safe", name = "print-label", version = "2.1.0")]
fn label(
    /// What is
    /// sent.
    parcels: Vec<Parcel>,
    context: &Context,
    #[serde(default)] r#type: u32,
) -> Json<Label> {
    Json(Label { sender: format!("{} {type}", context.user), parcels })
}

/// Returns every kind of content.
#[tool(risk = "safe")]
fn picture() -> Output {
    log::warn("drawing");
    progress(1.0, Some(1.0), None);
    let link = json!({ "type": "resource_link", "uri": "file:///dot.png", "name": "dot" });
    Output::new().text("A dot:").blob("image/png", [1, 2, 3]).other(&link).structured(&json!({ "dots": 1 }))
}

/// Keeps a sum under a new key, forgets the one before, and lists what is kept.
#[tool(risk = "low", needs = ["state:write", "tool:calculator"])]
fn keep(expression: String) -> Result<String> {
    let sum = tools::call("calculator", &json!({ "expression": expression }))?.text;
    let before = state::keys("sum/")?;
    before.iter().try_for_each(|key| state::delete(key))?;
    state::set(&format!("sum/{sum}"), &expression)?;
    Ok(format!("{before:?} then {:?}", state::keys("")?))
}

/// Posts a long text as JSON, and returns the length of the text in the answer.
#[tool(risk = "high", needs = ["http:write"])]
fn post(url: String) -> Result<usize> {
    let answer: Value = http::post(url).json(&json!({ "text": "x".repeat(300_000) })).send()?.ok()?.json()?;
    Ok(answer["text"].as_str().map_or(0, str::len))
}

export!(label, picture, keep, post);
