//! `toolward run`.

use std::{
    io::{self, IsTerminal, Read},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Result, anyhow};
use toolward_policy::text::without_byte_order_mark;

use super::{flags::AgentFlags, report, screen::Screen, work_until_signal};
use crate::{
    agent::{
        report::{TaskEnding, TaskReport},
        settings::AgentOptions,
        transcript::RunStatus,
        work::Agent,
    },
    cli::Globals,
    terminal,
    terminal::{StopSignals, usage},
};

/// More than any model's context window.
const MAX_TASK_BYTES: u64 = 8 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// What to do. With `-` or nothing, it is read from stdin. With --resume, it is said next
    task: Option<String>,
    #[command(flatten)]
    flags: AgentFlags,
}

struct TaskText {
    text: String,
    /// Anyone may have written it, as with a patch or a mail.
    is_piped: bool,
}

pub async fn run(globals: &Globals, args: Args) -> Result<ExitCode> {
    let screen = Arc::new(Screen::new(globals));
    let mut agent = None;
    let result = start_and_work(globals, args, &screen, &mut agent).await;
    if let Some(agent) = &agent {
        agent.gate.close().await;
    }
    let report = match result {
        Ok(report) => report,
        Err(error) if globals.json => {
            let reason = format!("{error:#}");
            terminal::print_json(&match &agent {
                Some(agent) => TaskReport::new(TaskEnding::Failed(reason), &agent.session),
                None => TaskReport { reason: Some(reason), ..TaskReport::default() },
            })?;
            return Err(error);
        }
        Err(error) => return Err(error),
    };
    report::show(&report, &screen, globals.json)?;
    if let Some(session) = report.session.as_ref().filter(|_| report.status != RunStatus::Done) {
        let budget = report.spent_budget.map(|spent| format!(" --budget {}", spent.raised.as_argument()));
        let flags = budget.unwrap_or_default() + &globals.flags_to_repeat();
        terminal::say_plain(&format!("To go on: toolward run --resume {session}{flags}"));
    }
    Ok(agent.map_or(ExitCode::FAILURE, |agent| report::exit_code(&report, &agent.caller)))
}

/// Leaves the agent in `started`, so that an error can be reported with what was done before it.
async fn start_and_work(
    globals: &Globals,
    args: Args,
    screen: &Arc<Screen>,
    started: &mut Option<Agent>,
) -> Result<TaskReport> {
    let options = AgentOptions::from(args.flags);
    // This may ask about trust, and Ctrl-C must still end that question.
    let workspace = globals.workspace()?;
    let mut signals = StopSignals::catch()?;
    let start = async {
        let task = find_task(args.task, &options).await?;
        anyhow::Ok((task, Agent::start(workspace, globals.user()?, &options, screen.clone()).await?))
    };
    let (task, agent) = tokio::select! {
        result = start => result?,
        () = signals.next() => return Err(anyhow!("interrupted")),
    };
    let agent = started.insert(agent);
    if let Some(task) = task {
        if let Some((_, call)) = agent.session.conversation.open_calls().next() {
            let tool = &call.tool;
            return Err(usage(format!("the session has a call to {tool:.80} open; resume it first with no new words")));
        }
        if task.is_piped {
            agent.gate.taint(&agent.caller).await?;
        }
        agent.add_user_text(&task.text, agent.session.tasks == 0).await?;
    }
    work_until_signal(agent, &mut signals).await
}

async fn find_task(argument: Option<String>, options: &AgentOptions) -> Result<Option<TaskText>> {
    let is_terminal = io::stdin().is_terminal();
    let task = match argument {
        None if options.resume.is_some() => return Ok(None),
        None if is_terminal => TaskText { text: String::new(), is_piped: false },
        Some(text) if text != "-" => TaskText { text, is_piped: false },
        _ => TaskText { text: tokio::task::spawn_blocking(read_task).await??, is_piped: !is_terminal },
    };
    if task.text.trim().is_empty() {
        return Err(usage("there is no task: give it as in `toolward run \"what is 6 * 7\"`, or on stdin"));
    }
    Ok(Some(task))
}

fn read_task() -> Result<String> {
    let mut task = String::new();
    let mut stdin = io::stdin().take(MAX_TASK_BYTES + 1);
    let read = stdin.read_to_string(&mut task);
    if stdin.limit() == 0 {
        return Err(usage("the task on stdin is over 8 MiB; put it in a file, and grant its folder with --read"));
    }
    read.map_err(|error| usage(format!("cannot read the task from stdin: {error}")))?;
    Ok(without_byte_order_mark(&task).trim().to_owned())
}
