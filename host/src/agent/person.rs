//! The person at the terminal: their lines, their signals, and the model's questions to them.

use std::{
    io::{self, IsTerminal},
    pin::pin,
    sync::LazyLock,
};

use console::style;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolward_runtime::{Catalog, Outcome, Status};

use super::{model::Offer, report::Report, work::Agent};
use crate::{terminal, terminal::StopSignals};

pub const QUESTION_TOOL: &str = "ask_user";
const HISTORY_LINES: usize = 1000;

pub fn question_tool() -> Offer<'static> {
    static SCHEMA: LazyLock<Value> = LazyLock::new(
        || json!({"type": "object", "properties": {"question": {"type": "string"}}, "required": ["question"]}),
    );
    Offer { name: QUESTION_TOOL, description: "Asks the user a question, when the task is unclear.", schema: &SCHEMA }
}

/// Puts the model's question. The answer is only text for the model: it approves nothing.
pub async fn answer(arguments: &Value, catalog: &Catalog, stop: &CancellationToken) -> Outcome {
    let Some(question) = arguments.get("question").and_then(Value::as_str) else {
        return Outcome::saying(Status::Invalid, "invalid: `question` must be a string");
    };
    terminal::say(&format!("{} {}", style("The model asks:").for_stderr().cyan().bold(), terminal::plain(question)));
    let line = tokio::task::spawn_blocking(|| editor()?.readline("your answer> "));
    match stop.run_until_cancelled(line).await {
        Some(Ok(Ok(line))) if !line.trim().is_empty() => Outcome::saying(Status::Ok, catalog.secrets.scrub(&line)),
        None | Some(Ok(Err(ReadlineError::Interrupted))) => {
            stop.cancel();
            Outcome::saying(Status::Cancelled, "cancelled: the question was not answered")
        }
        _ => Outcome::saying(Status::Ok, "(The user gave no answer.)"),
    }
}

pub fn editor() -> rustyline::Result<DefaultEditor> {
    // Prompts must not end up among the results when stdout is redirected.
    let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
    DefaultEditor::with_config(Config::builder().behavior(behavior).max_history_size(HISTORY_LINES)?.build())
}

impl Agent {
    /// Lets the agent work until it ends or a signal comes. Running calls are then cancelled, and recorded.
    pub async fn work_until_signal(&mut self, signals: &mut StopSignals) -> anyhow::Result<Report> {
        let interrupt = CancellationToken::new();
        let mut work = pin!(self.work(&interrupt));
        loop {
            tokio::select! {
                report = &mut work => return report,
                () = signals.next() => interrupt.cancel(),
            }
        }
    }
}
