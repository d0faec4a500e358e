//! A small blocking HTTP client. Needs `http:read` or `http:write`.
//!
//! The host checks each request against the grants and adds their credentials. Redirects are not followed.

use std::{fmt::Write as _, io::Write as _};

use serde::de::DeserializeOwned;
use serde_json::Value;
use wasip2::{
    http::{
        outgoing_handler,
        types::{self as wit, ErrorCode},
    },
    io::streams::StreamError,
};

use crate::{Failure, Result};

const MAX_DETAIL_BYTES: usize = 2000;

pub fn get(url: impl Into<String>) -> Request {
    Request::new("GET", url)
}

pub fn post(url: impl Into<String>) -> Request {
    Request::new("POST", url)
}

/// Percent-encodes `text` for use as one path segment or query value.
pub fn encode(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let mut url = url.into();
        url.truncate(url.find('#').unwrap_or(url.len()));
        Self { method: method.to_ascii_uppercase(), url, headers: Vec::new(), body: None }
    }

    /// Adds a query parameter, encoded.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url = format!("{}{separator}{}={}", self.url, encode(name), encode(value));
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub fn json(self, body: &Value) -> Self {
        self.header("content-type", "application/json").body(body.to_string())
    }

    /// Returns the response, whatever its status. A network fault is `Retryable`, and a refusal `Failed`.
    pub fn send(self) -> Result<Response> {
        let request = self.head()?;
        let outgoing = request.body().map_err(|()| Failure::failed("the request has no body"))?;
        let pending = outgoing_handler::handle(request, None).map_err(|code| self.failure(&code))?;
        // A refusal closes the body early, and the response says why better than the write does.
        if let (Some(body), Ok(mut stream)) = (&self.body, outgoing.write()) {
            let _ = stream.write_all(body).and_then(|()| std::io::Write::flush(&mut stream));
        }
        let _ = wit::OutgoingBody::finish(outgoing, None);

        pending.subscribe().block();
        let Some(Ok(response)) = pending.get() else { return Err(Failure::failed("the host gave no response")) };
        let response = response.map_err(|code| self.failure(&code))?;
        let as_text = |(name, value): (String, Vec<u8>)| (name, String::from_utf8_lossy(&value).into_owned());
        let headers = response.headers().entries().into_iter().map(as_text).collect();
        Ok(Response { status: response.status(), headers, body: self.read_body(&response)? })
    }

    fn head(&self) -> Result<wit::OutgoingRequest> {
        let bad_url = |()| Failure::invalid(format!("{:?} is not an http or https URL", self.url));
        let (scheme, rest) = match self.url.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (wit::Scheme::Https, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (wit::Scheme::Http, rest),
            _ => return Err(bad_url(())),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let path = if path.starts_with('/') { path.to_owned() } else { format!("/{path}") };

        let mut headers = self.headers.clone();
        headers.extend(self.body.as_ref().map(|body| ("content-length".to_owned(), body.len().to_string().into())));
        let headers = wit::Fields::from_list(&headers)
            .map_err(|error| Failure::failed(format!("a request header was refused: {error}")))?;
        let request = wit::OutgoingRequest::new(headers);
        let method = match self.method.as_str() {
            "GET" => wit::Method::Get,
            "HEAD" => wit::Method::Head,
            other => wit::Method::Other(other.to_owned()),
        };
        request.set_method(&method).map_err(|()| Failure::failed(format!("{:?} is not a method", self.method)))?;
        request.set_scheme(Some(&scheme)).map_err(bad_url)?;
        request.set_authority(Some(authority)).map_err(bad_url)?;
        request.set_path_with_query(Some(&path)).map_err(bad_url)?;
        Ok(request)
    }

    fn read_body(&self, response: &wit::IncomingResponse) -> Result<Vec<u8>> {
        let unreadable = |()| Failure::failed("the response has no body");
        let incoming = response.consume().map_err(unreadable)?;
        let stream = incoming.stream().map_err(unreadable)?;
        let mut body = Vec::new();
        loop {
            match stream.blocking_read(64 << 10) {
                Ok(chunk) => body.extend(chunk),
                Err(StreamError::Closed) => return Ok(body),
                Err(StreamError::LastOperationFailed(error)) => {
                    return Err(
                        self.failure(&wit::http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete))
                    );
                }
            }
        }
    }

    fn failure(&self, code: &ErrorCode) -> Failure {
        use ErrorCode::*;
        let request = format!("{} {}", self.method, self.url);
        let (kind, cause): (fn(String) -> Failure, &str) = match code {
            HttpRequestDenied | DestinationIpProhibited => return Failure::Failed(format!("not permitted: {request}")),
            DnsError(_) | DestinationNotFound => (Failure::Failed, "the host name was not found"),
            TlsProtocolError | TlsCertificateError | TlsAlertReceived(_) => {
                (Failure::Failed, "TLS could not be set up")
            }
            HttpResponseBodySize(_) => (Failure::Failed, "the response is too large"),
            HttpRequestBodySize(_) => (Failure::Failed, "the request is too large"),
            HttpRequestUriInvalid | HttpRequestUriTooLong => (Failure::InvalidInput, "the URL is not valid"),
            ConnectionRefused | DestinationUnavailable | DestinationIpUnroutable | ConnectionLimitReached => {
                (Failure::Retryable, "the server could not be reached")
            }
            DnsTimeout | ConnectionTimeout | ConnectionReadTimeout | ConnectionWriteTimeout | HttpResponseTimeout => {
                (Failure::Retryable, "it timed out")
            }
            ConnectionTerminated | HttpResponseIncomplete | HttpProtocolError => {
                (Failure::Retryable, "the connection broke")
            }
            InternalError(Some(message)) => (Failure::Failed, message),
            other => return Failure::Failed(format!("{request} failed: {other:?}")),
        };
        kind(format!("{request} failed: {cause}"))
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Passes a 2xx response on. 408, 429 and 5xx become `Retryable`, and the rest `Failed`.
    ///
    /// The message holds the start of the body, where a server says what was wrong.
    pub fn ok(self) -> Result<Self> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(self.failure(&self.text())) }
    }

    /// The failure that this status stands for, with the start of `detail` in its message.
    pub fn failure(&self, detail: &str) -> Failure {
        let detail = detail.trim();
        let mut message = format!("the server answered HTTP {}", self.status);
        if !detail.is_empty() && !detail.contains('\0') {
            let start = &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)];
            message = format!("{message}: {start}{}", if start.len() < detail.len() { "…" } else { "" });
        }
        match self.status {
            408 | 429 | 500.. => Failure::Retryable(message),
            _ => Failure::Failed(message),
        }
    }

    /// The body as UTF-8, with anything else replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|error| Failure::failed(format!("the response is not the expected JSON: {error}")))
    }
}
