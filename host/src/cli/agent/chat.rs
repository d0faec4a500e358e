//! `toolward chat`: each line is a task, in one session.

use std::{io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use rustyline::{DefaultEditor, error::ReadlineError};
use toolward_policy::text::without_byte_order_mark;
use toolward_runtime::Catalog;

use super::exit_code;
use crate::{
    agent::{person, settings::Options, work::Agent},
    cli::Globals,
    terminal,
    terminal::StopSignals,
};

const HELP: &str = "\
/tools     list the tools that the model is offered
/continue  go on with a task that stopped, as after an approval
/tokens    show how many tokens the session has used
/exit      leave, as Ctrl-D does. Ctrl-C stops the task in hand";

pub async fn run(globals: &Globals, options: Options) -> Result<ExitCode> {
    let (mut agent, workspace) = Agent::start(globals.workspace()?, globals.user()?, globals.json, &options).await?;
    let code = converse(&mut agent, globals, workspace.home.cache.join("chat-history")).await;
    agent.gate.close().await;
    if agent.session.tasks > 0 {
        agent.screen.aside(&format!("To go on: toolward chat --resume {}", agent.session.id));
    }
    code
}

async fn converse(agent: &mut Agent, globals: &Globals, history: PathBuf) -> Result<ExitCode> {
    let (mut input, mut signals) = (Input::open(history)?, StopSignals::catch()?);
    let is_attended = input.editor.is_some();
    if is_attended {
        agent.screen.aside("/help lists the commands. Ctrl-D leaves.");
    }
    let is_unfinished = |agent: &Agent| agent.session.tasks > 0 && agent.session.conversation.answer().is_none();
    let (mut has_work, mut code) = (is_unfinished(agent), ExitCode::SUCCESS);
    loop {
        if has_work {
            let report = agent.work_until_signal(&mut signals).await?;
            report.show(&mut agent.screen, globals.json)?;
            // Lines from a pipe were written in the belief that those before them had been done.
            if !is_attended && report.answer.is_none() {
                code = exit_code(&report);
                break;
            }
        }

        if signals.is_terminated {
            break;
        }
        let line = tokio::select! {
            line = input.line(&agent.catalog) => line?,
            () = signals.next() => None,
        };
        let Some(line) = line else { break };
        has_work = false;
        match without_byte_order_mark(&line).trim() {
            "" => {}
            "/exit" | "/quit" => break,
            "/continue" if is_unfinished(agent) => has_work = true,
            "/continue" => terminal::say("Nothing is unfinished."),
            "/tokens" => terminal::say(&format!("{} tokens", indicatif::HumanCount(agent.session.tokens))),
            "/tools" => agent.catalog.visible(&agent.caller).for_each(|tool| {
                let description = terminal::one_line(tool.description(), 80);
                terminal::say(&format!("{} ({}): {description}", tool.name, tool.risk()));
            }),
            // A path, such as /etc/hosts, is not a command.
            word if word.strip_prefix('/').is_some_and(|word| word.chars().all(char::is_alphabetic)) => {
                terminal::say(HELP)
            }
            task => {
                agent.hear(task, true).await?;
                has_work = true;
            }
        }
    }
    Ok(code)
}

/// Lines from the terminal, with editing and history, or else from stdin as they are.
struct Input {
    editor: Option<DefaultEditor>,
    history: PathBuf,
}

impl Input {
    fn open(history: PathBuf) -> Result<Self> {
        let mut editor = terminal::is_interactive().then(person::editor).transpose()?;
        // There is none at first, and a chat works without it.
        let _ = editor.as_mut().map(|editor| editor.load_history(&history));
        Ok(Self { editor, history })
    }

    /// `None` at the end of input.
    async fn line(&mut self, catalog: &Catalog) -> Result<Option<String>> {
        let Some(mut editor) = self.editor.take() else {
            return Ok(tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??);
        };
        let (line, editor) = tokio::task::spawn_blocking(move || (editor.readline("> "), editor)).await?;
        let editor = self.editor.insert(editor);
        match line {
            Ok(line) => {
                editor.add_history_entry(catalog.secrets.scrub(&line))?;
                let _ = editor.append_history(&self.history);
                Ok(Some(line))
            }
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}
