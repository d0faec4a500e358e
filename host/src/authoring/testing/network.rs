//! Answers the requests that pass the gateway from the test file, so that none leaves the machine.

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderValue, Method, Response, header::CONTENT_TYPE};
use parking_lot::Mutex;
use serde_json::Value;
use toolward_runtime::sandbox::capabilities::HttpStandIn;
use url::Url;

use super::file::CannedAnswer;
use crate::terminal::usage;

pub struct SeenRequest {
    /// `METHOD URL`.
    pub line: String,
    pub is_answered: bool,
}

pub struct CannedNetwork {
    answers: Vec<(CannedAnswer, Response<Bytes>)>,
    seen: Mutex<Vec<SeenRequest>>,
}

impl CannedNetwork {
    pub fn new(answers: &[CannedAnswer]) -> Result<Arc<Self>> {
        let prepare = |answer: &CannedAnswer| match response(answer) {
            Ok(response) => Ok((answer.clone(), response)),
            Err(error) => Err(usage(format!("the [[http]] answer for {}: {error}", answer.url))),
        };
        Ok(Arc::new(Self { answers: answers.iter().map(prepare).collect::<Result<_>>()?, seen: Mutex::default() }))
    }

    /// The requests since this was last asked.
    pub fn take_seen(&self) -> Vec<SeenRequest> {
        std::mem::take(&mut self.seen.lock())
    }
}

impl HttpStandIn for CannedNetwork {
    fn answer(&self, method: &Method, url: &Url) -> Option<Response<Bytes>> {
        let matches = |answer: &CannedAnswer| {
            let has_url = answer
                .url
                .strip_suffix('*')
                .map_or(answer.url == url.as_str(), |start| url.as_str().starts_with(start));
            has_url && answer.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method.as_str()))
        };
        let response = self.answers.iter().find(|(answer, _)| matches(answer)).map(|(_, response)| response.clone());
        self.seen.lock().push(SeenRequest { line: format!("{method} {url}"), is_answered: response.is_some() });
        response
    }
}

fn response(answer: &CannedAnswer) -> http::Result<Response<Bytes>> {
    let (content_type, body) = match &answer.body {
        None => ("text/plain", String::new()),
        Some(Value::String(text)) => ("text/plain", text.clone()),
        Some(value) => ("application/json", value.to_string()),
    };
    let mut builder = Response::builder().status(answer.status.unwrap_or(200));
    for (name, value) in &answer.headers {
        builder = builder.header(name, value);
    }
    let mut response = builder.body(body.into())?;
    response.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
    Ok(response)
}
