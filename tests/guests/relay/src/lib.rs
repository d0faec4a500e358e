//! Calls other tools.

use toolward_sdk::{Value, export, tool, tools};

/// Calls each tool in turn with its arguments, and returns a line for each.
#[tool(risk = "safe", needs = [
    "tool:relay", "tool:echo", "tool:spin", "tool:pester", "tool:sleep", "tool:allocate", "tool:recurse", "tool:flood",
    "tool:explode", "tool:remember", "tool:change", "tool:follow", "tool:peek",
])]
fn relay(calls: Vec<(String, Value)>) -> String {
    let line = |(name, arguments): &(String, Value)| match tools::call(name, arguments) {
        Ok(reply) => format!("ok {}", reply.text),
        Err(error) => error.message.replace('\n', " "),
    };
    Vec::from_iter(calls.iter().map(line)).join("\n")
}

export!(relay);
