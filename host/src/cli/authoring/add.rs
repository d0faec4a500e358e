//! `toolward add`.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use serde_json::json;
use toolward_policy::config::Grants;
use toolward_runtime::{Digest, component_files, sandbox::Component};

use crate::{
    authoring::{
        inspect,
        inspect::Inspector,
        install,
        install::{Pins, changes},
    },
    cli::Globals,
    terminal,
    terminal::{say_plain, usage},
    workspace::{Workspace, starter::write_atomically},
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
    /// Replace the file, or the pin, that has this name now
    #[arg(long, alias = "force")]
    replace: bool,
    /// Let it have the grants that toolward.toml already lists under its name
    #[arg(long)]
    keep_grants: bool,
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    let workspace = globals.workspace()?;
    let (source_name, bytes) = install::fetch(&args.source).await?;
    let name = args.name.as_deref().map_or(source_name.as_str(), |name| name.trim_end_matches(".wasm"));
    install::check_name(name).map_err(|why| usage(format!("{why}; choose another with --name")))?;
    let digest = Digest::of(&bytes);
    if let Some(expected) = args.sha256.filter(|expected| *expected != digest) {
        bail!("{} has the digest {digest}, and not {expected}", args.source.display());
    }

    let mut pins = Pins::open(&workspace.dir)?;
    let mut config = workspace.reread_config()?;
    let mut grants = config.components.remove(name).unwrap_or_default();
    grants.prefix = args.prefix.clone().unwrap_or(grants.prefix);
    let file = install::file_of(&workspace.dir, name)?;
    let old_bytes = file.exists().then(|| fs::read(&file)).transpose()?;
    let is_pinned_to_others = grants.sha256.as_ref().is_some_and(|pin| *pin != digest.to_string());
    if old_bytes.as_ref() != Some(&bytes) || is_pinned_to_others {
        let is_taken = old_bytes.is_some() || is_pinned_to_others;
        require_consent(args, name, is_taken, &pins.config.grants(name))?;
    }

    let inspector = Inspector::new(&workspace.home)?;
    let component = inspector.load_bytes(name, &bytes).await?;
    inspect::require_usable(&component, &grants.prefix)?;
    require_free_names(&workspace, &inspector, name, &component, &grants).await?;
    let old_tools = grants.sha256.as_ref().and_then(|pin| pins.component_tools(name, pin));
    let changes = old_tools.map(|old| changes::between(old, &component.tools)).unwrap_or_default();
    pins.pin_component(name, &component)?;
    args.prefix.iter().try_for_each(|prefix| pins.config.set_component(name, "prefix", prefix))?;

    // The file goes first, since a section without its file would stop the whole workspace.
    write_atomically(&file, &bytes)?;
    if let Err(error) = pins.save(&workspace.home) {
        old_bytes.map_or_else(|| Ok(fs::remove_file(&file)?), |old| write_atomically(&file, &old))?;
        return Err(error);
    }
    let granted = if pins.config.grants(name).is_empty() { "nothing granted" } else { "the grants that it had" };
    say_plain(&format!("Added {}, with {granted}, pinned to {digest}", file.display()));
    changes.iter().for_each(|change| say_plain(&format!("  {}", changes::shown(change))));
    inspect::say_summary(name, &component, &grants);
    if globals.json {
        terminal::print_json(&json!({ "file": file, "sha256": digest, "tools": component.tools, "changes": changes }))?;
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

/// Two tools with one name would both be left out, so a new file could switch off an old one.
async fn require_free_names(
    workspace: &Workspace,
    inspector: &Inspector,
    name: &str,
    component: &Component,
    grants: &Grants,
) -> Result<()> {
    let wanted: Vec<String> = component.tools.iter().map(|tool| format!("{}{}", grants.prefix, tool.name)).collect();
    for (other, files) in component_files(&workspace.dir.join("tools"))?.iter().filter(|(other, _)| *other != name) {
        let theirs = workspace.config.components.get(other);
        let pin = theirs.and_then(|grants| grants.sha256.as_ref()?.parse().ok());
        let Some(file) = files.first() else { continue };
        let Ok(rival) = inspector.load(file, pin).await else { continue };
        let prefix = theirs.map_or("", |grants| &grants.prefix);
        if let Some(taken) =
            rival.tools.iter().map(|tool| format!("{prefix}{}", tool.name)).find(|tool| wanted.contains(tool))
        {
            return Err(usage(format!(
                "tools/{other}.wasm already has a tool `{taken}`\n  Rename this file's with --prefix."
            )));
        }
    }
    Ok(())
}
