//! MCP's Streamable HTTP at `/mcp`, behind the listener's checks of Host, Origin and the token.
//!
//! rmcp serves each request on its own. What the older protocol versions keep in a session is added here.

mod events;
mod room;
mod session;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::post,
};
use bytes::Bytes;
use futures::{FutureExt, StreamExt};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use jiff::{Timestamp, tz::TimeZone};
use rmcp::{
    ErrorData,
    model::{
        CancelledNotification, ElicitResult, InitializeRequest, JsonRpcMessage, JsonRpcResponse, RequestId,
        ServerJsonRpcMessage,
    },
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, common::http_header::HEADER_SESSION_ID,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
pub use session::HttpSession;
use tokio::sync::mpsc;
use toolward_runtime::{Caller, Scope, Via};

use self::{
    room::{Room, Seat},
    session::Dialogs,
};
use super::{
    envelope::{Envelope, parse_message},
    handler::Handler,
    limits::MAX_MESSAGE_BYTES,
    question::{answer_in, declines_unseen},
    server::McpServer,
};
use crate::server::web::Identity;

/// What a handler has of its HTTP request.
pub struct HttpExchange {
    pub session: Option<HttpSession>,
    /// Takes a question for the client, which goes out ahead of the reply.
    pub questions: mpsc::Sender<ServerJsonRpcMessage>,
    _seat: Seat,
}

struct Endpoint {
    server: Arc<McpServer>,
    scope: Arc<Scope>,
    requests: Room,
    streams: Room,
}

/// A request that is turned away before it reaches the protocol.
struct Rejection {
    status: StatusCode,
    error: Box<ErrorData>,
    id: Option<RequestId>,
}

impl Rejection {
    fn new(status: StatusCode, why: String) -> Self {
        Self { status, error: Box::new(ErrorData::invalid_request(why, None)), id: None }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let Self { status, error, id } = self;
        let retry = (status == StatusCode::TOO_MANY_REQUESTS).then_some([(header::RETRY_AFTER, "1")]);
        (status, retry, Json(ServerJsonRpcMessage::error(*error, id))).into_response()
    }
}

pub fn router(server: Arc<McpServer>, scope: Arc<Scope>) -> Router {
    let endpoint = Endpoint { server, scope, requests: Room::default(), streams: Room::default() };
    Router::new().route("/mcp", post(take_message).get(open_stream)).with_state(Arc::new(endpoint))
}

impl Endpoint {
    fn handler(&self, identity: Identity) -> Handler {
        let Identity { user, groups, .. } = identity;
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let session = format!("mcp-{today}-{user}").into();
        let session_ends = today.tomorrow().and_then(|day| TimeZone::UTC.to_timestamp(day.into())).ok();
        let caller = Caller { groups, session, session_ends, scope: self.scope.clone(), ..Caller::new(user, Via::Mcp) };
        Handler { server: self.server.clone(), caller, exchange: None }
    }
}

fn session_of(headers: &HeaderMap, identity: &Identity) -> Result<Option<HttpSession>, Rejection> {
    let unknown =
        || Rejection::new(StatusCode::NOT_FOUND, "this user has no such session; initialize again".to_owned());
    let resume = |id: &HeaderValue| HttpSession::resume(&identity.user, id.to_str().ok()?);
    headers.get(HEADER_SESSION_ID).map(|id| resume(id).ok_or_else(unknown)).transpose()
}

async fn open_stream(
    State(endpoint): State<Arc<Endpoint>>,
    Extension(identity): Extension<Identity>,
    headers: HeaderMap,
) -> Result<Response, Rejection> {
    if session_of(&headers, &identity)?.is_none() {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response());
    }
    let seat = endpoint.streams.seat(&identity.user, 0)?;
    let changes = endpoint.handler(identity).list_changes();
    Ok(events::list_changes(changes.map(move |()| _ = &seat)))
}

async fn take_message(
    State(endpoint): State<Arc<Endpoint>>,
    Extension(identity): Extension<Identity>,
    request: Request,
) -> Result<Response, Rejection> {
    let (parts, body) = request.into_parts();
    let session = session_of(&parts.headers, &identity)?;
    let (body, seat) = endpoint.requests.receive(&identity.user, body).await?;
    let mut handler = endpoint.handler(identity);
    let user = handler.caller.user.clone();

    let Envelope { id, method } = Envelope::of(&body);
    if let Err(error) = parse_message(&body) {
        return Err(Rejection { status: StatusCode::BAD_REQUEST, error: Box::new(error), id });
    }
    let seat = match (&session, id, method.as_deref()) {
        (Some(session), Some(RequestId::String(state)), None) => {
            return take_response(&handler, session, &state, &body).await;
        }
        (Some(session), None, Some("notifications/cancelled")) => {
            let cancelled = serde_json::from_slice::<CancelledNotification>(&body).ok();
            if let Some(id) = cancelled.and_then(|cancelled| cancelled.params.request_id) {
                endpoint.server.cancellable.cancel(&(session.clone(), id));
            }
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        (_, _, Some("subscriptions/listen")) => endpoint.streams.seat(&user, body.len())?,
        _ => seat?,
    };
    let begun = (method.as_deref() == Some("initialize")).then(|| HttpSession::begin(&user, dialogs_of(&body)));

    let (questions, mut asked) = mpsc::channel(1);
    handler.exchange = Some(Arc::new(HttpExchange { session, questions, _seat: seat }));
    let mut reply = reply(handler, Request::from_parts(parts, body.into())).boxed();
    let mut response = tokio::select! {
        biased;
        Some(question) = asked.recv() => return Ok(events::question_then(&question, reply)),
        response = &mut reply => response,
    };
    if let Some(id) = begun.and_then(|session| HeaderValue::from_str(session.id()).ok()) {
        response.headers_mut().insert(HEADER_SESSION_ID, id);
    }
    Ok(response)
}

/// Dropping this, or the response's body, cancels the call.
async fn reply(handler: Handler, request: Request) -> Response {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
        .with_cancellation_token(handler.server.halt.clone());
    let service =
        StreamableHttpService::new(move || Ok(handler.clone()), Arc::<NeverSessionManager>::default(), config);
    service.handle(request).await.map(Body::new)
}

fn dialogs_of(initialize: &Bytes) -> Dialogs {
    let Ok(InitializeRequest { params, .. }) = serde_json::from_slice(initialize) else { return Dialogs::None };
    match params.capabilities.elicitation.is_some_and(|modes| modes.supports_form()) {
        true if declines_unseen(&params.client_info) => Dialogs::MayDeclineUnseen,
        true => Dialogs::Shown,
        false => Dialogs::None,
    }
}

async fn take_response(
    handler: &Handler,
    session: &HttpSession,
    state: &str,
    body: &Bytes,
) -> Result<Response, Rejection> {
    let response = serde_json::from_slice::<JsonRpcResponse<ElicitResult>>(body);
    let answer = response.ok().and_then(|response| answer_in(&response.result, session.declines_unseen()));
    Ok(match handler.take_response(session, state.to_owned(), answer).await {
        Ok(()) => StatusCode::ACCEPTED.into_response(),
        Err(error) => {
            (StatusCode::BAD_REQUEST, Json::<ServerJsonRpcMessage>(JsonRpcMessage::error(error, None))).into_response()
        }
    })
}
