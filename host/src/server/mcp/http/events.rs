//! The event streams that rmcp leaves to a server which keeps no sessions.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use rmcp::model::{ServerJsonRpcMessage, ServerNotification, ToolListChangedNotification};

const EVENT_STREAM: &str = "text/event-stream";
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

/// A session's own stream, which tells it when the tools change.
pub fn list_changes(changes: impl Stream<Item = ()> + Send + 'static) -> Response {
    let notification = ServerNotification::ToolListChangedNotification(ToolListChangedNotification::default());
    let changed = event_of(&ServerJsonRpcMessage::notification(notification));
    respond(stream::iter([COMMENT]).chain(kept_alive(changes.map(move |()| changed.clone()))))
}

/// A question for the client's user, and then the reply that waited for its answer.
pub fn question_then(
    question: &ServerJsonRpcMessage,
    reply: impl Future<Output = Response> + Send + 'static,
) -> Response {
    let reply = stream::once(reply).flat_map(|reply| {
        let is_events = reply.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == EVENT_STREAM);
        let (before, after) = if is_events { ("", "") } else { ("data: ", "\n\n") };
        let body = reply.into_body().into_data_stream().filter_map(|chunk| async { chunk.ok() });
        stream::iter([Bytes::from(before)]).chain(body).chain(stream::iter([Bytes::from(after)]))
    });
    respond(stream::iter([event_of(question)]).chain(kept_alive(reply)))
}

fn event_of(message: &ServerJsonRpcMessage) -> Bytes {
    format!("data: {}\n\n", serde_json::json!(message)).into()
}

/// Fills silences with comments, so that proxies keep the connection and a vanished client is noticed.
fn kept_alive(events: impl Stream<Item = Bytes> + Send + 'static) -> impl Stream<Item = Bytes> + Send {
    stream::unfold(events.boxed(), |mut events| async {
        let event = tokio::time::timeout(KEEP_ALIVE, events.next()).await.unwrap_or(Some(COMMENT))?;
        Some((event, events))
    })
}

fn respond(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let headers = [(CONTENT_TYPE, EVENT_STREAM), (CACHE_CONTROL, "no-cache")];
    (headers, Body::from_stream(events.map(Ok::<_, Infallible>))).into_response()
}
