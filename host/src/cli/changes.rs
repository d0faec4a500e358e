//! `toolward changes`.

use std::{
    io::{IsTerminal, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::Context;
use serde::Serialize;
use serde_json::json;
use toolward_runtime::{
    changes::{ChangeKind, ChangeSet, ChangeState, Changes},
    end_staging,
};

use super::Globals;
use crate::terminal::{self, StdoutError};

const ALL_STATES: [ChangeState; 4] =
    [ChangeState::Applied, ChangeState::Staged, ChangeState::Discarded, ChangeState::Undone];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what a session did to files, as a diff that `git apply` takes
    Changes(Args),
}

#[derive(clap::Args)]
pub struct Args {
    session: String,
    /// Show only the changes in this state. Without it, the diff has those that are applied or staged
    #[arg(long, value_enum)]
    state: Option<StateFlag>,
    /// Apply what the session has staged
    #[arg(long, conflicts_with_all = ["state", "discard"])]
    apply: bool,
    /// Discard what the session has staged
    #[arg(long, conflicts_with = "state")]
    discard: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StateFlag {
    Staged,
    Applied,
    Discarded,
    Undone,
}

#[derive(Serialize)]
struct ChangeLine<'a> {
    path: &'a Path,
    kind: ChangeKind,
    state: ChangeState,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<&'a Path>,
    /// Where `path` and `from` start.
    folder: &'a Path,
}

impl From<StateFlag> for ChangeState {
    fn from(flag: StateFlag) -> Self {
        match flag {
            StateFlag::Staged => Self::Staged,
            StateFlag::Applied => Self::Applied,
            StateFlag::Discarded => Self::Discarded,
            StateFlag::Undone => Self::Undone,
        }
    }
}

/// In a repository, `git apply` reads paths from its top, wherever it is run.
fn start_of_paths(set: &ChangeSet) -> &Path {
    set.folder().ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(set.folder())
}

pub(super) async fn require_session(store: &toolward_runtime::Store, session: &str) -> anyhow::Result<()> {
    match super::audit::has_session(store, session).await? {
        true => Ok(()),
        false => Err(terminal::usage(format!("there is no session {session}; `toolward audit` shows them"))),
    }
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let Self::Changes(Args { session, state, apply, discard }) = self;
        let workspace = globals.workspace()?;
        let changes = Changes::new(workspace.store(), &workspace.dir, &workspace.home.cache);
        changes.recover().await?;
        if apply || discard {
            require_session(&workspace.store(), &session).await?;
            let ended = end_staging(&workspace.store(), &changes, &session, &globals.user()?, apply).await;
            let count = ended.context("no file was changed, and the changes are still staged")?;
            let state = if apply { ChangeState::Applied } else { ChangeState::Discarded };
            match count {
                _ if globals.json => terminal::print_json(&json!({ "state": state, "paths": count }))?,
                0 => terminal::say("That session has nothing staged."),
                _ => terminal::say(&format!("{count} {state}")),
            }
            return Ok(ExitCode::SUCCESS);
        }
        let asked = state.map(|state| vec![ChangeState::from(state)]);
        let mut found = Vec::new();
        for state in asked.as_deref().unwrap_or(&ALL_STATES) {
            found.push((*state, changes.of_session(&session, &[*state]).await?));
        }
        found.retain(|(_, set)| !set.is_empty());
        if found.is_empty() {
            require_session(&workspace.store(), &session).await?;
        }
        if globals.json {
            print_list(&found)?;
            return Ok(ExitCode::SUCCESS);
        }
        let shown = asked.unwrap_or(vec![ChangeState::Applied, ChangeState::Staged]);
        print_diff(&changes, &changes.of_session(&session, &shown).await?).await?;
        for (state, set) in &found {
            let hint = if shown.contains(state) { String::new() } else { format!(" (`--state {state}` shows them)") };
            let folder = start_of_paths(set).display();
            terminal::say_plain(&format!("{} {state}, in {folder}{hint}", set.changed_paths().len()));
        }
        if found.is_empty() {
            terminal::say("That session has no such changes to files.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print_list(found: &[(ChangeState, ChangeSet)]) -> anyhow::Result<()> {
    let paths = Vec::from_iter(found.iter().map(|(_, set)| set.changed_paths()));
    let mut lines = Vec::new();
    for ((state, set), paths) in found.iter().zip(&paths) {
        let folder = start_of_paths(set);
        for change in paths {
            let path = change.path.strip_prefix(folder)?;
            let from = change.from.as_deref().map(|from| from.strip_prefix(folder)).transpose()?;
            lines.push(ChangeLine { path, kind: change.kind, state: *state, from, folder });
        }
    }
    terminal::print_json(&lines)
}

async fn print_diff(changes: &Changes, set: &ChangeSet) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout();
    if stdout.is_terminal() {
        let diff = changes.diff(set, usize::MAX).await?.replace("\r\n", "\n");
        return Ok(stdout.write_all(terminal::plain(&diff).as_bytes()).map_err(StdoutError)?);
    }
    let patch = changes.patch(set, start_of_paths(set)).await?;
    stdout.write_all(&patch.bytes).map_err(StdoutError)?;
    for path in patch.left_out {
        terminal::warn(&format!("the diff leaves out {}: it is very large, or no longer kept", path.display()));
    }
    Ok(())
}
