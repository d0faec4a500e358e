//! What the person sees of the loop. All of it goes to stderr, except text streamed to a terminal.

use std::io::{self, IsTerminal, Write};

use console::style;
use futures::future::BoxFuture;
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rustyline::error::ReadlineError;
use toolward_policy::DecisionKind;
use toolward_runtime::{Asker, Content, Outcome, Status};

use super::editor::line_editor;
use crate::{
    agent::{
        budget::BudgetLimit,
        frontend::{AgentEvent, Frontend, RequestChange, UserAnswer},
        model::ModelCall,
    },
    cli::Globals,
    terminal,
    terminal::prompt,
};

const ARGUMENTS_WIDTH: usize = 160;
const RESULT_WIDTH: usize = 160;
const FAILURE_WIDTH: usize = 600;

pub struct Screen {
    /// Only the end of a reply tells whether it is the answer, so text is streamed only where both streams show alike.
    streams_text: bool,
    pub flags_to_repeat: String,
    cursor: Mutex<CursorState>,
}

#[derive(Default)]
struct CursorState {
    spinner: Option<ProgressBar>,
    /// The latest reply has been shown as it came.
    has_streamed: bool,
    is_mid_line: bool,
}

impl CursorState {
    fn start_spinner(&mut self, doing: &str) {
        self.end_line();
        self.has_streamed = false;
        self.spinner = io::stderr().is_terminal().then(|| terminal::spinner(doing));
    }

    fn stop_spinner(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }

    /// Leaves the cursor at the start of an empty line.
    fn end_line(&mut self) {
        self.stop_spinner();
        if std::mem::take(&mut self.is_mid_line) {
            terminal::say("");
        }
    }

    fn stream(&mut self, text: &str) {
        if text.is_empty() || (text.trim().is_empty() && !self.has_streamed) {
            return;
        }
        self.stop_spinner();
        self.has_streamed = true;
        self.is_mid_line = !text.ends_with('\n');
        // A terminal that has gone has nobody at it to tell.
        let mut stdout = io::stdout().lock();
        let _ = stdout.write_all(terminal::plain(text).as_bytes()).and_then(|()| stdout.flush());
    }
}

impl Screen {
    pub fn new(globals: &Globals) -> Self {
        let streams_text = !globals.json && io::stderr().is_terminal() && io::stdout().is_terminal();
        Self { streams_text, flags_to_repeat: globals.flags_to_repeat(), cursor: Mutex::default() }
    }

    /// Prints the answer, unless it has just been streamed.
    pub fn answer(&self, answer: &str) -> Result<(), terminal::StdoutError> {
        let has_streamed = std::mem::take(&mut self.cursor.lock().has_streamed);
        if has_streamed { Ok(()) } else { terminal::print(&terminal::plain(answer)) }
    }

    pub fn aside(&self, text: &str) {
        terminal::say(&style(terminal::plain(text)).for_stderr().dim().to_string());
    }
}

impl Frontend for Screen {
    fn report(&self, event: AgentEvent<'_>) {
        let mut cursor = self.cursor.lock();
        match event {
            AgentEvent::Started { session, model, is_scripted } => {
                let label = if is_scripted { " (scripted: fixed turns, not a real model)" } else { "" };
                self.aside(&format!("session {session} · {model}{label}"));
            }
            AgentEvent::ReadInstructions(path) => self.aside(&format!("the model is given {path}")),
            AgentEvent::Warning(text) => terminal::warn(text),
            AgentEvent::WaitingForModel => cursor.start_spinner("thinking"),
            AgentEvent::WaitingForTool(tool) => cursor.start_spinner(tool),
            AgentEvent::WaitEnded => cursor.end_line(),
            AgentEvent::Text(text) if self.streams_text => cursor.stream(text),
            AgentEvent::Text(_) => {}
            AgentEvent::Retrying { cause, wait } => {
                cursor.end_line();
                let cause = terminal::one_line(cause, FAILURE_WIDTH);
                self.aside(&format!("{cause}; trying again in {}", terminal::duration(wait)));
                cursor.start_spinner("waiting to try again");
            }
            AgentEvent::Resending(change) => self.aside(match change {
                RequestChange::Shortened => "the request was too long for the model; shortening it",
                RequestChange::WithoutImages => "the server refused the request; sending it without its images",
                RequestChange::WithoutReasoning => "the server refused the model's earlier reasoning; leaving it out",
            }),
            AgentEvent::Replied(reply) => {
                if !(cursor.has_streamed || reply.is_answer() || reply.text.trim().is_empty()) {
                    terminal::say_plain(reply.text.trim());
                }
            }
            AgentEvent::CallEnded { call, outcome } => {
                say_call(call, outcome);
                terminal::say_details_with(outcome, &self.flags_to_repeat);
            }
            AgentEvent::ToolWithdrawn(tool) => self.aside(&format!("  {tool} is withdrawn for this task")),
            AgentEvent::FallingBackTo(tool) => self.aside(&format!("  falling back to {tool}")),
        }
    }

    fn has_person(&self) -> bool {
        terminal::is_interactive()
    }

    fn ask_user<'a>(&'a self, question: &'a str) -> BoxFuture<'a, UserAnswer> {
        Box::pin(async move {
            let title = style("The model asks:").for_stderr().cyan().bold();
            terminal::say(&format!("{title} {}", terminal::plain(question)));
            read_answer("your answer> ").await
        })
    }

    fn ask_to_raise(&self, spent: BudgetLimit, raised: BudgetLimit) -> BoxFuture<'_, bool> {
        Box::pin(async move {
            let mark = style("?").for_stderr().yellow().bold();
            terminal::say(&format!("{mark} The task has used up its budget of `{spent}`."));
            loop {
                match read_answer(&format!("Go on, up to `{raised}`? [y/N] ")).await {
                    UserAnswer::Text(answer) if prompt::is_yes(answer.trim()) => return true,
                    UserAnswer::Text(answer) if !matches!(answer.trim().to_lowercase().as_str(), "n" | "no") => {}
                    _ => return false,
                }
            }
        })
    }

    fn asker(&self) -> &dyn Asker {
        &terminal::TerminalAsker
    }
}

async fn read_answer(prompt: &str) -> UserAnswer {
    prompt::discard_typed_ahead();
    let prompt = prompt.to_owned();
    match tokio::task::spawn_blocking(move || line_editor()?.readline(&prompt)).await {
        Ok(Ok(line)) if !line.trim().is_empty() => UserAnswer::Text(line),
        Ok(Err(ReadlineError::Interrupted)) => UserAnswer::Interrupted,
        _ => UserAnswer::Nothing,
    }
}

fn say_call(call: &ModelCall, outcome: &Outcome) {
    let decision = match (outcome.decision, outcome.status) {
        _ if outcome.files_wait => Some("staged"),
        (Some(DecisionKind::Ask), Status::Ok | Status::Failed | Status::Invalid | Status::Limit)
            if outcome.approval.is_none() =>
        {
            None
        }
        (Some(DecisionKind::Allow), status) if status != Status::Denied => Some("allowed"),
        (Some(DecisionKind::Ask), Status::Pending | Status::Denied | Status::DryRun) => Some("needs a yes"),
        (Some(DecisionKind::Ask), _) => Some("approved"),
        _ => None,
    };
    let has_run = !outcome.usage.time.is_zero();
    let facts = [
        decision.map(str::to_owned),
        outcome.rule.as_ref().map(|rule| format!("rule {}", terminal::one_line(rule, 64))),
        outcome.cached.then(|| "from the cache".to_owned()),
        has_run.then(|| terminal::duration(outcome.usage.time)),
        (outcome.usage.fuel > 0).then(|| format!("{} fuel", indicatif::HumanCount(outcome.usage.fuel))),
    ];
    let facts: String = facts.into_iter().flatten().map(|fact| format!(" · {fact}")).collect();
    let status = outcome.status;
    // The last block of a staged call's result says so to the model.
    let first_block = || outcome.content.first().filter(|_| outcome.files_wait).map(Content::text);
    let text = &outcome.reason.clone().or_else(first_block).unwrap_or_else(|| outcome.text());
    terminal::say(&format!(
        "{} {} {}\n  {}{}\n  {}",
        style("→").for_stderr().cyan(),
        style(terminal::one_line(&call.tool, 64)).for_stderr().bold(),
        terminal::one_line(&call.arguments.to_string(), ARGUMENTS_WIDTH),
        terminal::status_style(status).for_stderr().apply_to(status),
        style(facts).for_stderr().dim(),
        terminal::one_line(text, if status == Status::Ok { RESULT_WIDTH } else { FAILURE_WIDTH }),
    ));
}
