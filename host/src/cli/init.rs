//! `toolward init` and `toolward trust`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Context;

use super::Globals;
use crate::{
    terminal,
    workspace::{Home, starter},
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder [default: --dir, or the current folder]
    folder: Option<PathBuf>,
    /// Replace the bundled tools in tools/ with this version's
    #[arg(long)]
    update_tools: bool,
}

#[derive(clap::Args)]
pub struct TrustArgs {
    /// The folder [default: --dir, or the current folder]
    folder: Option<PathBuf>,
    /// Stop trusting it
    #[arg(long)]
    revoke: bool,
}

fn chosen<'a>(globals: &'a Globals, folder: Option<&'a Path>) -> &'a Path {
    folder.or(globals.dir.as_deref()).unwrap_or(Path::new("."))
}

pub fn init(globals: &Globals, args: &Args) -> anyhow::Result<ExitCode> {
    let (home, folder) = (Home::find()?, chosen(globals, args.folder.as_deref()));
    std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let folder = folder.canonicalize()?;
    let found = home.untrusted_files(&folder);
    let written = starter::write(&folder, args.update_tools)?;
    home.trust(&folder)?;
    for name in written {
        terminal::say(&format!("wrote {name}"));
    }
    if !found.is_empty() {
        terminal::warn(&format!(
            "kept {}, now trusted; `toolward trust --revoke` takes that back",
            found.join(" and ")
        ));
    }
    terminal::say(&terminal::plain(&format!("The workspace is {}. Next:", folder.display())));
    terminal::say("  toolward tools\n  toolward call calculator '{\"expression\": \"1234 * 5678\"}'");
    Ok(ExitCode::SUCCESS)
}

pub fn trust(globals: &Globals, args: &TrustArgs) -> anyhow::Result<ExitCode> {
    let (home, folder) = (Home::find()?, chosen(globals, args.folder.as_deref()));
    let folder = folder.canonicalize().map_err(|error| terminal::usage(format!("{}: {error}", folder.display())))?;
    let verdict = if args.revoke {
        home.distrust(&folder).map(|()| "No longer trusting")
    } else {
        home.trust(&folder).map(|()| "Trusting")
    }?;
    terminal::say(&terminal::plain(&format!("{verdict} the workspace {}", folder.display())));
    Ok(ExitCode::SUCCESS)
}
