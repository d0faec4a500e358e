//! A server at a URL. rmcp keeps the session of Streamable HTTP, and this makes its requests.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use reqwest::{RequestBuilder, Response, redirect};
use rmcp::{
    model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        DynamicTransportError, StreamableHttpClientTransport,
        streamable_http_client::{
            AuthRequiredError, StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
            StreamableHttpPostResponse,
        },
    },
};
use sse_stream::{Sse, SseStream};
use toolward_policy::config::Server;

use super::{MAX_MESSAGE_BYTES, message};
use crate::{
    federation::{
        error::{ServerError, root_cause},
        login::{Login, TokenFile},
    },
    programs::HostFolders,
};

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
const MAX_REDIRECTS: usize = 10;

pub(super) type RemoteError = StreamableHttpError<reqwest::Error>;
pub(super) type EventStream = BoxStream<'static, Result<Sse, sse_stream::Error>>;
type ProtocolHeaders = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub struct RemoteServer {
    pub(super) url: Arc<str>,
    client: reqwest::Client,
    login: Option<Arc<Login>>,
}

/// What a failed request says about the server.
pub enum HttpFailure {
    Unreachable,
    Unauthorized,
    /// As a server of the older HTTP+SSE transport answers a POST.
    NoSuchEndpoint,
    Other,
}

impl HttpFailure {
    pub fn of(error: &DynamicTransportError) -> Self {
        match error.error.downcast_ref() {
            Some(RemoteError::AuthRequired(_)) => Self::Unauthorized,
            Some(RemoteError::Client(error)) if error.is_connect() => Self::Unreachable,
            Some(RemoteError::Client(error)) if matches!(error.status().map(u16::from), Some(400 | 404 | 405)) => {
                Self::NoSuchEndpoint
            }
            _ => Self::Other,
        }
    }

    pub fn words(error: &DynamicTransportError) -> String {
        match error.error.downcast_ref() {
            Some(RemoteError::Client(error)) => root_cause(error),
            _ => root_cause(error),
        }
    }
}

/// The URL is left out, since a variable may have put a key in it.
pub(super) fn without_url(error: reqwest::Error) -> RemoteError {
    RemoteError::Client(error.without_url())
}

impl RemoteServer {
    pub async fn new(host: &HostFolders, name: &str, server: &Server) -> Result<Self, ServerError> {
        let url = server.url.as_deref().unwrap_or_default();
        let mut headers = HeaderMap::new();
        for (name, value) in &server.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose()).ok());
            let (name, value) = header.ok_or_else(|| ServerError::BadHeader(name.clone()))?;
            headers.insert(name, value);
        }
        // The headers go with every request, so none may leave the origin.
        let within_origin = redirect::Policy::custom(|step| {
            let is_same_origin = step.previous().first().is_some_and(|first| first.origin() == step.url().origin());
            let keeps_method = matches!(step.status().as_u16(), 307 | 308);
            if is_same_origin && keeps_method && step.previous().len() <= MAX_REDIRECTS {
                step.follow()
            } else {
                step.stop()
            }
        });
        let client =
            reqwest::Client::builder().default_headers(headers).redirect(within_origin).pool_max_idle_per_host(0);
        Ok(Self {
            url: url.into(),
            client: client.build().map_err(|error| ServerError::NotConnected(root_cause(&error)))?,
            login: Login::resume(url, TokenFile::new(host, name, url)).await?.map(Arc::new),
        })
    }

    pub fn into_transport(self) -> StreamableHttpClientTransport<Self> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.clone()).max_concurrent_requests(256);
        StreamableHttpClientTransport::with_client(self, config)
    }

    pub(super) fn request(
        &self,
        method: Method,
        url: &str,
        session: Option<&str>,
        more: ProtocolHeaders,
    ) -> RequestBuilder {
        let request = self.client.request(method, url).header(header::ACCEPT, "application/json, text/event-stream");
        session.into_iter().fold(request.headers(more.into_iter().collect()), |request, id| request.header(SESSION, id))
    }

    /// Adds the login's token. If the server no longer takes that, it is renewed once.
    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Response, RemoteError> {
        let unauthorized = || RemoteError::AuthRequired(AuthRequiredError::new(String::new()));
        let response = match self.login.as_ref().zip(request.try_clone()) {
            None => request.send().await,
            Some((login, again)) => {
                let token = login.token().await.map_err(|_| unauthorized())?;
                match request.bearer_auth(&token).send().await {
                    Ok(response) if response.status() == StatusCode::UNAUTHORIZED => {
                        again.bearer_auth(login.token_after(&token).await.map_err(|_| unauthorized())?).send().await
                    }
                    response => response,
                }
            }
        };
        let response = response.map_err(without_url)?;
        if matches!(response.status().as_u16(), 401 | 403) { Err(unauthorized()) } else { Ok(response) }
    }

    pub(super) fn read(&self, text: &str) -> Option<ServerJsonRpcMessage> {
        match &self.login {
            Some(login) => message::read(&login.secrets().scrub(text)),
            None => message::read(text),
        }
    }

    async fn read_body(&self, response: Response) -> Result<Option<ServerJsonRpcMessage>, RemoteError> {
        let body = Limited::new(reqwest::Body::from(response), MAX_MESSAGE_BYTES).collect().await;
        let bytes = body.map_err(|error| io::Error::other(root_cause(&*error)))?.to_bytes();
        Ok(self.read(&String::from_utf8_lossy(&bytes)))
    }

    /// rmcp reads the events itself, so each is handed on as the text of what was read here.
    fn checked_events(&self, response: Response) -> EventStream {
        let remote = self.clone();
        let check = move |mut event: Sse| {
            event.data = event.data.and_then(|data| serde_json::to_string(&remote.read(&data)?).ok());
            event
        };
        events(response).map_ok(check).boxed()
    }

    async fn refusal(
        &self,
        response: Response,
        asked: &ClientJsonRpcMessage,
        has_session: bool,
    ) -> Result<StreamableHttpPostResponse, RemoteError> {
        let status = response.status();
        let by_status = response.error_for_status_ref().err().map(without_url);
        let said = match self.read_body(response).await {
            Ok(Some(JsonRpcMessage::Error(said))) => Some(said.error),
            _ => None,
        };
        // After a restart, many servers answer an unknown session with 400 where the protocol says 404.
        let is_about_request = said.as_ref().is_some_and(|said| said.code == ErrorCode::INVALID_PARAMS);
        if has_session && (status == StatusCode::NOT_FOUND || (status == StatusCode::BAD_REQUEST && !is_about_request))
        {
            return Err(RemoteError::SessionExpired);
        }
        match (said.filter(|_| status != StatusCode::METHOD_NOT_ALLOWED), asked) {
            (Some(said), JsonRpcMessage::Request(asked)) => {
                Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::error(said, Some(asked.id.clone())), None))
            }
            _ => Err(by_status.unwrap_or_else(|| RemoteError::UnexpectedServerResponse(status.to_string().into()))),
        }
    }
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

/// Fails once an event has grown too large.
pub(super) fn events(response: Response) -> EventStream {
    let since_last_event = Arc::new(AtomicUsize::new(0));
    let counter = since_last_event.clone();
    let bytes = response.bytes_stream().map(move |chunk| match chunk {
        Ok(chunk) if counter.fetch_add(chunk.len(), Relaxed) < MAX_MESSAGE_BYTES => Ok(chunk),
        Ok(_) => Err(io::Error::other("the server sent too large an event")),
        Err(error) => Err(io::Error::other(error.without_url())),
    });
    SseStream::from_bytes_stream(bytes).inspect_ok(move |_| since_last_event.store(0, Relaxed)).boxed()
}

impl StreamableHttpClient for RemoteServer {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        url: Arc<str>,
        asked: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: ProtocolHeaders,
    ) -> Result<StreamableHttpPostResponse, RemoteError> {
        let response = self.send(self.request(Method::POST, &url, session.as_deref(), headers).json(&asked)).await?;
        if !response.status().is_success() {
            return self.refusal(response, &asked, session.is_some()).await;
        }
        if response.status() == StatusCode::ACCEPTED || !matches!(asked, JsonRpcMessage::Request(_)) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok()).map(str::to_owned);
        if is_event_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(self.checked_events(response), session));
        }
        let not_mcp = RemoteError::UnexpectedServerResponse("what it sent is not an MCP message".into());
        Ok(StreamableHttpPostResponse::Json(self.read_body(response).await?.ok_or(not_mcp)?, session))
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: ProtocolHeaders,
    ) -> Result<EventStream, RemoteError> {
        let request = self.request(Method::GET, &url, session.as_deref(), headers);
        let response =
            self.send(last_event.into_iter().fold(request, |request, id| request.header("last-event-id", id))).await?;
        match response.status() {
            StatusCode::OK if is_event_stream(&response) => Ok(self.checked_events(response)),
            StatusCode::NOT_FOUND if session.is_some() => Err(RemoteError::SessionExpired),
            _ => Err(RemoteError::ServerDoesNotSupportSse),
        }
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: ProtocolHeaders,
    ) -> Result<(), RemoteError> {
        self.send(self.request(Method::DELETE, &url, Some(&session), headers)).await.map(drop)
    }
}
