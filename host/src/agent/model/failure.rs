//! What a failed request means: whether to send it again, and what to tell the person.

use std::{error::Error, iter, time::Duration};

use http::HeaderMap;
use rig_core::{ProviderError, ProviderResponseError, http_client};
use serde_json::Value;

use super::ModelEndpoint;

const LONGEST_QUOTE: usize = 600;

/// How servers say that a request is past the context window.
const TOO_LONG: [&str; 6] =
    ["context_length", "context length", "context size", "context window", "prompt is too long", "input token count"];
/// How servers name a passing failure inside a stream that began well.
const TRANSIENT: [&str; 6] = ["overloaded", "server_error", "api_error", "rate_limit", "unavailable", "internal"];

#[derive(Default)]
pub struct RequestFailure {
    pub message: String,
    pub is_transient: bool,
    pub is_too_long: bool,
    /// How long the server asked us to wait.
    pub wait: Option<Duration>,
}

impl RequestFailure {
    pub fn of(error: &ProviderError, endpoint: &ModelEndpoint) -> Self {
        let (message, is_transient) = match (error, error.provider_response()) {
            (_, Some(response)) => return Self::answered(response, endpoint),
            (ProviderError::Http(error), _) => (unanswered(error), rig_core::error::transient_transport(error)),
            (ProviderError::Truncated, _) => ("the reply broke off".to_owned(), true),
            (other, _) => (other.to_string(), false),
        };
        Self { message: quote(message, endpoint), is_transient, ..Self::default() }
    }

    /// A failure that the server reported in place of the end of a reply.
    pub fn reported(said: &str, endpoint: &ModelEndpoint) -> Self {
        Self {
            message: format!("the reply failed: {}", quote(said.to_owned(), endpoint)),
            is_transient: mentions(said, &TRANSIENT),
            is_too_long: mentions(said, &TOO_LONG),
            wait: None,
        }
    }

    fn answered(response: &ProviderResponseError, endpoint: &ModelEndpoint) -> Self {
        let mut body: Value = serde_json::from_str(&response.body).unwrap_or_else(|_| response.body.as_str().into());
        endpoint.key.hide_within(&mut body);
        let places = ["/error/message", "/0/error/message", "/error", "/message", ""];
        let said = places.iter().find_map(|place| body.pointer(place)?.as_str());
        let said = quote(said.map_or_else(|| body.to_string(), str::to_owned), endpoint);
        let Some(status) = response.status.filter(|status| !status.is_success()) else {
            return Self { message: format!("the reply failed: {said}"), ..Self::reported(&response.body, endpoint) };
        };
        let advice = match status.as_u16() {
            401 | 403 => format!(" (check {})", endpoint.key_variable()),
            300..=399 | 404 | 405 => " (check the model's name and the base URL, which often ends in /v1)".to_owned(),
            _ => String::new(),
        };
        let is_too_long = status == 413 || (status != 429 && mentions(&response.body, &TOO_LONG));
        Self {
            message: format!("HTTP {}: {said}{advice}", status.as_u16()),
            is_transient: !is_too_long && matches!(status.as_u16(), 408 | 409 | 429 | 500..),
            is_too_long,
            wait: response.headers.as_ref().and_then(asked_wait),
        }
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The key is hidden before the text is cut, so that no part of it is left.
fn quote(mut text: String, endpoint: &ModelEndpoint) -> String {
    endpoint.key.hide(&mut text);
    text.truncate(text.floor_char_boundary(LONGEST_QUOTE));
    text.trim().to_owned()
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

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds =
        |name, per_second: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok();
    seconds("retry-after-ms", 1000.0).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
        let until = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?.timestamp();
        until.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}
