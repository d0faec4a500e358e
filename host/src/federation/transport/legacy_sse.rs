//! The HTTP+SSE transport of 2024-11-05: one stream for all that a server says, and an address to post to.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use http::Method;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use url::Url;

use super::remote::{EventStream, RemoteError, RemoteServer, events, is_event_stream, without_url};

pub struct LegacySse {
    remote: RemoteServer,
    post_to: Arc<str>,
    events: EventStream,
}

impl LegacySse {
    pub async fn open(remote: RemoteServer) -> Result<Self, RemoteError> {
        let response = remote.send(remote.request(Method::GET, &remote.url, None, Default::default())).await?;
        if !is_event_stream(&response) {
            return Err(RemoteError::ServerDoesNotSupportSse);
        }
        let base: Url = response.url().clone();
        let mut events = events(response);
        while let Some(event) = events.try_next().await? {
            if event.event.as_deref() == Some("endpoint") {
                // The server's headers and token go there, so it may not be another origin.
                let post_to =
                    event.data.and_then(|path| base.join(&path).ok()).filter(|url| url.origin() == base.origin());
                let post_to = post_to.ok_or(RemoteError::ServerDoesNotSupportSse)?;
                return Ok(Self { remote, post_to: post_to.as_str().into(), events });
            }
        }
        Err(RemoteError::UnexpectedEndOfStream)
    }
}

impl Transport<RoleClient> for LegacySse {
    type Error = RemoteError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), RemoteError>> + Send + 'static {
        let remote = self.remote.clone();
        let request = remote.request(Method::POST, &self.post_to, None, Default::default()).json(&message);
        async move { remote.send(request).await?.error_for_status().map(drop).map_err(without_url) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if let Some(message) = event.data.and_then(|data| self.remote.read(&data)) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), RemoteError> {
        Ok(())
    }
}
