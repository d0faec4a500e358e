//! How a task ended, for programs and for people.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    progress::{Denial, Tally},
    screen::Screen,
    session::Session,
    transcript::RunStatus,
};
use crate::terminal;

pub enum Ending {
    Answer(String),
    /// The approvals that it waits for.
    Pending(Vec<String>),
    /// The key under `[budget]`, and its value.
    Budget(&'static str, String),
    Failed(String),
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub status: RunStatus,
    pub answer: Option<String>,
    pub session: String,
    pub approvals: Vec<String>,
    pub denied: Vec<Denial>,
    /// Why it is not done.
    pub reason: Option<String>,
    pub steps: u64,
    pub tokens: u64,
    pub calls: BTreeMap<String, Tally>,
    /// The tools of the calls that the model asked for last, and that have no result.
    pub not_run: Vec<String>,
    pub withdrawn: Vec<String>,
    pub scripted: bool,
}

impl Report {
    pub fn new(ending: Ending, session: &Session) -> Self {
        let (mut answer, mut approvals) = (None, Vec::new());
        let (status, reason) = match ending {
            Ending::Answer(text) => {
                answer = Some(text);
                (RunStatus::Done, None)
            }
            Ending::Pending(ids) => {
                approvals = ids;
                (RunStatus::Pending, Some(format!("waiting for a yes to {}", approvals.join(" and "))))
            }
            Ending::Budget(key, value) => {
                (RunStatus::Budget, Some(format!("the task has used up `{key} = {value}`, which [budget] can raise")))
            }
            Ending::Failed(why) => (RunStatus::Failed, Some(why)),
        };
        let progress = &session.progress;
        Self {
            status,
            answer,
            session: session.id.clone(),
            approvals,
            denied: progress.denied.clone(),
            reason,
            steps: progress.steps,
            tokens: progress.tokens,
            calls: progress.tally.clone(),
            not_run: session.conversation.open_calls().map(|(_, call)| call.tool.clone()).collect(),
            withdrawn: progress.withdrawn.iter().cloned().collect(),
            scripted: session.settings.model.as_ref().is_some_and(|name| name.starts_with("script:")),
        }
    }

    pub fn show(&self, screen: &mut Screen, json: bool) -> anyhow::Result<()> {
        match &self.answer {
            _ if json => terminal::print_json(self)?,
            Some(answer) => screen.answer(answer)?,
            None => {}
        }
        if let Some(reason) = &self.reason {
            terminal::say(&format!("{}: {}", self.status, terminal::plain(reason)));
            let tally = |count: fn(&Tally) -> u64| {
                let used = self.calls.iter().filter(|(_, tally)| count(tally) > 0);
                used.map(|(tool, tally)| format!("{tool} ×{}", count(tally))).collect::<Vec<_>>()
            };
            let lists =
                [("done", &tally(|t| t.ok)), ("did not succeed", &tally(|t| t.not_ok)), ("not run", &self.not_run)];
            for (title, tools) in lists.into_iter().filter(|(_, tools)| !tools.is_empty()) {
                terminal::say(&format!("  {title}: {}", terminal::one_line(&tools.join(", "), 2000)));
            }
        }
        let calls = self.calls.values().map(|tally| tally.ok + tally.not_ok).sum();
        let counts =
            [(self.steps, "step"), (calls, "call"), (self.denied.len() as u64, "denial"), (self.tokens, "token")];
        let counted = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| {
            format!(" · {} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
        });
        if self.steps > 0 {
            screen.aside(&format!("{}{}", self.status, counted.collect::<String>()));
        }
        Ok(())
    }
}
