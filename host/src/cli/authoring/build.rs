//! `toolward build`.

use std::{
    env,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;
use serde_json::json;
use toolward_policy::{config::Grants, text::is_name_char};
use toolward_runtime::ToolInfo;

use crate::{
    authoring::{inspect, inspect::Inspector, install, project::Project},
    cli::Globals,
    terminal,
    terminal::{say_plain, usage},
    workspace::{Home, Workspace, is_workspace, starter::write_atomically},
};

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder [default: the project that you are in]
    path: Option<PathBuf>,
}

pub async fn run(globals: &Globals, args: Args) -> anyhow::Result<ExitCode> {
    let here = env::current_dir().context("cannot find the current folder")?;
    let project = find_project(globals, args.path.as_deref(), &here)?;
    let name = project.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    install::check_name(&name).map_err(|why| usage(format!("{why}; rename the project's folder")))?;
    let home = Home::find()?;
    let dir = if globals.dir.is_some() {
        Workspace::locate(globals.dir.as_deref(), &home)?
    } else {
        workspace_for(&project, &here)
    };

    let installs = home.cache.join("toolchains");
    let bytes = tokio::task::spawn_blocking(move || project.compile(&installs)).await??;
    let component = Inspector::new(&home)?.load_bytes(&name, &bytes).await?;
    inspect::require_usable(&component, "")?;
    let file = install::file_of(&dir, &name)?;
    write_atomically(&file, &bytes)?;

    // The grants are only read, to tell which are missing, so the workspace need not be trusted.
    let workspace = Workspace::open(Some(&dir));
    let workspace = workspace.inspect_err(|error| terminal::warn(&format!("{error:#}"))).ok();
    let grants = workspace.and_then(|mut workspace| workspace.config.components.remove(&name)).unwrap_or_default();
    say_plain(&format!("Built {}", file.strip_prefix(&here).unwrap_or(&file).display()));
    inspect::say_summary(&name, &component, &grants);
    let toolward = if dir == here {
        "toolward".to_owned()
    } else {
        format!("toolward --dir {}", terminal::shell_word(&dir.to_string_lossy()))
    };
    if grants.sha256.as_ref().is_some_and(|pin| *pin != component.digest.to_string()) {
        terminal::warn(&format!(
            "toolward.toml pins the old build, so this one loads only after `{toolward} pin {name}`"
        ));
    } else if let Some(tool) = component.tools.first() {
        say_plain(&format!("Try it:\n  {toolward} {}", sample_call(tool, &grants)));
    }
    if globals.json {
        terminal::print_json(&json!({ "file": file, "sha256": component.digest, "tools": component.tools }))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn find_project(globals: &Globals, path: Option<&Path>, here: &Path) -> anyhow::Result<Project> {
    let markers = Project::MARKERS.map(|(marker, _)| marker).join(", ");
    let Some(path) = path else {
        let found = Project::at(here).or_else(|| here.ancestors().filter_map(Project::at).find(Project::has_sdk));
        let advice = "give its folder, as in `toolward build NAME`, or make one with `toolward new`";
        return found.ok_or_else(|| usage(format!("there is no project here (none of {markers}); {advice}")));
    };
    let folder = path
        .canonicalize()
        .or_else(|error| globals.dir.as_ref().map_or(Err(error), |dir| dir.join(path).canonicalize()));
    let folder =
        folder.map_err(|error| usage(format!("{}: {error}; `toolward new` makes a project", path.display())))?;
    let folder = folder.parent().filter(|_| folder.is_file()).unwrap_or(&folder);
    Project::at(folder).ok_or_else(|| usage(format!("{} is not a project: it has none of {markers}", folder.display())))
}

/// The current folder, so that a call from there finds the tool. From inside a project, it is the
/// workspace that the project is in, or else the project itself.
fn workspace_for(project: &Project, here: &Path) -> PathBuf {
    if !here.starts_with(&project.folder) {
        return here.to_owned();
    }
    project.folder.ancestors().take(2).find(|folder| is_workspace(folder)).unwrap_or(&project.folder).to_owned()
}

fn sample_call(tool: &ToolInfo, grants: &Grants) -> String {
    let required = tool.input_schema.get("required").and_then(|names| names.as_array()).into_iter().flatten();
    let is_plain = |name: &&str| name.chars().all(is_name_char);
    let sample = |name: &str| {
        let is_text =
            tool.input_schema.pointer(&format!("/properties/{name}/type")).is_some_and(|kind| kind == "string");
        format!("\"{name}\": {}", if is_text { "\"…\"" } else { "…" })
    };
    let fields: Vec<String> = required.filter_map(|name| name.as_str()).filter(is_plain).map(sample).collect();
    format!("call {}{} '{{{}}}'", grants.prefix, tool.name, fields.join(", "))
}
