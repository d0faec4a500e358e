//! The loop: ask the model, make its calls, and show it what came of them, until it answers or must stop.

use std::{
    collections::BTreeSet,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use toolward_runtime::{Caller, Catalog, Gate};

use super::{
    budget::{BudgetKind, SpentBudget},
    frontend::Frontend,
    model::LanguageModel,
    report::{TaskEnding, TaskReport},
    session::AgentSession,
    transcript::TranscriptEntry,
};
use crate::search::ToolFinder;

pub struct Agent {
    pub gate: Gate,
    pub catalog: Arc<Catalog>,
    pub(super) finder: ToolFinder,
    pub model: LanguageModel,
    pub session: AgentSession,
    pub caller: Caller,
    /// The tools whose definitions the model's server has refused.
    pub unsendable: BTreeSet<String>,
    /// How many bytes a request may hold.
    pub window: usize,
    pub frontend: Arc<dyn Frontend>,
}

impl Agent {
    /// Adds the person's words: as a new task, with new budgets, or to the present one.
    pub async fn add_user_text(&mut self, text: &str, is_new_task: bool) -> Result<()> {
        self.session.begin().await?;
        self.abandon_calls().await?;
        let text = self.catalog.secrets.scrub(text).into_owned();
        let entry = if is_new_task { TranscriptEntry::Task { text } } else { TranscriptEntry::Note { text } };
        self.session.record(entry).await
    }

    /// Works until the task ends or `interrupt` is cancelled. Either way the session can be resumed.
    pub async fn work(&mut self, interrupt: &CancellationToken) -> Result<TaskReport> {
        self.session.begin().await?;
        self.caller.task = self.session.tasks.saturating_sub(1);
        let ending = loop {
            // The time budget cancels only this child, since the person may yet raise it.
            match self.work_until_ending(&interrupt.child_token()).await? {
                TaskEnding::Budget(spent) if self.may_go_past(spent, interrupt).await => {
                    self.session.record(TranscriptEntry::BudgetRaised(spent.raised)).await?;
                }
                ending => break ending,
            }
        };
        let staged = if matches!(ending, TaskEnding::Answer(_)) { 0 } else { self.staged_files().await? };
        let report = TaskReport { staged, ..TaskReport::new(ending, &self.session) };
        self.session.record(TranscriptEntry::End { status: report.status, reason: report.reason.clone() }).await?;
        Ok(report)
    }

    async fn work_until_ending(&mut self, stop: &CancellationToken) -> Result<TaskEnding> {
        loop {
            let ending = match self.ending(stop) {
                Some(TaskEnding::Answer(answer)) => match self.settle_changes(answer, stop).await? {
                    None => continue,
                    ending => ending,
                },
                ending => ending,
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
            self.caller.reply = Some(self.session.conversation.replies() as u64);
            let has_calls = self.session.conversation.open_calls().next().is_some();
            let ending = if has_calls { self.make_calls(stop).await? } else { self.step(stop).await? };
            if let Some(ending) = ending {
                return Ok(ending);
            }
        }
    }

    fn ending(&self, stop: &CancellationToken) -> Option<TaskEnding> {
        let AgentSession { conversation, totals, .. } = &self.session;
        let spent = |kind| self.session.spent_budget(kind, &self.catalog.config.budget).map(TaskEnding::Budget);
        if let Some(answer) = conversation.answer() {
            return Some(TaskEnding::Answer(answer.to_owned()));
        }
        if let Some(ending) = [BudgetKind::Denials, BudgetKind::Tokens, BudgetKind::Time].into_iter().find_map(spent) {
            return Some(ending);
        }
        if stop.is_cancelled() {
            return Some(TaskEnding::Failed("interrupted".to_owned()));
        }
        if conversation.open_calls().next().is_some() {
            return spent(BudgetKind::Calls);
        }
        if let Some(tool) = &totals.repeating_tool {
            return Some(TaskEnding::Failed(format!("the model kept repeating a failing call to {tool:.80}")));
        }
        spent(BudgetKind::Steps)
    }

    async fn may_go_past(&self, spent: SpentBudget, interrupt: &CancellationToken) -> bool {
        if !self.caller.attended {
            return false;
        }
        let answer = self.frontend.ask_to_raise(spent.limit, spent.raised);
        interrupt.run_until_cancelled(answer).await == Some(true)
    }

    pub(super) fn budget_left(&self, kind: BudgetKind) -> u64 {
        self.session.budget(kind, &self.catalog.config.budget).saturating_sub(self.session.totals.used(kind))
    }

    pub(super) fn time_left(&self) -> Duration {
        Duration::from_millis(self.budget_left(BudgetKind::Time))
    }
}

/// Times `work`, and cancels `stop` if it takes longer than `time`. The work is never dropped half done.
pub(super) async fn with_time_limit<T>(
    time: Duration,
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> (T, Duration) {
    let started = Instant::now();
    let mut work = pin!(work);
    let result = match tokio::time::timeout(time, &mut work).await {
        Ok(result) => result,
        Err(_) => {
            stop.cancel();
            work.await
        }
    };
    (result, started.elapsed())
}
