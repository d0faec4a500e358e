//! Finds the workspace, reads its configuration, and opens its store and gate.

pub mod bundled;
mod detached;
mod dotenv;
mod home;
mod options;
mod private_file;
mod python;
pub mod starter;

use std::{
    collections::{BTreeMap, HashMap},
    io,
    path::{Path, PathBuf},
};

pub use home::Home;
pub use options::{Folders, Narrowing, OnAsk};
pub use private_file::write_privately;
pub use python::RUN_PYTHON;
use toolward_policy::{
    Config,
    config::{FileGrant, Python, Secret},
    text::without_byte_order_mark,
};
use toolward_runtime::{GateOptions, Store, component_files, sandbox::capabilities::Boundaries, store::Location};

use self::dotenv::BadLine;
use crate::{
    terminal,
    terminal::{FILE_TOOLS, prompt, usage},
};

pub const CONFIG_FILE: &str = "toolward.toml";
pub const ENV_FILE: &str = ".env";
const STORE_FOLDER: &str = ".toolward";
const MAX_TEXT_BYTES: u64 = 8 << 20;
/// These are scrubbed like any secret, wherever they turn up.
const MODEL_KEYS: [&str; 5] =
    ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "OLLAMA_API_KEY"];

pub struct Workspace {
    /// Canonical.
    pub dir: PathBuf,
    pub config: Config,
    pub home: Home,
    dotenv: HashMap<String, String>,
    folders: Vec<FileGrant>,
    /// The settings of the host's own `run_python`, if it is offered.
    pub python: Option<Python>,
    store: Store,
}

/// Whether a folder is taken as the workspace just for being the current one.
pub fn is_workspace(folder: &Path) -> bool {
    folder.join(CONFIG_FILE).symlink_metadata().is_ok()
        || component_files(&folder.join("tools")).is_ok_and(|files| !files.is_empty())
}

/// A file's text without its byte-order mark, or nothing if there is no such file.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let refused = |why: &dyn std::fmt::Display| usage(format!("cannot read {}: {why}", path.display()));
    match path.metadata() {
        // A link that leads nowhere is not the same as having no restrictions.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(String::new()),
        Ok(found) if found.len() > MAX_TEXT_BYTES => return Err(refused(&"it is over 8 MiB")),
        _ => {}
    }
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(without_byte_order_mark(&text).to_owned()),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(refused(&"it is not UTF-8; save it as UTF-8")),
        Err(error) => Err(refused(&error)),
    }
}

fn read_dotenv(path: &Path) -> anyhow::Result<HashMap<String, String>> {
    // A folder of this name is usually a Python environment.
    let text = if path.is_dir() { String::new() } else { read_text(path)? };
    // The message leaves the line out, since it may hold a secret.
    dotenv::parse(&text).map_err(|BadLine(number)| {
        usage(format!("{}:{number}: write NAME=value, and close any quote that starts the value", path.display()))
    })
}

fn variable(dotenv: &HashMap<String, String>, name: &str) -> Option<String> {
    std::env::var(name).ok().or_else(|| dotenv.get(name).cloned())
}

fn read_config(dir: &Path, dotenv: &HashMap<String, String>) -> anyhow::Result<Config> {
    let mut config = Config::parse(&read_text(&dir.join(CONFIG_FILE))?, &|name| variable(dotenv, name))?;
    config.secrets.extend(MODEL_KEYS.iter().filter_map(|name| variable(dotenv, name)).map(Secret::new));
    Ok(config)
}

fn confirm_trust(home: &Home, dir: &Path) -> anyhow::Result<()> {
    let untrusted = home.untrusted_files(dir);
    if untrusted.is_empty() {
        return Ok(());
    }
    let (folder, files) = (dir.display(), untrusted.join(" and "));
    let found = format!(
        "{folder} has {files}, which you have not trusted. A workspace can grant your files and start programs, and \
         your own workspace's rules do not apply in it."
    );
    if terminal::is_interactive()
        && prompt::is_yes(&prompt::read_answer(&terminal::plain(&format!("{found}\nTrust it? [y/N] "))))
    {
        return home.trust(dir);
    }
    Err(usage(format!("{found}\nRead it, then run `toolward trust`; or choose another workspace with --dir.")))
}

impl Workspace {
    /// The workspace's canonical folder. One that was merely found must be trusted first.
    pub fn locate(dir: Option<&Path>, home: &Home) -> anyhow::Result<PathBuf> {
        if let Some(dir) = dir {
            let missing =
                || usage(format!("there is no folder {0}; `toolward init {0}` makes a workspace", dir.display()));
            return dir.canonicalize().ok().filter(|dir| dir.is_dir()).ok_or_else(missing);
        }
        if let Some(here) = std::env::current_dir().ok().filter(|here| is_workspace(here)) {
            return confirm_trust(home, &here).map(|()| here);
        }
        if !home.own_workspace.join(CONFIG_FILE).exists() {
            starter::write(&home.own_workspace, false)?;
            terminal::say(&format!(
                "Made your own workspace, with the bundled tools, in {}",
                home.own_workspace.display()
            ));
        }
        Ok(home.own_workspace.canonicalize()?)
    }

    /// `dir` is the folder that the person named, if they did.
    pub fn open(dir: Option<&Path>) -> anyhow::Result<Self> {
        let home = Home::find()?;
        let dir = Self::locate(dir, &home)?;
        let dotenv = read_dotenv(&dir.join(ENV_FILE))?;
        let config = read_config(&dir, &dotenv)?;
        let location =
            config.store.clone().map_or_else(|| Location::Sqlite(dir.join(STORE_FOLDER)), Location::Postgres);
        if config.store.is_none() {
            // If this fails, so does the store's first use, which says why.
            let _ = home.create_store(&dir);
        }
        let store = Store::new(location);
        let workspace = Self { dir, config, home, dotenv, folders: Vec::new(), python: None, store };
        workspace.with_folders(&Folders::default())
    }

    /// Adds the grants of `--read`, `--write` and `--python`.
    pub fn with_folders(mut self, folders: &Folders) -> anyhow::Result<Self> {
        self.folders = folders.grants()?;
        for grant in &self.folders {
            let boundaries = Boundaries::new(&self.dir, &[self.home.cache.clone(), self.home.trust_folder.clone()]);
            let flag = if grant.write { "--write" } else { "--read" };
            boundaries.check(grant).map_err(|why| usage(format!("{flag} {}: {why}", grant.path)))?;
        }
        self.python = python::settings(&self.dir, &self.config, folders.python);
        self.config = self.grant_folders(self.config.clone());
        Ok(self)
    }

    fn grant_folders(&self, mut config: Config) -> Config {
        if !self.folders.is_empty() {
            let grants = config.components.entry(FILE_TOOLS.to_owned()).or_default();
            grants.files.splice(0..0, self.folders.iter().cloned());
            // A pin is for the file in tools/, which the binary's own copy stands in for.
            grants.sha256 = None;
        }
        if self.python.is_some() {
            python::grant(&mut config);
        }
        config
    }

    /// A variable from the environment, or else from `.env`.
    pub fn variable(&self, name: &str) -> Option<String> {
        variable(&self.dotenv, name)
    }

    /// Reads `toolward.toml` and `.env` again.
    pub fn reread_config(&self) -> anyhow::Result<Config> {
        let config = read_config(&self.dir, &read_dotenv(&self.dir.join(ENV_FILE))?)?;
        anyhow::ensure!(config.store == self.config.store, "`store` has changed, which takes a restart");
        anyhow::ensure!(config.python == self.config.python, "[python] has changed, which takes a restart");
        Ok(self.grant_folders(config))
    }

    pub fn store(&self) -> Store {
        self.store.clone()
    }

    /// What a gate over this workspace is made from, but for its providers.
    pub fn gate_options(&self) -> anyhow::Result<GateOptions> {
        Ok(GateOptions {
            workspace: self.dir.clone(),
            store: self.store(),
            cache: self.home.cache.clone(),
            private: vec![self.home.trust_folder.clone()],
            compiler: std::env::current_exe()?,
            built_in: self.built_in()?,
            bundled: bundled::TOOLS.iter().map(|tool| tool.sha256.into()).collect(),
            providers: Vec::new(),
        })
    }

    /// `--read` and `--write` go to this binary's own file tools, never to whatever is named `files.wasm`.
    fn built_in(&self) -> anyhow::Result<BTreeMap<String, PathBuf>> {
        let wanted = bundled::TOOLS.iter().filter(|tool| tool.name == FILE_TOOLS && !self.folders.is_empty());
        wanted
            .map(|tool| {
                let folder =
                    self.home.cache.join("bundled").join(format!("{}-{}", env!("CARGO_PKG_VERSION"), tool.wasm.len()));
                let file = folder.join("files.wasm");
                if !std::fs::read(&file).is_ok_and(|bytes| bytes == tool.wasm) {
                    std::os::unix::fs::DirBuilderExt::mode(std::fs::DirBuilder::new().recursive(true), 0o700)
                        .create(&folder)?;
                    starter::write_atomically(&file, tool.wasm)?;
                }
                Ok((tool.name.to_owned(), file))
            })
            .collect()
    }
}
