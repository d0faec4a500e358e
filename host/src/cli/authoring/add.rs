//! `toolward add`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use serde_json::json;
use toolward_runtime::{Digest, sandbox::WitDocs};

use super::update::{confirm, say_changes};
use crate::{
    authoring::{inspect, install, install::Installer},
    cli::Globals,
    terminal,
    terminal::{say_plain, usage},
};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:DIGEST
    source: PathBuf,
    /// Install it as tools/NAME.wasm [default: the source's name]
    #[arg(long)]
    name: Option<String>,
    /// Put this before its tools' names, to settle a conflict
    #[arg(long)]
    prefix: Option<String>,
    /// Refuse any file but the one with this digest, which `check` prints
    #[arg(long, value_name = "DIGEST", value_parser = |text: &str| text.trim_start_matches("sha256:").parse::<Digest>())]
    sha256: Option<Digest>,
    /// Replace the file, or the pin, that has this name now, after showing what changes
    #[arg(long, alias = "force")]
    replace: bool,
    /// Let it have the grants that toolward.toml already lists under its name
    #[arg(long)]
    keep_grants: bool,
    /// Replace without asking at the terminal
    #[arg(long, short)]
    yes: bool,
    /// Describe a plain component's functions with the doc comments in this WIT file or folder
    #[arg(long, value_name = "PATH")]
    wit: Option<PathBuf>,
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let docs = args.wit.as_deref().map(WitDocs::read).transpose().map_err(usage)?;
    let download = install::fetch(&args.source).await?;
    let name = args.name.as_deref().map_or(download.name.as_str(), |name| name.trim_end_matches(".wasm")).to_owned();
    install::check_name(&name).map_err(|why| usage(format!("{why}; choose another with --name")))?;
    let digest = Digest::of(&download.bytes);
    if let Some(expected) = args.sha256.filter(|expected| *expected != digest) {
        bail!("{} has the digest {digest}, and not {expected}", args.source.display());
    }

    let mut installer = Installer::open(&workspace)?;
    let candidate = installer.examine(&name, download.with_docs(docs), args.prefix.as_deref()).await?;
    if !candidate.is_in_place {
        require_consent(args, &name, candidate.replaces, &candidate.granted)?;
    }
    if candidate.replaces {
        say_changes(&candidate);
        if terminal::is_interactive() && !args.yes && !confirm(&name) {
            bail!("{name} was left as it is");
        }
    }
    installer.install(&candidate)?;

    let install::Candidate { file, component, changes, grants, granted, .. } = &candidate;
    let granted = if granted.is_empty() { "nothing granted" } else { "the grants that it had" };
    say_plain(&format!("Added {}, with {granted}, pinned to {}", file.display(), component.digest));
    inspect::say_summary(&name, component, grants);
    if globals.json {
        let added = json!({ "file": file, "sha256": component.digest, "tools": component.tools, "changes": changes });
        terminal::print_json(&added)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// New bytes get neither another file's place nor its grants by sharing its name.
fn require_consent(args: &Args, name: &str, is_taken: bool, granted: &[&str]) -> Result<()> {
    let mut obstacles = Vec::new();
    if is_taken && !args.replace {
        obstacles.push((format!("{name} is already installed, or pinned to other bytes"), "--replace"));
    }
    if !granted.is_empty() && !args.keep_grants {
        let problem =
            format!("[components.{name}] in toolward.toml grants {}, which this file would get", granted.join(", "));
        obstacles.push((problem, "--keep-grants"));
    }
    let (problems, flags): (Vec<_>, Vec<_>) = obstacles.into_iter().unzip();
    if problems.is_empty() {
        return Ok(());
    }
    let (problems, flags) = (problems.join(", and "), flags.join(" "));
    Err(usage(format!("{problems}\n  Choose another name with --name; or read `toolward check`, then give {flags}.")))
}
