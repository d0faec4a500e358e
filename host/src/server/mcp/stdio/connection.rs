//! Routes one client's messages. Calls go straight to rmcp's handler, and the rest through rmcp's event loop,
//! whose tasks and channels would cost a call about as much as its sandbox.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use rmcp::{
    ErrorData, Peer, RoleServer, Service,
    model::{
        CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientNotification,
        ClientRequest, JsonRpcMessage, JsonRpcVersion2_0, RequestId, ServerJsonRpcMessage,
    },
    service::RequestContext,
    transport::Transport,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{
    lines::{Line, Lines},
    outbox::Outbox,
};
use crate::server::mcp::{
    envelope::{Envelope, parse_message},
    handler::Handler,
    limits::{CLIENT_SLOTS, RequestSlots, Slot, too_large},
    registry::Registry,
};

pub struct StdioConnection {
    pub handler: Handler,
    pub outbox: Outbox,
    /// Taken by the requests that are not answered yet.
    pub requests: RequestSlots,
    /// Set when the handshake is over.
    pub peer: OnceLock<Peer<RoleServer>>,
    /// Cancels every call.
    pub abort: CancellationToken,
    calls: Registry<RequestId>,
    forwarded: Mutex<HashMap<RequestId, Slot>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallMessage {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

impl StdioConnection {
    pub fn new(handler: Handler) -> Arc<Self> {
        Arc::new(Self {
            abort: handler.server.halt.child_token(),
            handler,
            outbox: Outbox::default(),
            requests: RequestSlots::new(CLIENT_SLOTS),
            peer: OnceLock::new(),
            calls: Registry::default(),
            forwarded: Mutex::default(),
        })
    }

    /// Reads until the input ends. A client that sends faster than it is served is made to wait.
    pub async fn read(
        self: &Arc<Self>,
        mut lines: Lines,
        event_loop: &mpsc::Sender<ClientJsonRpcMessage>,
    ) -> anyhow::Result<()> {
        loop {
            self.outbox.room().await;
            match lines.next().await? {
                Line::End => return Ok(()),
                Line::TooLong(id) => self.refuse(id, ErrorData::invalid_request(too_large(), None)),
                Line::Read if lines.text().is_empty() => {}
                Line::Read => match parse_message(lines.text()) {
                    Ok(message) => self.route(message, lines.text(), event_loop).await?,
                    Err(error) => self.refuse(Envelope::of(lines.text()).id, error),
                },
            }
        }
    }

    async fn route(
        self: &Arc<Self>,
        message: Value,
        line: &[u8],
        event_loop: &mpsc::Sender<ClientJsonRpcMessage>,
    ) -> anyhow::Result<()> {
        match (self.peer.get(), CallMessage::deserialize(message)) {
            (Some(peer), Ok(call)) => {
                let slot = self.requests.wait_for(line.len()).await?;
                self.handler.server.calls.spawn(self.call(call, peer.clone(), slot));
                Ok(())
            }
            _ => self.forward(line, event_loop).await,
        }
    }

    fn call(
        self: &Arc<Self>,
        call: CallMessage,
        peer: Peer<RoleServer>,
        slot: Slot,
    ) -> impl Future<Output = ()> + use<> {
        let CallMessage { id, mut params, .. } = call;
        let cancel = self.abort.child_token();
        let entry = self.calls.enter(id.clone(), cancel.clone());
        let mut context = RequestContext::new(id.clone(), peer);
        context.ct = cancel.clone();
        context.meta = params.meta.take().unwrap_or_default();
        let connection = self.clone();
        async move {
            let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
            let reply = match connection.handler.handle_request(request, context).await {
                Ok(result) => JsonRpcMessage::response(result, id),
                Err(error) => JsonRpcMessage::error(error, Some(id)),
            };
            // A client that cancelled a call expects no reply to it.
            if !cancel.is_cancelled() || connection.abort.is_cancelled() {
                connection.outbox.push(&reply);
            }
            drop((entry, slot));
        }
    }

    async fn forward(&self, line: &[u8], event_loop: &mpsc::Sender<ClientJsonRpcMessage>) -> anyhow::Result<()> {
        let message: ClientJsonRpcMessage = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(error) => {
                let refusal = ErrorData::invalid_request(format!("this is not a JSON-RPC message: {error}"), None);
                self.refuse(Envelope::of(line).id, refusal);
                return Ok(());
            }
        };
        if let JsonRpcMessage::Request(request) = &message {
            let slot = self.requests.wait_for(line.len()).await?;
            self.forwarded.lock().insert(request.id.clone(), slot);
        } else if let JsonRpcMessage::Notification(message) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &message.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.calls.cancel(id);
            self.forwarded.lock().remove(id);
        }
        Ok(event_loop.send(message).await?)
    }

    fn refuse(&self, id: Option<RequestId>, error: ErrorData) {
        self.outbox.push(&JsonRpcMessage::error(error, id));
    }
}

/// The connection as rmcp's event loop sees it.
pub struct Forwarded {
    pub connection: Arc<StdioConnection>,
    pub messages: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Transport<RoleServer> for Forwarded {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let connection = self.connection.clone();
        connection.outbox.push(&message);
        if let Some((_, Some(id))) = message.into_result() {
            connection.forwarded.lock().remove(&id);
        }
        async move {
            connection.outbox.room().await;
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
