//! The loop: ask the model, make its calls, and show it what came of them, until it answers or must stop.

use std::{
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use toolward_runtime::{Caller, Catalog, Gate, Tool, Via};

use super::{
    model::{Model, Offer, Prompt, Stop},
    person,
    report::{Ending, Report},
    screen::Screen,
    session::Session,
    transcript::Entry,
};

/// Empty replies in a row before a run gives up.
const MAX_SILENCES: u32 = 3;

pub struct Agent {
    pub gate: Gate,
    pub catalog: Arc<Catalog>,
    pub model: Model,
    pub session: Session,
    pub caller: Caller,
    pub system: String,
    /// How many bytes a request may hold.
    pub window: usize,
    pub screen: Screen,
}

impl Agent {
    /// Adds the person's words: as a new task, with new budgets, or to the present one.
    pub async fn hear(&mut self, text: &str, is_new_task: bool) -> Result<()> {
        self.session.begin().await?;
        self.abandon_calls().await?;
        let text = self.catalog.secrets.scrub(text).into_owned();
        self.session.record(if is_new_task { Entry::Task { text } } else { Entry::Note { text } }).await
    }

    /// Works until the task ends or `stop` is cancelled. Either way the session can be resumed.
    pub async fn work(&mut self, stop: &CancellationToken) -> Result<Report> {
        self.session.begin().await?;
        self.refresh_caller().await?;
        let ending = loop {
            if let Some(ending) = self.ending(stop) {
                break ending;
            }
            let has_calls = self.session.conversation.open_calls().next().is_some();
            if let Some(ending) = if has_calls { self.make_calls(stop).await? } else { self.step(stop).await? } {
                break ending;
            }
        };
        let report = Report::new(ending, &self.session);
        self.session.record(Entry::End { status: report.status, reason: report.reason.clone() }).await?;
        Ok(report)
    }

    fn ending(&self, stop: &CancellationToken) -> Option<Ending> {
        let (Session { conversation, progress, .. }, budget) = (&self.session, &self.catalog.config.budget);
        if let Some(answer) = conversation.answer() {
            return Some(Ending::Answer(answer.to_owned()));
        }
        if let Some((key, value)) = progress.spent(budget) {
            return Some(Ending::Budget(key, value));
        }
        if stop.is_cancelled() {
            return Some(Ending::Failed("interrupted".to_owned()));
        }
        if conversation.open_calls().next().is_some() {
            return (progress.calls >= budget.calls).then(|| Ending::Budget("calls", budget.calls.to_string()));
        }
        if let Some(tool) = &progress.stuck_on {
            return Some(Ending::Failed(format!("the model kept repeating a failing call to {tool:.80}")));
        }
        (progress.steps >= budget.steps).then(|| Ending::Budget("steps", budget.steps.to_string()))
    }

    /// Asks the model for one reply.
    async fn step(&mut self, stop: &CancellationToken) -> Result<Option<Ending>> {
        // What the model is about to be shown may have tainted the session.
        self.refresh_caller().await?;
        let tools: Vec<_> = self.offered().cloned().collect();
        let mut offers: Vec<_> = tools.iter().map(|tool| Offer::of(tool)).collect();
        offers.extend((self.caller.attended && !tools.is_empty()).then(person::question_tool));
        let fixed = self.system.len() + offers.iter().map(Offer::size).sum::<usize>();
        self.session.conversation.fit(self.window.saturating_sub(fixed));

        let prompt = Prompt { system: &self.system, tools: &offers, conversation: &self.session.conversation };
        let (time_left, screen) = (self.time_left(), &mut self.screen);
        screen.spin("thinking");
        let reply = async { self.model.reply(&prompt, &mut |event| screen.event(event)).await };
        let (reply, took) = within(time_left, stop, stop.run_until_cancelled(reply)).await;
        self.session.progress.elapsed += took;
        self.screen.settle();

        let reply = match reply {
            None => return Ok(None),
            Some(Err(error)) if error.too_long && self.shrink_window(fixed) => return Ok(None),
            Some(Err(error)) => return Ok(Some(Ending::Failed(error.message))),
            Some(Ok(reply)) => reply,
        };
        self.screen.reply(&reply);
        let (is_final, how) = (reply.calls.is_empty(), reply.stop);
        self.session.record(Entry::Reply(reply)).await?;
        let silences = self.session.progress.silences;
        let (note, failure) = match how {
            Stop::CutOff if is_final => (
                "Your reply was cut off at the token limit. Give a shorter one.",
                Some("the answer was cut off at the token limit; raise `max_tokens` under [model]"),
            ),
            _ if silences > 0 => (
                "Your reply was empty. Call a tool, or give the answer.",
                (silences >= MAX_SILENCES).then_some("the model's replies are empty"),
            ),
            _ => return Ok(None),
        };
        self.session.record(Entry::Note { text: note.to_owned() }).await?;
        Ok(failure.map(|why| Ending::Failed(why.to_owned())))
    }

    /// The server's word beats our estimate. Says whether there was anything left to take out.
    fn shrink_window(&mut self, fixed: usize) -> bool {
        let room = self.session.conversation.size() / 3 * 2;
        let has_shrunk = self.session.conversation.fit(room);
        if has_shrunk {
            self.window = fixed + room;
            self.screen.aside("the request was too long for the model; shortening it");
        }
        has_shrunk
    }

    async fn refresh_caller(&mut self) -> Result<()> {
        self.caller.task = self.session.tasks.saturating_sub(1);
        // Taint never wears off, so there is no need to ask again.
        if !self.caller.tainted {
            self.caller.tainted =
                self.gate.caller(self.caller.user.clone(), &self.session.id, Via::Agent).await?.tainted;
        }
        Ok(())
    }

    /// The tools that the model may be shown, less those withdrawn for this task.
    pub(super) fn offered(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.catalog.visible(&self.caller).filter(|tool| !self.session.progress.withdrawn.contains(&*tool.name))
    }

    pub(super) fn time_left(&self) -> Duration {
        self.catalog.config.budget.time.saturating_sub(self.session.progress.elapsed)
    }
}

/// Times `work`, and cancels `stop` if it takes longer than `time`. The work is never dropped half done.
pub(super) async fn within<T>(
    time: Duration,
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> (T, Duration) {
    let (started, mut work) = (Instant::now(), pin!(work));
    let result = match tokio::time::timeout(time, &mut work).await {
        Ok(result) => result,
        Err(_) => {
            stop.cancel();
            work.await
        }
    };
    (result, started.elapsed())
}
