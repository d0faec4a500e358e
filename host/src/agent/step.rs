//! One step: a request to the model, and what to do about a reply that is neither calls nor an answer.

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use toolward_runtime::{SourceKind, Tool};

use super::{
    frontend::{AgentEvent, RequestChange},
    model::{FailureCause, OfferedTool, Prompt, ReplyEnd, RequestFailure},
    question::question_tool,
    report::TaskEnding,
    search,
    transcript::TranscriptEntry,
    work::{Agent, with_time_limit},
};
use crate::{search::ToolListing, workspace::bundled};

/// Empty replies in a row before a run gives up.
const MAX_EMPTY_REPLIES: u32 = 3;

impl Agent {
    /// Asks the model for one reply.
    pub(super) async fn step(&mut self, stop: &CancellationToken) -> Result<Option<TaskEnding>> {
        // A tool that drops out makes no room for another source, or the whole list would change with it.
        let listing = ToolListing::new(self.catalog.tools.values().filter(|tool| self.is_granted(tool)));
        let listed = listing.listed.iter().filter(|tool| !self.has_dropped_out(tool));
        let mut offers: Vec<_> = listed.map(|tool| OfferedTool::of(tool)).collect();
        offers.extend(listing.search_tools.iter().map(search::offer));
        offers.extend((self.caller.attended && !offers.is_empty()).then(question_tool));
        let system = self.system_prompt();
        let fixed = system.len() + offers.iter().map(OfferedTool::size).sum::<usize>();
        self.session.conversation.fit(self.window.saturating_sub(fixed));

        let prompt = Prompt { system: &system, tools: &offers, conversation: &self.session.conversation };
        self.frontend.report(AgentEvent::WaitingForModel);
        let reply = stop.run_until_cancelled(self.model.reply(&prompt, &*self.frontend));
        let (reply, took) = with_time_limit(self.time_left(), stop, reply).await;
        self.session.totals.elapsed += took;
        self.frontend.report(AgentEvent::WaitEnded);

        let reply = match reply {
            None => return Ok(None),
            Some(Err(failure)) if self.adapt_request(&failure, fixed) => return Ok(None),
            Some(Err(failure)) => return Ok(Some(TaskEnding::Failed(failure.message))),
            Some(Ok(reply)) => reply,
        };
        self.frontend.report(AgentEvent::Replied(&reply));
        let is_cut_answer = reply.stop == ReplyEnd::CutOff && reply.calls.is_empty();
        let is_unreadable = reply.stop == ReplyEnd::UnreadableCall;
        self.session.record(TranscriptEntry::Reply(reply)).await?;
        let empty_replies = self.session.totals.empty_replies;
        let (note, failure) = if is_cut_answer {
            (
                "Your reply was cut off at the token limit. Give a shorter one.",
                Some("the answer was cut off at the token limit; raise `max_tokens` under [model]"),
            )
        } else if is_unreadable {
            (
                "Your tool call could not be parsed, so nothing was run. Send it again, with valid JSON arguments.",
                (empty_replies >= MAX_EMPTY_REPLIES).then_some("the model's server cannot parse the model's calls"),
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

    /// Changes what the server has refused. Says whether there was anything to change.
    fn adapt_request(&mut self, failure: &RequestFailure, fixed: usize) -> bool {
        let conversation = &mut self.session.conversation;
        let change = match &failure.cause {
            FailureCause::TooLong => {
                // The server's word beats our estimate.
                let room = conversation.size() / 3 * 2;
                if !conversation.fit(room) {
                    return false;
                }
                self.window = fixed + room;
                RequestChange::Shortened
            }
            FailureCause::Reasoning if conversation.forget_reasoning() => RequestChange::WithoutReasoning,
            FailureCause::BadRequest if conversation.forget_images() => RequestChange::WithoutImages,
            FailureCause::Tool(tool) if self.unsendable.insert(tool.clone()) => {
                self.frontend.report(AgentEvent::Warning(&format!("{tool} is not offered, since {failure}")));
                return true;
            }
            _ => return false,
        };
        self.frontend.report(AgentEvent::Resending(change));
        true
    }

    /// The tools that the model may be shown, less those that could only fail.
    pub fn offered(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.catalog.tools.values().filter(|tool| self.is_offered(tool))
    }

    pub(super) fn is_offered(&self, tool: &Tool) -> bool {
        self.is_granted(tool) && !self.has_dropped_out(tool)
    }

    fn is_granted(&self, tool: &Tool) -> bool {
        self.catalog.hidden(tool, &self.caller).is_none() && !lacks_grant(tool)
    }

    fn has_dropped_out(&self, tool: &Tool) -> bool {
        self.session.totals.withdrawn.contains(&*tool.name) || self.unsendable.contains(&*tool.name)
    }
}

/// Every workspace has the bundled tools, wanted or not. Someone else's tool may work without all that it asks for.
fn lacks_grant(tool: &Tool) -> bool {
    let is_bundled = bundled::TOOLS.iter().any(|bundled| bundled.name == &*tool.source);
    tool.source_kind == SourceKind::Component && is_bundled && tool.unmet_needs().next().is_some()
}
