//! Calls other tools with what it reads of the clock, of chance and of a file.

use std::{
    hash::{BuildHasher, RandomState},
    time::UNIX_EPOCH,
};

use toolward_sdk::{Value, export, tool, tools};

/// Makes each call in turn, and returns a line for each. In the arguments, `LUCK` stands for the time and a random
/// number, and `PLAN` for the text of `/in/plan`.
#[tool(risk = "safe", needs = ["tool:*", "files:read", "http:write"])]
fn plan(calls: Vec<(String, Value)>) -> String {
    let luck = format!("{:?}-{}", UNIX_EPOCH.elapsed().unwrap_or_default(), RandomState::new().hash_one(0));
    let planned = std::fs::read_to_string("/in/plan").unwrap_or_default();
    let line = |(name, arguments): &(String, Value)| {
        let arguments = arguments.to_string().replace("LUCK", &luck).replace("PLAN", &planned);
        match tools::call(name, &arguments.parse::<Value>().unwrap_or_default()) {
            Ok(reply) => format!("ok {}", reply.text),
            Err(error) => error.message,
        }
    };
    Vec::from_iter(calls.iter().map(line)).join("\n")
}

export!(plan);
