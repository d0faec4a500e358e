//! Turns a tool's request into the one that is sent.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderName, HeaderValue, Method, header};
use http_body_util::BodyExt;
use toolward_policy::config::Credentials;
use url::{Url, form_urlencoded};
use wasmtime_wasi_http::{Error, WasiBody};

use super::Exchange;

/// These would have a server or its proxy act on another host, path or method than the one that was checked.
const REROUTING: [&str; 11] = [
    "host",
    "forwarded",
    "x-forwarded-host",
    "x-forwarded-uri",
    "x-host",
    "x-original-url",
    "x-rewrite-url",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-method",
];
/// The host frames the body, and keeps the connection, itself.
const FRAMING: [&str; 11] = [
    "content-length",
    "expect",
    "te",
    "trailer",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "upgrade",
    "http2-settings",
    "proxy-authorization",
    "proxy-connection",
];
/// These could bring a secret back in slices, or in a form that the scrubber cannot read.
const RESHAPING: [&str; 5] = ["range", "if-range", "request-range", "accept-charset", "accept-encoding"];

pub(super) struct Authorised {
    pub request: reqwest::Request,
    /// The URL without the grant's credentials.
    pub asked: Url,
    pub wildcard: bool,
    /// Whether this server is ever given a secret.
    pub knows_secret: bool,
}

pub(super) fn has_credentials(credentials: &Credentials) -> bool {
    !credentials.headers.is_empty() || !credentials.query.is_empty() || credentials.basic_auth.is_some()
}

impl Authorised {
    pub fn new(
        head: http::request::Parts,
        asked: Url,
        credentials: &Credentials,
        wildcard: bool,
        knows_secret: bool,
    ) -> Result<Self, http::Error> {
        let mut request = reqwest::Request::new(head.method, with_query(asked.clone(), credentials));
        let headers = request.headers_mut();
        for (name, value) in &head.headers {
            // Servers in the manner of CGI read `_` as `-`.
            let plain = name.as_str().replace('_', "-");
            let among = |names: &[&str]| names.contains(&plain.as_str());
            let is_granted = credentials.headers.keys().any(|own| own.replace('_', "-").eq_ignore_ascii_case(&plain));
            if !(is_granted || among(&REROUTING) || among(&FRAMING) || (knows_secret && among(&RESHAPING))) {
                headers.append(name, value.clone());
            }
        }
        if let Some(auth) = &credentials.basic_auth {
            let pair = BASE64_STANDARD.encode(format!("{}:{}", auth.username.expose(), auth.password.expose()));
            headers.insert(header::AUTHORIZATION, sensitive(&format!("Basic {pair}"))?);
        }
        for (name, value) in &credentials.headers {
            headers.insert(HeaderName::try_from(name)?, sensitive(value.expose())?);
        }
        if knows_secret {
            headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        Ok(Self { request, asked, wildcard, knows_secret })
    }

    /// Reads the whole body first: many servers refuse a chunked one, and none then sees part of one that is too large.
    pub async fn take_body(&mut self, mut body: WasiBody, exchange: &Exchange) -> Result<(), Error> {
        // A grant to read sends no body, which a server could take for a second request.
        if matches!(*self.request.method(), Method::GET | Method::HEAD) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|code| exchange.fail(code, "the tool did not finish the request's body"))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > exchange.call.limits.body.bytes() {
                exchange.refuse_large_body();
                return Err(Error::HttpRequestBodySize(Some(bytes.len() as u64)));
            }
        }
        self.request.headers_mut().insert(header::CONTENT_LENGTH, bytes.len().into());
        *self.request.body_mut() = Some(bytes.into());
        Ok(())
    }
}

fn sensitive(text: &str) -> Result<HeaderValue, http::Error> {
    let mut value = HeaderValue::from_bytes(text.as_bytes())?;
    value.set_sensitive(true);
    Ok(value)
}

/// Adds the grant's parameters in place of any of the same name. The others stay as the tool spelled them.
fn with_query(mut url: Url, credentials: &Credentials) -> Url {
    let is_ours = |pair: &&str| {
        form_urlencoded::parse(pair.as_bytes())
            .any(|(name, _)| name == "_method" || credentials.query.contains_key(&*name))
    };
    let kept = url.query().map(|query| query.split('&').filter(|pair| !is_ours(pair)).collect::<Vec<_>>().join("&"));
    url.set_query(kept.as_deref());
    for (name, value) in &credentials.query {
        url.query_pairs_mut().append_pair(name, value.expose());
    }
    url
}
