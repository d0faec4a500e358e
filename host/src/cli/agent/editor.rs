//! Lines that a person types, with editing and history.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::Result;
use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};
use toolward_runtime::Catalog;

use crate::terminal;

const HISTORY_LINES: usize = 1000;

pub fn line_editor() -> rustyline::Result<DefaultEditor> {
    // Prompts must not end up among the results when stdout is redirected.
    let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
    DefaultEditor::with_config(Config::builder().behavior(behavior).max_history_size(HISTORY_LINES)?.build())
}

/// Lines from the terminal, with editing and history, or else from stdin as they are.
pub struct ChatInput {
    editor: Option<DefaultEditor>,
    history: PathBuf,
}

impl ChatInput {
    pub fn open(history: PathBuf) -> Result<Self> {
        let mut editor = terminal::is_interactive().then(line_editor).transpose()?;
        // There is none at first, and a chat works without it.
        let _ = editor.as_mut().map(|editor| editor.load_history(&history));
        Ok(Self { editor, history })
    }

    /// `None` at the end of input.
    pub async fn line(&mut self, catalog: &Catalog) -> Result<Option<String>> {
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
