//! `toolward push`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde_json::json;

use crate::{
    authoring::{
        inspect,
        inspect::Inspector,
        install,
        install::{Download, registry},
    },
    cli::Globals,
    terminal,
    terminal::{say_plain, shell_word, spinner, usage},
    workspace::{Home, Workspace},
};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, or the name of one in tools/
    file: PathBuf,
    /// oci://HOST/NAME:TAG
    reference: String,
}

pub async fn run(globals: &Globals, args: &Args) -> Result<ExitCode> {
    let reference = registry::parse(&args.reference)?;
    if reference.digest().is_some() {
        return Err(usage("a file is pushed to a tag, as in oci://HOST/NAME:1.0; the registry gives it its digest"));
    }
    let home = Home::find()?;
    // A project's folder has the name of the file that is built from it.
    let file = match args.file.to_str().filter(|name| !args.file.is_file() && install::check_name(name).is_ok()) {
        Some(name) => {
            install::file_of(&Workspace::locate(globals.dir.as_deref(), &home)?, name.trim_end_matches(".wasm"))?
        }
        None => args.file.clone(),
    };
    let Download { name, bytes, .. } = install::fetch(&file).await?;
    let component = Inspector::new(&home)?.load_bytes(&name, &bytes).await?;
    inspect::require_usable(&component, "")?;
    let manifest = {
        let _bar = spinner(&format!("pushing {name}.wasm"));
        registry::push(&reference, &name, bytes).await?
    };

    let exact = format!("oci://{}", reference.clone_with_digest(manifest.clone()));
    say_plain(&format!(
        "Pushed {name}.wasm to oci://{reference}\nTo install it:\n  toolward add {}",
        shell_word(&args.reference)
    ));
    if globals.json {
        terminal::print_json(&json!({ "reference": exact, "manifest": manifest, "sha256": component.digest }))?;
    } else {
        terminal::print(&terminal::plain(&exact))?;
    }
    Ok(ExitCode::SUCCESS)
}
