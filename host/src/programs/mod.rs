//! Runs ordinary programs with what they were granted, and nothing else.

mod commands;
mod error;
mod installation;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod masks;
mod network;
mod output;
mod packages;
mod process;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod view;

use std::path::PathBuf;

pub use commands::Commands;
pub use confinement::enter_if_asked;
pub use error::StartError;
pub use installation::holds_credentials;
pub use launch::{Launcher, check_confinement};
#[cfg(target_os = "linux")]
use linux as confinement;
pub use network::GatewaySource;
pub use packages::forget_package;
pub use process::Process;
use toolward_runtime::sandbox::capabilities::Boundaries;
#[cfg(not(target_os = "linux"))]
use unsupported as confinement;

use crate::workspace::Workspace;

/// The folders of the host that starting a program involves.
#[derive(Clone)]
pub struct HostFolders {
    pub workspace: PathBuf,
    pub cache: PathBuf,
    /// Holds what the user trusts, and their logins.
    pub trust: PathBuf,
    /// The documents of `[apis]`, which no program may change.
    api_specs: Vec<String>,
}

impl HostFolders {
    pub fn of(workspace: &Workspace) -> Self {
        let home = &workspace.home;
        let api_specs = workspace.config.apis.values().map(|api| api.spec.as_str().to_owned()).collect();
        Self {
            workspace: workspace.dir.clone(),
            cache: home.cache.clone(),
            trust: home.trust_folder.clone(),
            api_specs,
        }
    }

    pub fn boundaries(&self) -> Boundaries {
        Boundaries::new(&self.workspace, &[self.cache.clone(), self.trust.clone()])
            .with_configuration(self.api_specs.iter().map(String::as_str))
    }

    /// What no program sees, even where it lies inside a folder of the system.
    fn private(&self) -> impl Iterator<Item = PathBuf> {
        let in_workspace = [".toolward", ".env", "toolward.toml"].map(|name| self.workspace.join(name));
        in_workspace.into_iter().chain([self.cache.clone(), self.trust.clone()]).flat_map(|path| path.canonicalize())
    }
}
