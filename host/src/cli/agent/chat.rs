//! `toolward chat`: each line is a task, in one session.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
};

use anyhow::Result;
use toolward_policy::text::without_byte_order_mark;

use super::{editor::ChatInput, report, screen::Screen, work_until_signal};
use crate::{
    agent::{settings::AgentOptions, work::Agent},
    cli::Globals,
    terminal,
    terminal::StopSignals,
};

const HELP: &str = "\
/tools     list the tools that the model is offered
/continue  go on with a task that stopped, as after an approval
/tokens    show how many tokens the session has used
/exit      leave, as Ctrl-D does. Ctrl-C stops the task in hand";

pub async fn run(globals: &Globals, options: AgentOptions) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let history = workspace.home.cache.join("chat-history");
    let screen = Arc::new(Screen::new(globals));
    let mut agent = Agent::start(workspace, globals.user()?, &options, screen.clone()).await?;
    let code = converse(&mut agent, &screen, globals, history).await;
    agent.gate.close().await;
    if agent.session.tasks > 0 {
        screen.aside(&format!("To go on: toolward chat --resume {}{}", agent.session.id, globals.flags_to_repeat()));
    }
    code
}

async fn converse(agent: &mut Agent, screen: &Screen, globals: &Globals, history: PathBuf) -> Result<ExitCode> {
    let mut input = ChatInput::open(history)?;
    let mut signals = StopSignals::catch()?;
    let is_attended = terminal::is_interactive();
    if is_attended {
        screen.aside("/help lists the commands. Ctrl-D leaves.");
    }
    let is_unfinished = |agent: &Agent| agent.session.tasks > 0 && agent.session.conversation.answer().is_none();
    let mut has_work = is_unfinished(agent);
    let mut code = ExitCode::SUCCESS;
    loop {
        if has_work {
            let report = work_until_signal(agent, &mut signals).await?;
            report::show(&report, screen, globals.json)?;
            let task_code = report::exit_code(&report, &agent.caller);
            if !is_attended && task_code != ExitCode::SUCCESS {
                code = task_code;
            }
            // Lines from a pipe were written in the belief that those before them had been done.
            if !is_attended && report.answer.is_none() {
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
            "/tokens" => terminal::say(&report::tokens(agent.session.tokens, agent.session.cached_tokens)),
            "/tools" => agent.offered().for_each(|tool| {
                let description = terminal::one_line(tool.description(), 80);
                terminal::say(&format!("{} ({}): {description}", tool.name, tool.risk()));
            }),
            // A path, such as /etc/hosts, is not a command.
            word if word.strip_prefix('/').is_some_and(|word| word.chars().all(char::is_alphabetic)) => {
                terminal::say(HELP)
            }
            task => {
                if !io::stdin().is_terminal() {
                    agent.gate.taint(&agent.caller).await?;
                }
                agent.add_user_text(task, true).await?;
                has_work = true;
            }
        }
    }
    Ok(code)
}
