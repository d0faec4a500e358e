//! `toolward test`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use console::style;

use crate::{
    authoring::{
        install::changes::shown,
        testing,
        testing::{DEFAULT_FILE, TestReport},
    },
    cli::{Globals, flags::FolderFlags},
    terminal,
    workspace::{Folders, Home, Workspace},
};

#[derive(clap::Args)]
pub struct Args {
    /// Files of calls [default: toolward.test.toml in the workspace]
    files: Vec<PathBuf>,
    #[command(flatten)]
    folders: FolderFlags,
}

pub async fn run(globals: &Globals, args: Args) -> Result<ExitCode> {
    let dir = Workspace::locate(globals.dir.as_deref(), &Home::find()?)?;
    let folders = Folders::from(args.folders);
    let files = if args.files.is_empty() { vec![dir.join(DEFAULT_FILE)] } else { args.files };
    // Not the login name, or a test could pass for its author alone.
    let user = globals.user.clone().map_or_else(|| "tester".parse(), Ok).map_err(terminal::usage)?;
    let mut reports = Vec::new();
    for file in &files {
        let of_file = testing::run_file(&dir, file, &folders, &user).await?;
        if !globals.json {
            of_file.iter().try_for_each(show)?;
        }
        reports.extend(of_file);
    }
    let failed = reports.iter().filter(|report| !report.passed).count();
    if globals.json {
        terminal::print_json(&reports)?;
    } else {
        terminal::print(&format!("\n{} passed, {failed} failed", reports.len() - failed))?;
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show(report: &TestReport) -> Result<()> {
    if report.passed {
        return Ok(terminal::print(&format!("{} {}", style("ok    ").green(), shown(&report.name)))?);
    }
    let title = format!("{} ({}:{})", report.name, report.file.display(), report.line);
    terminal::print(&format!("{} {}", style("FAILED").red().bold(), shown(&title)))?;
    report.misses.iter().try_for_each(|miss| terminal::print(&format!("  {}", shown(miss))))?;
    terminal::say_details(&report.outcome);
    Ok(())
}
