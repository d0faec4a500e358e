//! Making, checking and installing tools.

mod add;
mod build;
mod check;
mod inspect;
mod install;
mod new;
mod pin;
mod project;

use std::{borrow::Cow, path::Path, process::ExitCode, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::{Globals, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a small project for a tool, in Rust, Python, JavaScript, TypeScript, Go or C
    New(new::Args),
    /// Compile a project into tools/
    Build(build::Args),
    /// Say what a .wasm file declares and needs, and what is wrong with it, without installing it
    Check(check::Args),
    /// Install a .wasm file from a path or an OCI registry, pinned, and with nothing granted
    Add(add::Args),
    /// Record the present digests in toolward.toml, and show what has changed
    Pin(pin::Args),
}

impl Command {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<ExitCode> {
        match self {
            Self::New(args) => new::run(globals, &args),
            Self::Build(args) => build::run(globals, args).await,
            Self::Check(args) => check::run(globals, &args).await,
            Self::Add(args) => add::run(globals, &args).await,
            Self::Pin(args) => pin::run(globals, &args).await,
        }
    }
}

/// Says on stderr something that may quote a path or a tool.
fn say(text: &str) {
    terminal::say(&terminal::plain(text));
}

/// A path as it must be typed in a shell.
fn quoted(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    let is_bare = text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
    if is_bare { text } else { format!("'{}'", text.replace('\'', r"'\''")).into() }
}

/// Shows that a slow step is under way, until it is dropped. Without a terminal, it says so once.
fn spinner(doing: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix} ({elapsed}) {wide_msg:.dim}");
    let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    if bar.is_hidden() {
        say(doing);
    }
    bar.set_prefix(terminal::one_line(doing, 60));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
