//! `toolward install`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::{
    authoring::install::{
        Pins, choose,
        restore::{Restored, restore},
    },
    cli::Globals,
    terminal,
    terminal::say_plain,
    workspace::{Home, Workspace},
};

#[derive(clap::Args)]
pub struct Args {
    /// Components [default: all that toolward.toml names]
    names: Vec<String>,
    /// Overwrite a file in tools/ that is not the pinned one
    #[arg(long, alias = "force")]
    replace: bool,
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    // The workspace is not opened, since a fresh clone has no values for its variables yet.
    let dir = Workspace::locate(globals.dir.as_deref(), &Home::find()?)?;
    let pins = Pins::open(&dir)?;
    let names =
        choose(&args.names, &Vec::from_iter(pins.config.component_names()), "component in toolward.toml named")?;
    if names.is_empty() {
        say_plain("There is nothing to install: toolward.toml names no component. `toolward add` installs a new one.");
    }
    let mut reports = Vec::new();
    let mut code = ExitCode::SUCCESS;
    for name in names {
        match restore(&dir, &pins, &name, args.replace).await {
            Ok(status) => {
                say_plain(&format!("{name}: {}", if status == Restored::Present { "present" } else { "installed" }));
                reports.push(json!({ "name": name, "status": status }));
            }
            Err(error) => {
                terminal::error(&format!("{name}: {error:#}"));
                reports.push(json!({ "name": name, "status": "failed", "error": format!("{error:#}") }));
                code = ExitCode::FAILURE;
            }
        }
    }
    if globals.json {
        terminal::print_json(&reports)?;
    }
    Ok(code)
}
