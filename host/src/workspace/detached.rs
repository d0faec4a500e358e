//! A workspace's tools, apart from its secrets and its records.

use std::path::PathBuf;

use toolward_policy::Config;
use toolward_runtime::Store;

use super::{Home, Workspace};

impl Workspace {
    /// The tools in `dir`, under a configuration and with a store of the caller's own. `.env` is not read.
    pub fn detached(dir: PathBuf, home: Home, config: Config, store: Store) -> Self {
        Self { dir, config, home, dotenv: Default::default(), folders: Vec::new(), python: None, store }
    }
}
