//! The ways to a server. Every message that comes in by any of them is read by [`message::read`].

mod legacy_sse;
mod message;
mod remote;
mod stdio;

use std::sync::Arc;

pub use legacy_sse::LegacySse;
pub use message::UNREADABLE;
pub use remote::{HttpFailure, RemoteServer};
use rmcp::{
    ErrorData, RoleClient,
    model::{ClientJsonRpcMessage, ClientResult, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage, ServerRequest},
    transport::Transport,
};
pub use stdio::StdioTransport;
use tokio::sync::Semaphore;
use toolward_runtime::MAX_RESULT_BYTES;

/// Room for the largest result, as base64 or escaped text.
const MAX_MESSAGE_BYTES: usize = 2 * MAX_RESULT_BYTES;
/// A server with this many answers unread gets no more until it reads.
const MAX_UNSENT_ANSWERS: usize = 256;

/// Answers a server's own requests. rmcp would queue any number of answers for a server that never reads them.
pub struct AnswersRequests<T> {
    inner: T,
    room: Arc<Semaphore>,
}

impl<T> AnswersRequests<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, room: Arc::new(Semaphore::new(MAX_UNSENT_ANSWERS)) }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for AnswersRequests<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // rmcp starts a task for each notification, and those must get their turn.
            tokio::task::consume_budget().await;
            let asked = match self.inner.receive().await? {
                JsonRpcMessage::Request(asked) => asked,
                other => return Some(other),
            };
            let Ok(place) = self.room.clone().try_acquire_owned() else { continue };
            let answer = match asked.request {
                ServerRequest::PingRequest(_) => JsonRpcMessage::response(ClientResult::empty(()), asked.id),
                _ => {
                    let error = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "toolward offers servers nothing", None);
                    JsonRpcMessage::error(error, Some(asked.id))
                }
            };
            let sending = self.inner.send(answer);
            tokio::spawn(async move {
                let _place = place;
                let _ = sending.await;
            });
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
