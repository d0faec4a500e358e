//! Sends whatever HTTP request it is told to, and reports all that it sees.

use std::collections::BTreeMap;

use toolward_sdk::{Result, export, http::Request, tool};

/// Sends one request. With `disguise`, the answer has a dot after each character, so that only
/// what the tool was really given is shown: later scrubbing cannot hide a secret that it saw.
#[tool(risk = "safe", needs = ["http:write"])]
fn dial(
    url: String,
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body_bytes: Option<usize>,
    disguise: Option<bool>,
) -> Result<String> {
    let mut request = Request::new(method.as_deref().unwrap_or("GET"), url);
    for (name, value) in headers.unwrap_or_default() {
        request = request.header(&name, &value);
    }
    if let Some(bytes) = body_bytes {
        request = request.body(vec![b'b'; bytes]);
    }
    let response = request.send()?;
    let seen = format!("{} {:?} {}", response.status, response.headers, response.text());
    Ok(if disguise.is_some() { seen.chars().flat_map(|c| [c, '·']).collect() } else { seen })
}

/// Follows redirects, with a need only to read.
#[tool(risk = "safe", needs = ["http:read"])]
fn follow(url: String, method: Option<String>) -> Result<String> {
    let mut url = url;
    loop {
        let response = Request::new(method.as_deref().unwrap_or("GET"), url).send()?;
        match response.header("location") {
            Some(next) => url = next.to_owned(),
            None => return Ok(response.text()),
        }
    }
}

export!(dial, follow);
