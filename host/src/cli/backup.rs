//! `toolward backup`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use serde_json::json;
use toolward_runtime::store::STORE_FILE;

use super::Globals;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the whole store to one new file, even while it is in use
    Backup { file: PathBuf },
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        let Self::Backup { file } = self;
        let store = globals.workspace()?.store();
        store.back_up(file.clone()).await.with_context(|| format!("{} was not written", file.display()))?;
        let bytes = file.metadata()?.len();
        if globals.json {
            terminal::print_json(&json!({ "file": file.to_string_lossy(), "bytes": bytes }))?;
        } else {
            terminal::print(&format!("Wrote {} ({})", file.display(), indicatif::HumanBytes(bytes)))?;
            terminal::say(&format!(
                "To restore it, stop toolward, delete .toolward/{STORE_FILE}*, and copy it to .toolward/{STORE_FILE}."
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
