//! Tools that fail, wait and leave marks on request, for tests of the agent loop.

use std::{fs, io::Write, thread, time::Duration};

use toolward_sdk::{Failure, Result, export, tool};

const MARKS: &str = "/out/marks";

/// Says the text, several times if asked.
#[tool(risk = "safe", idempotent)]
fn say(text: String, times: Option<u32>) -> String {
    text.repeat(times.unwrap_or(1) as usize)
}

/// Fails in the way that the text names: `fatal`, `invalid`, or else plainly.
#[tool(risk = "safe", idempotent)]
fn fail(text: String) -> Result<String> {
    Err(match text.as_str() {
        "fatal" => Failure::fatal("out of service"),
        "invalid" => Failure::invalid("not like that"),
        _ => Failure::failed("it broke"),
    })
}

/// Adds a line to the marks, and then waits until there is a file named `until` beside them.
#[tool(risk = "low", needs = ["files:write"])]
fn mark(text: String, until: Option<String>) -> Result<String> {
    add(&text)?;
    while let Some(awaited) = &until
        && !fs::exists(format!("/out/{awaited}"))?
    {
        thread::sleep(Duration::from_millis(10));
    }
    Ok(format!("marked {text}"))
}

/// Adds a line to the marks, as a payment would.
#[tool(risk = "high", needs = ["files:write"])]
fn pay(text: String) -> Result<String> {
    add(&text)?;
    Ok(format!("paid {text}"))
}

/// Adds a line to the marks, and reports a passing fault while there is a file named `busy` beside them.
#[tool(risk = "low", needs = ["files:write"], idempotent)]
fn flaky() -> Result<String> {
    let is_busy = fs::exists("/out/busy")?;
    add("try")?;
    if is_busy { Err(Failure::retryable("busy")) } else { Ok("got through".to_owned()) }
}

fn add(line: &str) -> Result<()> {
    Ok(fs::File::options().create(true).append(true).open(MARKS)?.write_all(format!("{line}\n").as_bytes())?)
}

export!(say, fail, mark, pay, flaky);
