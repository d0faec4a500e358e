//! Tools that each exercise one thing that an MCP client can see.

use std::{hint::black_box, thread::sleep, time::Duration};

use toolward_sdk::{Context, Json, Output, data, export, json, progress, tool};

/// Reports that it has started, and then never returns.
#[tool(risk = "safe")]
fn spin() {
    progress(0.0, None, None);
    loop {
        black_box(());
    }
}

/// Reports that it has started, and then sleeps.
#[tool(risk = "safe")]
fn nap(ms: u64) -> &'static str {
    progress(0.0, None, None);
    sleep(Duration::from_millis(ms));
    "rested"
}

/// Reports each of these amounts as its progress.
#[tool(risk = "safe")]
fn report(steps: Vec<f64>) {
    for done in steps {
        progress(done, Some(10.0), Some("working"));
    }
}

/// Prints something that looks like a reply.
#[tool(risk = "safe")]
fn chatter() -> &'static str {
    println!("{}", json!({ "jsonrpc": "2.0", "id": 1, "result": { "content": [] } }));
    eprintln!("noise");
    "printed"
}

#[data]
struct Size {
    bytes: usize,
}

/// Measures a text.
#[tool(risk = "safe", idempotent, title = "Measure")]
fn measure(text: String) -> Json<Size> {
    Json(Size { bytes: text.len() })
}

/// Returns one block of each kind.
#[tool(risk = "safe")]
fn media() -> Output {
    Output::new()
        .text("caption")
        .blob("image/png", *b"png")
        .blob("audio/wav", *b"wav")
        .blob("application/pdf", *b"pdf")
        .other(&json!({ "type": "resource_link", "uri": "file:///notes.txt", "name": "notes" }))
        .other(&json!({ "type": "hologram" }))
}

/// Says who is calling.
#[tool(risk = "safe")]
fn whoami(context: &Context) -> String {
    format!("{} in {}", context.user, context.session)
}

/// Stands for a change that is easy to put back.
#[tool(risk = "low")]
fn jot(text: String) -> String {
    format!("jotted {text}")
}

/// Stands for a change that cannot be put back.
#[tool(risk = "high")]
fn ship(order: String) -> String {
    format!("shipped {order}")
}

export!(spin, nap, report, chatter, measure, media, whoami, jot, ship);
