//! Carries a tool's progress to the client.

use std::sync::Arc;

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use tokio::sync::mpsc;
use toolward_runtime::{Outcome, Progress, ProgressSink};

use super::call::Context;

/// A tool that is this far ahead of its client has further reports dropped, and never waits.
const BACKLOG: usize = 64;

/// Makes a call, and sends all that it reported before its outcome.
pub async fn relay<F: Future<Output = Outcome>>(
    token: ProgressToken,
    context: &Context,
    call: impl FnOnce(ProgressSink) -> F,
) -> Outcome {
    let (sender, mut reports) = mpsc::channel(BACKLOG);
    let weak = sender.downgrade();
    let sink = Arc::new(move |report: Progress| drop(weak.upgrade().map(|sender| sender.try_send(report))));
    let call = async {
        let _open = sender;
        call(sink).await
    };
    let send = async {
        let mut last = f64::NEG_INFINITY;
        while let Some(Progress { done, total, message }) = reports.recv().await {
            // The protocol has progress only ever increase.
            if done.is_finite() && done > last {
                last = done;
                let mut report = ProgressNotificationParam::new(token.clone(), done);
                (report.total, report.message) = (total.filter(|total| total.is_finite()), message);
                let _ = context.peer.notify_progress(report).await;
            }
        }
    };
    tokio::join!(call, context.ct.run_until_cancelled(send)).0
}
