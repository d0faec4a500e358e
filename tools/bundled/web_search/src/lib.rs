//! Searches the web through the JSON API of a SearXNG server.

use toolward_sdk::{Failure, Result, Value, export, http, tool};

const MAX_SNIPPET_BYTES: usize = 500;

/// Searches the web.
#[tool(risk = "safe", idempotent, needs = ["http:read", "env:SEARXNG_URL"])]
fn web_search(
    #[schemars(length(min = 1, max = 2000))] query: String,
    #[schemars(range(min = 1, max = 20))] limit: Option<usize>,
) -> Result<String> {
    let base = std::env::var("SEARXNG_URL")
        .map_err(|_| Failure::fatal("not permitted: no search server has been granted, as SEARXNG_URL"))?;
    let endpoint = format!("{}/search", base.trim().trim_end_matches('/').trim_end_matches("/search"));
    let request = http::get(endpoint).query("q", &query).query("format", "json");
    let response = request.header("accept", "application/json").send().map_err(|failure| match failure {
        // Only the query comes from the model, so no other query will do better.
        Failure::InvalidInput(cause) => Failure::Fatal(format!("SEARXNG_URL is wrong: {cause}")),
        other => other,
    })?;
    let refusal = |cause| Err(Failure::fatal(format!("the search server answered HTTP {}: {cause}", response.status)));
    let answer: Value = match response.status {
        401 | 403 => return refusal("it refuses these credentials, or its JSON format is turned off"),
        300..=399 | 404 => return refusal("SEARXNG_URL is not the address of a SearXNG server"),
        _ => response.ok()?.json()?,
    };

    let results = answer["results"].as_array().ok_or_else(|| Failure::failed("the answer is not SearXNG's"))?;
    if results.is_empty() && answer["unresponsive_engines"].as_array().is_some_and(|engines| !engines.is_empty()) {
        return Err(Failure::retryable("there were no results, and some search engines did not answer"));
    }
    let entry = |(result, place): (&Value, usize)| {
        let url = result["url"].as_str().unwrap_or_default();
        format!("[{place}] {}\n{url}\n{}", one_line(&result["title"]), one_line(&result["content"])).trim().to_owned()
    };
    let entries: Vec<_> = results.iter().take(limit.unwrap_or(8)).zip(1..).map(entry).collect();
    Ok(if entries.is_empty() { "No results. Try other words.".to_owned() } else { entries.join("\n\n") })
}

fn one_line(value: &Value) -> String {
    let text = value.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    if text.len() > MAX_SNIPPET_BYTES {
        format!("{}…", &text[..text.floor_char_boundary(MAX_SNIPPET_BYTES)])
    } else {
        text
    }
}

export!(web_search);
