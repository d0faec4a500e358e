//! `toolward run`.

use std::{
    io::{self, IsTerminal, Read},
    process::ExitCode,
    sync::Arc,
};

use anyhow::Result;
use toolward_policy::text::without_byte_order_mark;

use super::{flags::AgentFlags, report, screen::Screen, work_until_signal};
use crate::{
    agent::{report::TaskReport, settings::AgentOptions, transcript::RunStatus, work::Agent},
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

pub async fn run(globals: &Globals, args: Args) -> Result<ExitCode> {
    let options = AgentOptions::from(args.flags);
    let task = match args.task {
        None if options.resume.is_some() => None,
        None if io::stdin().is_terminal() => Some(String::new()),
        Some(task) if task != "-" => Some(task),
        _ => Some(read_task()?),
    };
    if task.as_ref().is_some_and(|task| task.trim().is_empty()) {
        return Err(usage("there is no task: give it as in `toolward run \"what is 6 * 7\"`, or on stdin"));
    }
    let screen = Arc::new(Screen::new(globals.json));
    let mut agent = Agent::start(globals.workspace()?, globals.user()?, &options, screen.clone()).await?;
    let report = finish(&mut agent, task.as_deref()).await;
    agent.gate.close().await;
    let report = report?;
    report::show(&report, &screen, globals.json)?;
    if report.status != RunStatus::Done {
        let budget = report.spent_budget.map(|spent| format!(" --budget {}", spent.raised.as_argument()));
        terminal::say(&format!("To go on: toolward run --resume {}{}", agent.session.id, budget.unwrap_or_default()));
    }
    Ok(report::exit_code(&report))
}

async fn finish(agent: &mut Agent, task: Option<&str>) -> Result<TaskReport> {
    if let Some(task) = task {
        if let Some((_, call)) = agent.session.conversation.open_calls().next() {
            let tool = &call.tool;
            return Err(usage(format!("the session has a call to {tool:.80} open; resume it first with no new words")));
        }
        agent.add_user_text(task, agent.session.tasks == 0).await?;
    }
    work_until_signal(agent, &mut StopSignals::catch()?).await
}

fn read_task() -> Result<String> {
    let (mut task, mut stdin) = (String::new(), io::stdin().take(MAX_TASK_BYTES + 1));
    let read = stdin.read_to_string(&mut task);
    if stdin.limit() == 0 {
        return Err(usage("the task on stdin is over 8 MiB; put it in a file, and grant its folder with --read"));
    }
    read.map_err(|error| usage(format!("cannot read the task from stdin: {error}")))?;
    Ok(without_byte_order_mark(&task).trim().to_owned())
}
