//! Tells a chat channel, or anything else, that a call waits for approval.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde_json::{Value, json};
use toolward_policy::{Config, text::clip};

use super::Gate;
use crate::store::Approval;

const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2);
const TIMEOUT: Duration = Duration::from_secs(3);
const MAX_DISCORD_BYTES: usize = 1990;
/// Of a workflow's webhook, and of the older connector's.
const TEAMS_PATHS: [&str; 2] = ["/triggers/manual/", "/webhookb2/"];

/// Sends in the background: the call is queued whether or not anyone can be told.
pub(super) fn announce(gate: &Gate, config: &Config, approval: &Approval) {
    let Some(url) = config.approvals.webhook.clone() else { return };
    let Approval { id, user, tool, risk, session, expires, ask, .. } = approval;
    let console = config.http.url.as_ref().map(|url| format!("{}/#request?id={id}", url.trim_end_matches('/')));
    let answer = console.clone().unwrap_or_else(|| format!("toolward approve {id}"));
    // Arguments stay out: a model wrote them, and a channel has more readers than the console.
    let text = format!("`{tool}` for `{user}` waits as {id} for a yes from {}: {answer}", approval.ask.people());
    let mut body = json!({
        "text": text,
        "id": id, "user": user, "tool": tool, "risk": risk, "session": session,
        "reason": ask.reason, "expires": expires, "url": console,
    });
    if let (Some(body), Value::Object(more)) = (body.as_object_mut(), for_chat(url.expose(), &text)) {
        body.extend(more);
    }
    gate.0.background.spawn(async move {
        if let Err(error) = send(url.expose(), &body).await {
            tracing::warn!("the approval webhook failed: {:#}", anyhow::Error::from(error.without_url()));
        }
    });
}

/// Slack and Mattermost show `text`, and Discord `content`. Teams takes only a card, which Slack would misread.
fn for_chat(url: &str, text: &str) -> Value {
    if !TEAMS_PATHS.iter().any(|part| url.contains(part)) {
        return json!({ "content": clip(text, MAX_DISCORD_BYTES), "allowed_mentions": { "parse": [] } });
    }
    // A run of text, unlike a block, is never read as Markdown.
    let line = json!({ "type": "RichTextBlock", "inlines": [{ "type": "TextRun", "text": text }] });
    let card = json!({ "type": "AdaptiveCard", "version": "1.2", "body": [line] });
    json!({
        "type": "message",
        "attachments": [{ "contentType": "application/vnd.microsoft.card.adaptive", "content": card }],
    })
}

async fn send(url: &str, body: &Value) -> reqwest::Result<()> {
    let client = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
    let post = || async { client.post(url).json(body).send().await?.error_for_status().map(drop) };
    post.retry(BACKOFF).when(|error| !error.status().is_some_and(|status| status.is_client_error())).await
}
