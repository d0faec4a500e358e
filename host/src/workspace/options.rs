//! What a command line adds to the configuration: folders for the file tools, and narrowing.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};
use toolward_policy::{Autonomy, config::FileGrant, did_you_mean};
use toolward_runtime::{Catalog, Scope};

use crate::terminal::usage;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Folders {
    /// Let the bundled file tools read this folder
    pub read: Vec<PathBuf>,
    /// Let the bundled file tools read and change this folder
    pub write: Vec<PathBuf>,
    /// Offer `run_python`, with the same folders
    #[serde(default)]
    pub python: bool,
}

/// The folder's real path. A link comes before it under its own name, which is how people will spell paths in it.
fn spellings(flag: &str, path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let refused = |why: &dyn std::fmt::Display| usage(format!("{flag} {}: {why}", path.display()));
    let real = path.canonicalize().map_err(|error| refused(&error))?;
    if !real.is_dir() {
        return Err(refused(&"this is a file; give the folder that holds it"));
    }
    let typed = std::path::absolute(path)?;
    match typed.parent().zip(typed.file_name()) {
        Some((parent, name)) => Ok(vec![parent.canonicalize()?.join(name), real]),
        None => Ok(vec![real]),
    }
}

impl Folders {
    /// The same folders by paths that mean the same from anywhere.
    pub fn canonical(&self) -> anyhow::Result<Self> {
        let resolve = |flag: &str, paths: &[PathBuf]| {
            let mut folders = Vec::new();
            for path in paths {
                for spelling in spellings(flag, path)? {
                    if !folders.contains(&spelling) {
                        folders.push(spelling);
                    }
                }
            }
            anyhow::Ok(folders)
        };
        Ok(Self { read: resolve("--read", &self.read)?, write: resolve("--write", &self.write)?, python: self.python })
    }

    /// Each folder appears at its own path, so the paths that people type work. Relative ones start at the first.
    pub(super) fn grants(&self) -> anyhow::Result<Vec<FileGrant>> {
        let Self { read, write, .. } = self.canonical()?;
        let mut grants: Vec<FileGrant> = Vec::new();
        for folder in write.iter().chain(&read) {
            let path = folder.to_str().filter(|path| !path.contains("{user}"));
            let path = path.ok_or_else(|| usage(format!("{} is not UTF-8, or holds `{{user}}`", folder.display())))?;
            if !grants.iter().any(|grant| grant.path == path) {
                let (path, exclude) = (path.to_owned(), FileGrant::default_exclude());
                grants.push(FileGrant { at: path.clone(), path, write: write.contains(folder), exclude });
            }
        }
        Ok(grants)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnAsk {
    /// Ask at the terminal, or wait in the queue
    Ask,
    /// Deny the call, for unattended jobs
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Narrowing {
    /// Offer only the tools that match these globs, separated by commas
    pub tools: Vec<String>,
    /// Lower the autonomy: chat, read-only, low-write or supervised
    pub autonomy: Option<Autonomy>,
    /// What to do with a call that needs a yes
    pub on_ask: Option<OnAsk>,
    /// A yes in advance is for one command, so a session does not keep it.
    #[serde(skip)]
    pub allow: Vec<String>,
}

fn globs<'a>(flag: &'a str, texts: &'a [String]) -> impl Iterator<Item = anyhow::Result<Glob>> + 'a {
    texts.iter().map(move |glob| Glob::new(glob.trim()).map_err(|error| usage(format!("{flag}: {error}"))))
}

impl Narrowing {
    pub fn scope(&self) -> anyhow::Result<Arc<Scope>> {
        let set = |flag, texts: &[String]| {
            let globs = globs(flag, texts).collect::<anyhow::Result<Vec<_>>>()?;
            anyhow::Ok((!globs.is_empty()).then(|| GlobSet::new(globs)).transpose()?)
        };
        Ok(Arc::new(Scope {
            autonomy: self.autonomy,
            tools: set("--tools", &self.tools)?,
            deny_asks: self.on_ask == Some(OnAsk::Deny),
            allowed: set("--allow", &self.allow)?,
        }))
    }

    /// What the operator should know: a glob that matches nothing, or an autonomy that is not lower.
    pub fn warnings(&self, catalog: &Catalog) -> Vec<String> {
        let names = || catalog.tools.keys().map(|name| &**name);
        let unmatched = [("--tools", &self.tools), ("--allow", &self.allow)].into_iter().flat_map(|(flag, texts)| {
            let globs = globs(flag, texts).flatten().map(|glob| glob.compile_matcher());
            globs.filter(move |glob| !names().any(|name| glob.is_match(name))).map(move |glob| {
                format!("{flag} {} matches no tool.{}", glob.glob(), did_you_mean(glob.glob().glob(), names()))
            })
        });
        let configured = catalog.config.autonomy;
        let wider = self.autonomy.filter(|asked| *asked > configured);
        unmatched.chain(wider.map(|_| format!("--autonomy can only narrow, so it stays {configured}"))).collect()
    }
}
