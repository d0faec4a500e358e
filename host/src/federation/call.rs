//! One call to another server's tool.

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientRequest,
        ContentBlock, ErrorCode, ProgressToken, RequestId, ServerResult,
    },
    service::PeerRequestOptions,
};
use serde_json::{Value, json};
use toolward_runtime::{Content, Failure, FailureKind, Outcome, Output, Permit, RunEnding, ToolInfo};

use super::link::{Connection, Link};

pub async fn call(link: &Link, tool: &ToolInfo, permit: Permit) -> Result<RunEnding, Failure> {
    let failure = |kind, what: &str| Failure { kind, message: format!("the server {} {what}", permit.source) };
    let connection = link.connection().await.map_err(|_| failure(FailureKind::Retryable, "is unavailable"))?;
    if !connection.tools.contains(tool) {
        return Err(failure(FailureKind::Failed, "has changed or removed this tool, so the call was not made"));
    }
    let name = tool.extra.get("name").and_then(Value::as_str).unwrap_or(&tool.name);
    let mut params = CallToolRequestParams::new(name.to_owned());
    params.arguments = serde_json::from_str(&permit.arguments)
        .map_err(|error| Failure { kind: FailureKind::InvalidInput, message: error.to_string() })?;

    let unknown = |what: &str| Ok(RunEnding::Unknown(format!("the server {} {what}", permit.source)));
    match request(&connection, params, &permit).await {
        Ok(ServerResult::CallToolResult(result)) => output_of(result).map(RunEnding::Returned),
        Ok(ServerResult::EmptyResult(_)) => Ok(RunEnding::Returned(Output::default())),
        Ok(ServerResult::InputRequiredResult(_)) => {
            Err(failure(FailureKind::Failed, "asked a question of its own, and toolward passes none on"))
        }
        Ok(_) => unknown("answered with something other than a tool's result"),
        Err(ServiceError::McpError(error)) => {
            let kind =
                if error.code == ErrorCode::INVALID_PARAMS { FailureKind::InvalidInput } else { FailureKind::Failed };
            Err(Failure { kind, message: error.message.into_owned() })
        }
        Err(ServiceError::ResponseTooLarge { .. }) => unknown("sent too large a result"),
        Err(_) => {
            connection.client.stale.notify_one();
            unknown("did not answer")
        }
    }
}

async fn request(
    connection: &Connection,
    params: CallToolRequestParams,
    permit: &Permit,
) -> Result<ServerResult, ServiceError> {
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let sent = connection.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut open = Open { connection, token: sent.progress_token.clone(), unanswered: Some(sent.id.clone()) };
    connection.client.progress.lock().extend(permit.progress.clone().map(|sink| (open.token.clone(), sink)));
    let response = sent.await_response().await;
    open.unanswered = None;
    response
}

/// Tells the server when a call is given up, by its time limit or its caller.
struct Open<'a> {
    connection: &'a Connection,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.connection.client.progress.lock().remove(&self.token);
        if let Some(id) = self.unanswered.take() {
            let peer = self.connection.peer.clone();
            tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

fn output_of(result: CallToolResult) -> Result<Output, Failure> {
    let content = result.content.into_iter().map(content_of).collect();
    if result.is_error == Some(true) {
        let message = Outcome { content, structured: result.structured_content, ..Outcome::default() }.text();
        return Err(Failure { kind: FailureKind::Failed, message });
    }
    Ok(Output { content, structured: result.structured_content.map(|value| value.to_string()) })
}

fn content_of(block: ContentBlock) -> Content {
    let blob = |mime_type: &str, data: &str| {
        Some(Content::Blob { mime_type: mime_type.to_owned(), data: BASE64_STANDARD.decode(data).ok()? })
    };
    let decoded = match block {
        ContentBlock::Text(text) => return Content::Text(text.text),
        ContentBlock::Image(ref image) => blob(&image.mime_type, &image.data),
        ContentBlock::Audio(ref audio) => blob(&audio.mime_type, &audio.data),
        _ => None,
    };
    decoded.unwrap_or_else(|| Content::Other(json!(block)))
}
