//! Uses state, well and badly.

use toolward_sdk::{Failure, Result, export, state, tool};

/// Stores a value under each key, and then ends as `ending` says.
#[tool(risk = "low", needs = ["state:write"])]
fn stash(keys: Vec<String>, bytes: usize, ending: Option<String>) -> Result<String> {
    for key in &keys {
        state::set_bytes(key, &vec![b'v'; bytes])?;
    }
    match ending.as_deref() {
        Some("trap") => panic!("half way"),
        Some("fail") => Err(Failure::failed("half way")),
        _ => Ok(state::keys("")?.join(" ")),
    }
}

/// Adds one to a counter.
#[tool(risk = "low", needs = ["state:write"])]
fn count() -> Result<String> {
    let count = state::get::<u64>("count")?.unwrap_or(0) + 1;
    std::thread::sleep(std::time::Duration::from_millis(20));
    state::set("count", &count)?;
    Ok(count.to_string())
}

/// Lists the keys, with a need only to read. It first tries to delete `delete`, if that is given.
#[tool(risk = "safe", needs = ["state:read"])]
fn peek(delete: Option<String>) -> Result<String> {
    delete.as_deref().map(state::delete).transpose()?;
    Ok(state::keys("")?.join(" "))
}

export!(stash, count, peek);
