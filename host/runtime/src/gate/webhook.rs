//! Tells a chat channel, or anything else, that a call waits for approval.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use serde_json::{Value, json};
use toolward_policy::Config;

use super::Gate;
use crate::store::Approval;

const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(200)).with_max_times(2);
const TIMEOUT: Duration = Duration::from_secs(3);

/// Sends in the background: the call is queued whether or not anyone can be told.
pub(super) fn announce(gate: &Gate, config: &Config, approval: &Approval) {
    let Some(url) = config.approvals.webhook.clone() else { return };
    let Approval { id, user, tool, risk, session, expires, ask, .. } = approval;
    let console = config.http.url.as_ref().map(|url| format!("{}/#request?id={id}", url.trim_end_matches('/')));
    let answer = console.clone().unwrap_or_else(|| format!("toolward approve {id}"));
    // Arguments stay out: a model wrote them, and a channel has more readers than the console.
    let body = json!({
        "text": format!("`{tool}` for `{user}` waits as {id} for a yes from {}: {answer}", approval.ask.people()),
        "id": id, "user": user, "tool": tool, "risk": risk, "session": session,
        "reason": ask.reason, "expires": expires, "url": console,
    });
    gate.0.background.spawn(async move {
        if let Err(error) = send(url.expose(), &body).await {
            tracing::warn!("the approval webhook failed: {:#}", anyhow::Error::from(error.without_url()));
        }
    });
}

async fn send(url: &str, body: &Value) -> reqwest::Result<()> {
    let client = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build()?;
    let post = || async { client.post(url).json(body).send().await?.error_for_status().map(drop) };
    post.retry(BACKOFF).when(|error| !error.status().is_some_and(|status| status.is_client_error())).await
}
