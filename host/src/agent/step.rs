//! One step: a request to the model, and what to do about a reply that is neither calls nor an answer.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use toolward_runtime::Tool;

use super::{
    frontend::AgentEvent,
    model::{OfferedTool, Prompt, ReplyEnd},
    question::question_tool,
    report::TaskEnding,
    transcript::TranscriptEntry,
    work::{Agent, with_time_limit},
};

/// Empty replies in a row before a run gives up.
const MAX_EMPTY_REPLIES: u32 = 3;

impl Agent {
    /// Asks the model for one reply.
    pub(super) async fn step(&mut self, stop: &CancellationToken) -> Result<Option<TaskEnding>> {
        let tools: Vec<_> = self.offered().cloned().collect();
        let mut offers: Vec<_> = tools.iter().map(|tool| OfferedTool::of(tool)).collect();
        offers.extend((self.caller.attended && !tools.is_empty()).then(question_tool));
        let fixed = self.system.len() + offers.iter().map(OfferedTool::size).sum::<usize>();
        self.session.conversation.fit(self.window.saturating_sub(fixed));

        let prompt = Prompt { system: &self.system, tools: &offers, conversation: &self.session.conversation };
        self.frontend.report(AgentEvent::WaitingForModel);
        let reply = stop.run_until_cancelled(self.model.reply(&prompt, &*self.frontend));
        let (reply, took) = with_time_limit(self.time_left(), stop, reply).await;
        self.session.totals.elapsed += took;
        self.frontend.report(AgentEvent::WaitEnded);

        let reply = match reply {
            None => return Ok(None),
            Some(Err(error)) if error.is_too_long && self.shrink_window(fixed) => return Ok(None),
            Some(Err(error)) => return Ok(Some(TaskEnding::Failed(error.message))),
            Some(Ok(reply)) => reply,
        };
        self.frontend.report(AgentEvent::Replied(&reply));
        let is_cut_answer = reply.stop == ReplyEnd::CutOff && reply.calls.is_empty();
        self.session.record(TranscriptEntry::Reply(reply)).await?;
        let empty_replies = self.session.totals.empty_replies;
        let (note, failure) = if is_cut_answer {
            (
                "Your reply was cut off at the token limit. Give a shorter one.",
                Some("the answer was cut off at the token limit; raise `max_tokens` under [model]"),
            )
        } else if empty_replies > 0 {
            (
                "Your reply was empty. Call a tool, or give the answer.",
                (empty_replies >= MAX_EMPTY_REPLIES).then_some("the model's replies are empty"),
            )
        } else {
            return Ok(None);
        };
        self.session.record(TranscriptEntry::Note { text: note.to_owned() }).await?;
        Ok(failure.map(|why| TaskEnding::Failed(why.to_owned())))
    }

    /// The server's word beats our estimate. Says whether there was anything left to take out.
    fn shrink_window(&mut self, fixed: usize) -> bool {
        let room = self.session.conversation.size() / 3 * 2;
        let has_shrunk = self.session.conversation.fit(room);
        if has_shrunk {
            self.window = fixed + room;
            self.frontend.report(AgentEvent::Shortening);
        }
        has_shrunk
    }

    /// The tools that the model may be shown, less those withdrawn for this task.
    pub fn offered(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.catalog.visible(&self.caller).filter(|tool| !self.session.totals.withdrawn.contains(&*tool.name))
    }
}
