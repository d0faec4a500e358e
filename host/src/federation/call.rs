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
use toolward_policy::config::Server;
use toolward_runtime::{Content, Failure, FailureKind, Outcome, Output, Permit, Run, RunEnding, ToolInfo};

use super::{
    error::CONFINED_ADVICE,
    handle::{ConnectedServer, ServerHandle},
    transport::{HttpFailure, UNREADABLE},
};

pub async fn call(handle: &ServerHandle, server: &Server, tool: &ToolInfo, permit: Permit) -> Run {
    let connected = match handle.connected().await {
        Ok(connected) => connected,
        Err(why) => {
            let hints = vec![format!("server {}: {}", permit.source, why.words_for(server))];
            return Run { hints, ..failed(FailureKind::Retryable, &permit, "is unavailable").into() };
        }
    };
    if !connected.tools.iter().any(|listed| listed.info.name == tool.name && listed.as_offered(server) == *tool) {
        return failed(FailureKind::Failed, &permit, "has changed or removed this tool, so the call was not made")
            .into();
    }
    let name = tool.extra.get("name").and_then(Value::as_str).unwrap_or(&tool.name);
    let mut params = CallToolRequestParams::new(name.to_owned());
    params.arguments = match serde_json::from_str(&permit.arguments) {
        Ok(arguments) => arguments,
        Err(error) => return failed(FailureKind::InvalidInput, &permit, &format!("takes an object: {error}")).into(),
    };
    let traffic = handle.context.traffic.begin_call(&permit);
    let answer = request(&connected, params, &permit).await;
    if answer.as_ref().is_err_and(|error| !matches!(error, ServiceError::McpError(_))) {
        connected.events.stale.notify_one();
    }
    let mut run = traffic.conclude(ending_of(answer, &permit));
    // The host sees a refused request, but only the server sees a file that it could not reach.
    let has_failed = matches!(run.ending, RunEnding::Failed(Failure { kind: FailureKind::Failed, .. }));
    if has_failed && run.hints.is_empty() && server.program.as_ref().is_some_and(|program| program.is_confined) {
        run.hints.push(format!("server {}: {CONFINED_ADVICE}", permit.source));
    }
    run
}

fn failed(kind: FailureKind, permit: &Permit, what: &str) -> RunEnding {
    RunEnding::Failed(Failure { kind, message: format!("the server {} {what}", permit.source) })
}

fn ending_of(answer: Result<ServerResult, ServiceError>, permit: &Permit) -> RunEnding {
    let unknown = |what: &str| RunEnding::Unknown(format!("the server {} {what}", permit.source));
    match answer {
        Ok(ServerResult::CallToolResult(result)) => ending_of_result(result),
        Ok(ServerResult::EmptyResult(_)) => RunEnding::Returned(Output::default()),
        Ok(ServerResult::InputRequiredResult(_)) => {
            failed(FailureKind::Failed, permit, "asked a question of its own, and toolward passes none on")
        }
        Ok(_) => unknown("answered with something other than a tool's result"),
        Err(ServiceError::McpError(error)) if error.code == UNREADABLE => unknown(&error.message),
        Err(ServiceError::McpError(error)) => {
            let kind =
                if error.code == ErrorCode::INVALID_PARAMS { FailureKind::InvalidInput } else { FailureKind::Failed };
            RunEnding::Failed(Failure { kind, message: error.message.into_owned() })
        }
        Err(ServiceError::TransportSend(error)) => match HttpFailure::of(&error) {
            HttpFailure::Unreachable => failed(FailureKind::Retryable, permit, "cannot be reached"),
            HttpFailure::Unauthorized => failed(FailureKind::Failed, permit, "did not accept the host's credentials"),
            HttpFailure::NoSuchEndpoint | HttpFailure::Other => unknown("did not answer"),
        },
        Err(_) => unknown("did not answer"),
    }
}

async fn request(
    connected: &ConnectedServer,
    params: CallToolRequestParams,
    permit: &Permit,
) -> Result<ServerResult, ServiceError> {
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
    let sent = connected.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut guard = CancelOnDrop { connected, token: sent.progress_token.clone(), unanswered: Some(sent.id.clone()) };
    connected.events.progress.lock().extend(permit.progress.clone().map(|sink| (guard.token.clone(), sink)));
    let response = sent.await_response().await;
    guard.unanswered = None;
    response
}

/// Tells the server when a call is given up, by its time limit or its caller.
struct CancelOnDrop<'a> {
    connected: &'a ConnectedServer,
    token: ProgressToken,
    unanswered: Option<RequestId>,
}

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.connected.events.progress.lock().remove(&self.token);
        if let Some(id) = self.unanswered.take() {
            let peer = self.connected.peer.clone();
            tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

fn ending_of_result(result: CallToolResult) -> RunEnding {
    let content: Vec<Content> = result.content.into_iter().map(content_of).collect();
    let structured = match result.structured_content {
        Some(Value::String(json)) => Some(json),
        _ => None,
    };
    if result.is_error != Some(true) {
        return RunEnding::Returned(Output { content, structured });
    }
    let message = structured.filter(|_| content.is_empty());
    let message = message.unwrap_or_else(|| Outcome { content, ..Outcome::default() }.text());
    RunEnding::Failed(Failure { kind: FailureKind::Failed, message })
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
