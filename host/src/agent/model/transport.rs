//! HTTP to a model's server: bounded in size and in silence, and never redirected.

use std::{future::ready, io, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::HeaderName;
use rig_core::http_client::{
    BoxedStream, Error, HeaderValue, HttpClientExt, LazyBody, MultipartForm, Request, Response, Result,
    StreamingResponse,
};
use serde_json::Value;
use toolward_policy::is_loopback;

use super::ModelEndpoint;

/// A stream spends some hundred bytes on each token, so this is well past the longest reply.
const MAX_REPLY_BYTES: usize = 128 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Is given each JSON event of one stream, and says whether it changed it.
pub type EventEditor = Box<dyn FnMut(&mut Value) -> bool + Send>;

#[derive(Clone)]
pub struct ModelTransport {
    client: reqwest::Client,
    /// These replace the library's own headers of the same names.
    pub headers: Vec<(String, String)>,
    /// Replaces the query that the library writes.
    pub query: Option<&'static str>,
    pub new_event_editor: Option<fn() -> EventEditor>,
}

impl ModelTransport {
    pub fn new(endpoint: &ModelEndpoint, stall: Duration) -> reqwest::Result<Self> {
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("toolward/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key's header to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(stall);
        if is_loopback(endpoint.url.host_str().unwrap_or_default()) {
            // Local servers drop a connection after a stream, and a new one costs nothing.
            client = client.no_proxy().pool_max_idle_per_host(0);
            if endpoint.url.scheme() == "http" {
                // Spares reading the system's certificates.
                client = client.tls_certs_only([]);
            }
        }
        let headers = endpoint.config.headers.iter().map(|(name, value)| (name.clone(), value.expose().to_owned()));
        Ok(Self { client: client.build()?, headers: headers.collect(), query: None, new_event_editor: None })
    }

    async fn stream(&self, request: Request<Bytes>) -> Result<StreamingResponse> {
        let mut request = reqwest::Request::try_from(request).map_err(Error::instance)?;
        if self.query.is_some() {
            request.url_mut().set_query(self.query);
        }
        for (name, value) in &self.headers {
            let name = HeaderName::try_from(name).map_err(Error::instance)?;
            let mut value = HeaderValue::from_str(value)?;
            // A list of features adds to those that the request depends on.
            if let Some(features) = request.headers().get(&name).filter(|_| name.as_str().ends_with("-beta")) {
                value = HeaderValue::from_bytes(&[features.as_bytes(), value.as_bytes()].join(&b','))?;
            }
            request.headers_mut().insert(name, value);
        }
        let response = self.client.execute(request).await.map_err(Error::instance)?;
        let status = response.status();
        let headers = response.headers().clone();
        let mut received = 0;
        let body: BoxedStream = Box::pin(response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(Error::instance)?;
            received += chunk.len();
            if received > MAX_REPLY_BYTES {
                return Err(Error::instance(io::Error::other("the reply is larger than 128 MiB")));
            }
            Ok(chunk)
        }));
        let mut response = Response::new(match self.new_event_editor {
            Some(new_editor) => edit_events(body, new_editor()),
            None => body,
        });
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

/// Passes the stream on a line at a time, and rewrites only the events that `editor` changes.
fn edit_events(body: BoxedStream, mut editor: EventEditor) -> BoxedStream {
    let mut unfinished = Vec::new();
    let chunks = body.map(Some).chain(stream::once(ready(None)));
    Box::pin(chunks.map(move |chunk| {
        let Some(chunk) = chunk.transpose()? else { return Ok(std::mem::take(&mut unfinished).into()) };
        let mut finished = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            unfinished.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut unfinished);
                let mut event = line.strip_prefix(b"data:").and_then(|data| serde_json::from_slice(data).ok());
                let edited = event.take_if(|event| editor(event));
                finished.extend(edited.map_or(line, |event| format!("data: {event}\n").into_bytes()));
            }
        }
        Ok(finished.into())
    }))
}

fn only_streams<T>() -> Result<T> {
    Err(Error::instance(io::Error::other("every request to a model is streamed")))
}

impl HttpClientExt for ModelTransport {
    fn send<T, U>(&self, _: Request<T>) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static
    where
        T: Into<Bytes> + Send,
        U: From<Bytes> + Send + 'static,
    {
        ready(only_streams())
    }

    fn send_multipart<U>(
        &self,
        _: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static
    where
        U: From<Bytes> + Send + 'static,
    {
        ready(only_streams())
    }

    fn send_streaming<T>(&self, request: Request<T>) -> impl Future<Output = Result<StreamingResponse>> + Send
    where
        T: Into<Bytes> + Send,
    {
        self.stream(request.map(Into::into))
    }
}
