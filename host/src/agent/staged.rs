//! What the loop does about the session's staged changes when a task ends.

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use toolward_runtime::{Settled, changes::Waiting};

use super::{frontend::AgentEvent, report::TaskEnding, transcript::TranscriptEntry, work::Agent};

impl Agent {
    /// Asks about them, now that the model has answered. `None` if the model must go on.
    pub(super) async fn settle_changes(
        &mut self,
        answer: String,
        stop: &CancellationToken,
    ) -> Result<Option<TaskEnding>> {
        self.frontend.report(AgentEvent::WaitEnded);
        let (applied, not_applied) =
            match self.gate.settle_staged(&self.caller, Some(self.frontend.asker()), stop).await? {
                Settled::NothingStaged => return Ok(Some(TaskEnding::Answer(answer))),
                Settled::Applied { files, left_out } => (files, left_out),
                Settled::Denied(why) => (0, Some(why)),
                Settled::Pending(approval) => return Ok(Some(TaskEnding::Pending(vec![approval.id]))),
                Settled::Failed(why) => {
                    return Ok(Some(TaskEnding::Failed(format!("the changes were not applied: {why}"))));
                }
                Settled::Conflict(why) => {
                    self.frontend.report(AgentEvent::Warning(&why));
                    self.session.record(TranscriptEntry::Note { text: format!("[toolward: {why}]") }).await?;
                    return Ok(None);
                }
            };
        self.session.record(TranscriptEntry::Settled { applied, not_applied }).await?;
        Ok(Some(TaskEnding::Answer(answer)))
    }

    pub(super) async fn staged_files(&self) -> Result<usize> {
        let staged = self.gate.file_changes().proposal(&Waiting::Staged(self.session.id.clone())).await?;
        Ok(staged.set.changed_paths().len())
    }
}
