//! Takes many steps on files in one call, knowing nothing of how the host applies them.

mod steps;

use std::{fs, time::Duration};

use toolward_sdk::{Failure, Result, export, tool, tools};

/// Each step is an act, a path, and a second path or some text.
type Steps = Vec<(String, String, String)>;

/// Takes the steps, and returns a line for each.
#[tool(risk = "low", needs = ["files:write"])]
fn shuffle(steps: Steps) -> Result<String> {
    run(&steps)
}

/// The same, for a call that may also call another tool.
#[tool(risk = "low", needs = ["files:write", "tool:change"])]
fn delegate(steps: Steps) -> Result<String> {
    run(&steps)
}

fn run(steps: &Steps) -> Result<String> {
    let mut lines = Vec::new();
    for (act, path, other) in steps {
        let found = match act.as_str() {
            "fail" => return Err(Failure::failed("as asked")),
            "crash" => panic!("as asked"),
            "hang" => loop {
                std::thread::sleep(Duration::from_secs(1));
            },
            "wait-for" => {
                while fs::metadata(path).is_err() {
                    std::thread::sleep(Duration::from_millis(10));
                }
                "done".into()
            }
            "change" => {
                let arguments: toolward_sdk::Value = other.parse()?;
                tools::call("change", &arguments).map_or_else(|error| error.message, |reply| reply.text)
            }
            _ => steps::take(act, path, other),
        };
        lines.push(found);
    }
    Ok(lines.join("\n"))
}

export!(shuffle, delegate);
