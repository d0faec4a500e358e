//! What the person sees of the loop. All of it goes to stderr, except text streamed to a terminal.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use toolward_runtime::{Outcome, Status};

use super::model::{Call, Event, Reply};
use crate::terminal;

const ARGUMENTS_WIDTH: usize = 160;
const RESULT_WIDTH: usize = 160;
const FAILURE_WIDTH: usize = 600;

pub struct Screen {
    /// Only the end of a reply tells whether it is the answer, so text is streamed only where both streams show alike.
    streams: bool,
    spins: bool,
    spinner: Option<ProgressBar>,
    /// The latest reply has been shown as it came.
    has_streamed: bool,
    is_mid_line: bool,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        let spins = io::stderr().is_terminal();
        let streams = spins && !json && io::stdout().is_terminal();
        Self { streams, spins, spinner: None, has_streamed: false, is_mid_line: false }
    }

    pub fn spin(&mut self, doing: &str) {
        self.settle();
        self.has_streamed = false;
        if self.spins {
            let look = ProgressStyle::with_template("{spinner} {msg:.dim} {elapsed:.dim}");
            let spinner = ProgressBar::new_spinner().with_style(look.unwrap_or(ProgressStyle::default_spinner()));
            spinner.set_message(terminal::one_line(doing, 64));
            spinner.enable_steady_tick(Duration::from_millis(100));
            self.spinner = Some(spinner);
        }
    }

    /// Leaves the cursor at the start of an empty line.
    pub fn settle(&mut self) {
        self.stop_spinner();
        if std::mem::take(&mut self.is_mid_line) {
            terminal::say("");
        }
    }

    fn stop_spinner(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }

    pub fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Text(text)
                if self.streams && !(text.is_empty() || (text.trim().is_empty() && !self.has_streamed)) =>
            {
                self.stop_spinner();
                (self.has_streamed, self.is_mid_line) = (true, !text.ends_with('\n'));
                // A terminal that has gone has nobody at it to tell.
                let mut stdout = io::stdout().lock();
                let _ = stdout.write_all(terminal::plain(text).as_bytes()).and_then(|()| stdout.flush());
            }
            Event::Text(_) => {}
            Event::Retry { cause, wait } => {
                self.settle();
                let cause = terminal::one_line(cause, FAILURE_WIDTH);
                self.aside(&format!("{cause}; trying again in {}", terminal::duration(wait)));
                self.spin("thinking");
            }
        }
    }

    /// Shows a reply's words, unless they are the answer or have been shown.
    pub fn reply(&self, reply: &Reply) {
        if !(self.has_streamed || reply.is_answer() || reply.text.trim().is_empty()) {
            terminal::say(&terminal::plain(reply.text.trim()));
        }
    }

    /// Prints the answer, unless it has just been streamed.
    pub fn answer(&mut self, answer: &str) -> Result<(), terminal::StdoutError> {
        if std::mem::take(&mut self.has_streamed) { Ok(()) } else { terminal::print(&terminal::plain(answer)) }
    }

    pub fn aside(&self, text: &str) {
        terminal::say(&style(terminal::plain(text)).for_stderr().dim().to_string());
    }

    pub fn call(&self, call: &Call, outcome: &Outcome) {
        let decision = match (outcome.decision.as_deref(), outcome.status) {
            (Some("allow"), status) if status != Status::Denied => Some("allowed"),
            (Some("ask"), Status::Pending | Status::Denied | Status::DryRun) => Some("needs a yes"),
            (Some("ask"), _) => Some("approved"),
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
        let (text, status) = (outcome.text(), outcome.status);
        let text = text.strip_prefix(&format!("{status}: ")).unwrap_or(&text);
        terminal::say(&format!(
            "{} {} {}\n  {}{}\n  {}",
            style("→").for_stderr().cyan(),
            style(terminal::one_line(&call.tool, 64)).for_stderr().bold(),
            terminal::one_line(&call.arguments.to_string(), ARGUMENTS_WIDTH),
            terminal::status_style(status).for_stderr().apply_to(status),
            style(facts).for_stderr().dim(),
            terminal::one_line(text, if status == Status::Ok { RESULT_WIDTH } else { FAILURE_WIDTH }),
        ));
        terminal::say_details(outcome);
    }
}
