//! What a failed request means: what can be done about it, and what to tell the person.
//!
//! Servers have no common codes for these causes, and a gateway passes on any provider's words, so every
//! server's message is searched for all of the phrases.

use std::{error::Error, iter, time::Duration};

use http::HeaderMap;
use rig_core::{ProviderError, ProviderResponseError, http_client};
use serde_json::Value;
use toolward_policy::text::start_of;

use super::{endpoint::ModelEndpoint, tools::SentTools};

const MAX_QUOTE_BYTES: usize = 600;

const TOO_LONG: &[&str] = &[
    "context_length",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input token count",
    "maximum prompt length",
    "maximum model length",
    "model token limit",
    "range of input length",
    "reduce the length",
    "too large for model",
    "`inputs` tokens",
];
const UNREADABLE_CALL: &[&str] = &[
    "malformed_function_call",
    "malformed_response",
    "unexpected_tool_call",
    "tool_use_failed",
    "parsing tool call",
    "parse tool call",
    "failed to parse input",
    "xml syntax error",
];
const REASONING: &[&str] = &["`thinking`", "thinking block", "thought signature", "encrypted content"];
const IMAGES: &[&str] = &["image input", "support image", "multimodal", "process image"];
/// Comes with a 429, but no wait ends it.
const OUT_OF_CREDIT: &[&str] = &["insufficient_quota"];
/// How servers name a transient failure inside a stream that began well.
const TRANSIENT: &[&str] = &[
    "overloaded",
    "server_error",
    "api_error",
    "rate_limit",
    "rate limit",
    "too_many_requests",
    "resource_exhausted",
    "unavailable",
    "internal",
    "timeout",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailureCause {
    /// The same request may work later.
    Transient,
    /// The request is past the context window.
    TooLong,
    /// The model wrote a call that its server could not parse.
    UnreadableCall,
    /// The server does not accept reasoning that was sent back.
    Reasoning,
    /// The server refuses the definition of this tool.
    Tool(String),
    /// The server refuses something in the request, which may be an image.
    BadRequest,
    Other,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct RequestFailure {
    pub message: String,
    pub cause: FailureCause,
    /// How long the server asked us to wait.
    pub retry_after: Option<Duration>,
}

impl RequestFailure {
    pub fn new(message: String, cause: FailureCause) -> Self {
        Self { message, cause, retry_after: None }
    }

    pub(super) fn of(error: &ProviderError, endpoint: &ModelEndpoint, tools: &SentTools) -> Self {
        let (message, is_transient) = match (error, error.provider_response()) {
            (_, Some(response)) => return Self::answered(response, endpoint, tools),
            (ProviderError::Http(error), _) => (unanswered(error), rig_core::error::transient_transport(error)),
            (ProviderError::Truncated, _) => ("the reply broke off".to_owned(), true),
            (other, _) => (other.to_string(), false),
        };
        Self::new(quote(&message, endpoint), if is_transient { FailureCause::Transient } else { FailureCause::Other })
    }

    /// A failure that the server reported in place of the end of a reply.
    pub(super) fn reported(said: &str, endpoint: &ModelEndpoint) -> Self {
        let cause = cause_of(None, said);
        Self {
            message: format!("the reply failed: {}", quote(said, endpoint)),
            cause,
            retry_after: wait_in_words(said),
        }
    }

    fn answered(response: &ProviderResponseError, endpoint: &ModelEndpoint, tools: &SentTools) -> Self {
        let mut body: Value = serde_json::from_str(&response.body).unwrap_or_else(|_| response.body.as_str().into());
        endpoint.credentials.secrets.scrub_json(&mut body);
        // A failed response repeats the request's prompt and tools, whose words say nothing of the cause.
        let error = ["/response/error", "/error", "/0/error"].iter().find_map(|place| body.pointer(place));
        let error = error.filter(|error| !error.is_null()).unwrap_or(&body);
        let whole = error.to_string();
        let said = error.get("message").unwrap_or(error).as_str().unwrap_or(&whole);
        let status = response.status.filter(|status| !status.is_success()).map(|status| status.as_u16());
        let code_in_stream = error.get("code").and_then(Value::as_u64).and_then(|code| code.try_into().ok());
        let cause = match cause_of(status.or(code_in_stream), &whole) {
            FailureCause::BadRequest => {
                refused_tool(&whole, tools).map_or(FailureCause::BadRequest, FailureCause::Tool)
            }
            cause => cause,
        };
        let quoted = quote(said, endpoint);
        let message = match status {
            None => format!("the reply failed: {quoted}"),
            Some(status @ (401 | 403)) => format!("HTTP {status}: {quoted} (check {})", endpoint.key_variable()),
            Some(status @ (300..=399 | 404 | 405)) => {
                format!("HTTP {status}: {quoted} (check the model's name and the base URL, which often ends in /v1)")
            }
            Some(status) => format!("HTTP {status}: {quoted}"),
        };
        let in_headers = response.headers.as_ref().and_then(wait_in_headers);
        Self {
            message,
            cause,
            retry_after: in_headers.or_else(|| wait_in_details(error)).or_else(|| wait_in_words(said)),
        }
    }
}

fn cause_of(status: Option<u16>, said: &str) -> FailureCause {
    let said = said.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    match status {
        _ if mentions(OUT_OF_CREDIT) => FailureCause::Other,
        Some(429) => FailureCause::Transient,
        Some(413) => FailureCause::TooLong,
        // Its message quotes the model's own text, which could hold any of the other phrases.
        _ if mentions(UNREADABLE_CALL) => FailureCause::UnreadableCall,
        _ if mentions(TOO_LONG) => FailureCause::TooLong,
        _ if mentions(REASONING) => FailureCause::Reasoning,
        _ if mentions(IMAGES) => FailureCause::BadRequest,
        Some(400 | 415 | 422) => FailureCause::BadRequest,
        Some(408 | 409 | 500..600) => FailureCause::Transient,
        Some(300..500) => FailureCause::Other,
        _ if mentions(TRANSIENT) => FailureCause::Transient,
        _ => FailureCause::Other,
    }
}

/// Servers point at a tool by its name or by its place in the request.
fn refused_tool(said: &str, tools: &SentTools) -> Option<String> {
    let by_name = tools.definitions.iter().find(|tool| said.contains(&format!("function '{}'", tool.name)));
    let by_place = || {
        let leads = ["function_declarations[", "functionDeclarations[", "tools[", "tools."];
        let (_, after) = leads.iter().find_map(|lead| said.split_once(lead))?;
        tools.definitions.get(after.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?)
    };
    by_name.or_else(by_place).map(|tool| tools.real_name(&tool.name).to_owned())
}

/// Secrets are hidden before the text is cut, so that no part of one is left.
fn quote(text: &str, endpoint: &ModelEndpoint) -> String {
    start_of(&endpoint.credentials.secrets.scrub(text), MAX_QUOTE_BYTES).trim().to_owned()
}

fn unanswered(error: &http_client::Error) -> String {
    let http_client::Error::Instance(cause) = error else {
        return format!("the answer is not a model's stream: {error} (check the base URL)");
    };
    let cause: &(dyn Error + 'static) = cause.as_ref();
    let root = iter::successors(Some(cause), |&cause| cause.source()).last().unwrap_or(cause);
    match cause.downcast_ref::<reqwest::Error>() {
        Some(error) if error.is_connect() => {
            format!("cannot connect: {root} (is the server running at that base URL?)")
        }
        Some(error) if error.is_timeout() => "the reply stalled (`timeout` under [model] sets how long it may)".into(),
        _ => format!("the reply broke off: {root}"),
    }
}

fn wait_in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds =
        |name, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    seconds("retry-after-ms", 1000.0).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
        let until = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?.timestamp();
        until.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

/// Google's `RetryInfo`.
fn wait_in_details(error: &Value) -> Option<Duration> {
    error.get("details")?.as_array()?.iter().find_map(|detail| parse_wait(detail.get("retryDelay")?.as_str()?))
}

/// A limit that is reported inside a stream has no headers, only words such as "try again in 1.5s".
fn wait_in_words(said: &str) -> Option<Duration> {
    let (_, after) = said.split_once("try again in ").or_else(|| said.split_once("retry in "))?;
    parse_wait(after.split_whitespace().next()?.trim_end_matches(['.', ',']))
}

fn parse_wait(text: &str) -> Option<Duration> {
    text.parse::<jiff::SignedDuration>().ok()?.try_into().ok()
}
