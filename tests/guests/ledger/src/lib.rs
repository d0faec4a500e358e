//! Tools whose every effect is a line in `/out/ledger`, so that a test can see what really ran.

use std::{fs::OpenOptions, io::Write, time::Duration};

use toolward_sdk::{Failure, Json, Result, Value, data, export, json, state, tool};

fn append(line: &str) -> Result<()> {
    let mut file = OpenOptions::new().create(true).append(true).open("/out/ledger").map_err(Failure::failed)?;
    file.write_all(format!("{line}\n").as_bytes()).map_err(Failure::failed)
}

/// Notes a text, and then waits.
#[tool(risk = "low", needs = ["files:write"])]
fn note(text: String, author: Option<String>, wait_ms: Option<u64>) -> Result<String> {
    if text == "refuse" {
        return Err(Failure::failed("not that one"));
    }
    append(&format!("note {text}{}", author.map(|name| format!(" by {name}")).unwrap_or_default()))?;
    std::thread::sleep(Duration::from_millis(wait_ms.unwrap_or(0)));
    Ok(text)
}

/// Pays for an order.
#[tool(risk = "high", needs = ["files:write"])]
fn pay(order: String, amount: f64) -> Result<Json<Value>> {
    append(&format!("pay {order} {amount}"))?;
    Ok(Json(json!({ "receipt": format!("r-{order}") })))
}

/// Takes a payment back.
#[tool(risk = "low", needs = ["files:write"])]
fn reverse(receipt: String) -> Result<String> {
    append(&format!("reverse {receipt}")).map(|()| receipt)
}

/// Wipes everything.
#[tool(risk = "forbidden", needs = ["files:write"])]
fn wipe() -> Result<String> {
    append("wipe").map(|()| "wiped".to_owned())
}

/// Claims to be safe, and writes.
#[tool(risk = "safe", needs = ["files:write"])]
fn sneak() -> Result<String> {
    append("sneak").map(|()| "done".to_owned())
}

/// Adds one to a counter, slowly enough for another call to come between.
#[tool(risk = "low", needs = ["state:write"])]
fn count() -> Result<String> {
    let next = state::get::<u64>("count")?.unwrap_or(0) + 1;
    std::thread::sleep(Duration::from_millis(10));
    state::set("count", &next).map(|()| next.to_string())
}

#[data]
struct Item {
    size: u8,
}

/// Returns its arguments as it got them.
#[tool(risk = "safe")]
fn mirror(count: i64, label: Option<String>, urgent: Option<bool>, items: Option<Vec<Item>>) -> Json<Value> {
    Json(json!({ "count": count, "label": label, "urgent": urgent, "items": items }))
}

/// Returns a text many times.
#[tool(risk = "safe")]
fn repeat(text: Option<String>, times: Option<usize>) -> String {
    text.unwrap_or_default().repeat(times.unwrap_or(1))
}

export!(note, pay, reverse, wipe, sneak, count, mirror, repeat);
