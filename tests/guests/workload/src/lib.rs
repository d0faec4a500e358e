//! Work for the benchmarks. Each tool returns a count, which the benchmark checks.

use std::fs;

use toolward_sdk::{Failure, Result, export, http, state, tool};

/// Measures a text.
#[tool(risk = "safe")]
fn length(text: String) -> String {
    text.len().to_string()
}

/// Does nothing, as a call that could change something.
#[tool(risk = "low")]
fn touch(text: String) -> String {
    text
}

/// Reads a file many times.
#[tool(risk = "safe", needs = ["files:read"])]
fn read(path: String, times: usize) -> Result<String> {
    let sizes = (0..times).map(|_| fs::read(format!("/data/{path}")).map(|bytes| bytes.len()));
    Ok(sizes.sum::<std::io::Result<usize>>().map_err(Failure::failed)?.to_string())
}

/// Writes a file many times.
#[tool(risk = "low", needs = ["files:write"])]
fn write(path: String, size: usize, times: usize) -> Result<String> {
    let bytes = vec![b'x'; size];
    (0..times).try_for_each(|_| fs::write(format!("/data/{path}"), &bytes)).map_err(Failure::failed)?;
    Ok((size * times).to_string())
}

/// Fetches a URL many times.
#[tool(risk = "safe", needs = ["http:read"])]
fn get(url: String, times: usize) -> Result<String> {
    Ok((0..times).map(|_| Ok(http::get(&url).send()?.body.len())).sum::<Result<usize>>()?.to_string())
}

/// Reads and then writes each of many keys.
#[tool(risk = "low", needs = ["state:write"])]
fn update(keys: usize) -> Result<String> {
    for key in (0..keys).map(|key| key.to_string()) {
        state::set(&key, &(state::get::<u64>(&key)?.unwrap_or(0) + 1))?;
    }
    Ok(keys.to_string())
}

export!(length, touch, read, write, get, update);
