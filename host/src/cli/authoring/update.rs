//! `toolward update`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::{
    authoring::{
        inspect, install,
        install::{Candidate, Installer, changes},
    },
    cli::Globals,
    terminal,
    terminal::{prompt, say_plain},
    workspace::Workspace,
};

#[derive(clap::Args)]
pub struct Args {
    /// Components [default: all that were installed with `add`]
    names: Vec<String>,
    /// Install what has changed without asking
    #[arg(long, short)]
    yes: bool,
    /// Only show what has changed, and fail if anything has
    #[arg(long, alias = "dry-run", conflicts_with = "yes")]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum UpdateStatus {
    Unchanged,
    /// The source has other bytes, which were not installed.
    Available,
    Updated,
    Failed,
}

#[derive(Serialize)]
struct UpdateReport {
    name: String,
    status: UpdateStatus,
    /// What differs, or why it failed.
    changes: Vec<String>,
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let mut installer = Installer::open(&workspace)?;
    let mut names = install::choose(&args.names, &installer.pins.component_names(), "pinned component")?;
    names.retain(|name| !args.names.is_empty() || installer.pins.origin(name).is_some());
    if names.is_empty() {
        say_plain("There is nothing to update: toolward.lock has no file that was installed with `toolward add`.");
    }
    let mut reports = Vec::new();
    for name in names {
        let (status, changes) = update(&workspace, &mut installer, &name, args).await.unwrap_or_else(|error| {
            terminal::error(&format!("{name}: {error:#}"));
            (UpdateStatus::Failed, vec![format!("{error:#}")])
        });
        reports.push(UpdateReport { name, status, changes });
    }
    if globals.json {
        terminal::print_json(&reports)?;
    }
    let has = |status| reports.iter().any(|report| report.status == status);
    if has(UpdateStatus::Available) && !args.check && !terminal::is_interactive() {
        say_plain("There is no terminal to ask at. To accept these changes, give --yes.");
    }
    Ok(if has(UpdateStatus::Available) || has(UpdateStatus::Failed) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn update(
    workspace: &Workspace,
    installer: &mut Installer<'_>,
    name: &str,
    args: &Args,
) -> Result<(UpdateStatus, Vec<String>)> {
    let origin = installer.pins.origin(name);
    let origin =
        origin.context("toolward.lock does not say where it came from. Use `toolward add SOURCE --replace`")?;
    let download = origin.fetch_latest(&workspace.dir).await?;
    if installer.pins.config.pin(name)? == Some(toolward_runtime::Digest::of(&download.bytes)) {
        say_plain(&format!("{name} is up to date"));
        return Ok((UpdateStatus::Unchanged, Vec::new()));
    }
    let candidate = installer.examine(name, download, None).await?;
    say_changes(&candidate);
    if args.check || !(args.yes || (terminal::is_interactive() && confirm(name))) {
        return Ok((UpdateStatus::Available, candidate.changes));
    }
    installer.install(&candidate)?;
    say_plain(&format!("Updated {name}, pinned to {}", candidate.component.digest));
    inspect::say_summary(name, &candidate.component, &candidate.grants);
    Ok((UpdateStatus::Updated, candidate.changes))
}

pub(super) fn say_changes(Candidate { name, download, changes, granted, .. }: &Candidate) {
    say_plain(&changes::shown(&format!("{name} from {} differs from what is installed:", download.origin.source)));
    changes.iter().for_each(|change| say_plain(&format!("  {}", changes::shown(change))));
    if !granted.is_empty() {
        say_plain(&format!("  It would keep its grants: {}.", granted.join(", ")));
    }
}

pub(super) fn confirm(name: &str) -> bool {
    prompt::is_yes(&prompt::read_answer(&format!("Replace {}? [y/N] ", changes::shown(name))))
}
