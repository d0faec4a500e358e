//! HTTP to a model's server: bounded in size and in silence, and never redirected.

use std::{future::ready, io, time::Duration};

use bytes::Bytes;
use futures::StreamExt;
use rig_core::http_client::{
    BoxedStream, Error, HeaderValue, HttpClientExt, LazyBody, MultipartForm, Request, Response, Result,
    StreamingResponse,
};

use super::{ModelEndpoint, key::ApiKey};

/// A stream spends some hundred bytes on each token, so this is well past the longest reply.
const MAX_REPLY_BYTES: usize = 128 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct ModelTransport {
    client: reqwest::Client,
    /// Sent as a header. The library would put it in the URL, where servers and proxies log it.
    pub google_key: Option<ApiKey>,
}

impl ModelTransport {
    pub fn new(endpoint: &ModelEndpoint, stall: Duration) -> reqwest::Result<Self> {
        let mut client = reqwest::Client::builder()
            .user_agent(concat!("toolward/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry the key's header to another host.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(stall);
        if endpoint.is_loopback() {
            // Local servers drop a connection after a stream, and a new one costs nothing.
            client = client.no_proxy().pool_max_idle_per_host(0);
            if endpoint.url.scheme() == "http" {
                // Spares reading the system's certificates.
                client = client.tls_certs_only([]);
            }
        }
        Ok(Self { client: client.build()?, google_key: None })
    }

    async fn stream(&self, request: Request<Bytes>) -> Result<StreamingResponse> {
        let mut request = reqwest::Request::try_from(request).map_err(Error::instance)?;
        if let Some(key) = &self.google_key {
            request.url_mut().set_query(Some("alt=sse"));
            request.headers_mut().insert("x-goog-api-key", HeaderValue::from_str(key.expose())?);
        }
        let response = self.client.execute(request).await.map_err(Error::instance)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut received = 0;
        let body: BoxedStream = Box::pin(response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(Error::instance)?;
            received += chunk.len();
            if received > MAX_REPLY_BYTES {
                return Err(Error::instance(io::Error::other("the reply is larger than 128 MiB")));
            }
            Ok(chunk)
        }));
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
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
