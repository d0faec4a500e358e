//! Loads the catalog, and again when `tools/` or a server changes, or on SIGHUP.
//!
//! The folder is polled rather than watched. That follows links to a build's output, and works on the network shares
//! and container mounts that send no events.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use serde::Serialize;
use tokio::{signal::unix::Signal, sync::watch};
use toolward_policy::ConfigError;
use toolward_runtime::{Catalog, Gate, component_files};

use crate::{
    federation,
    workspace::{CONFIG_FILE, Narrowing, Workspace},
};

const POLL: Duration = Duration::from_millis(150);

/// A large or slow folder is polled less often, so that looking takes at most this fraction of the time.
const REST_FACTOR: u32 = 200;
const LONGEST_POLL: Duration = Duration::from_secs(2);

/// Each file with its inode, size and time of last change.
type Listing = Vec<(PathBuf, Option<(u64, u64, i64, i64)>)>;

/// Why the last reload of the configuration was not taken.
#[derive(Serialize)]
pub struct RejectedConfig {
    error: String,
    time: Timestamp,
}

pub struct Reloader {
    pub rejected: watch::Sender<Option<RejectedConfig>>,
    workspace: Workspace,
    narrowing: Narrowing,
    gate: Gate,
    hangups: Signal,
    reported: Vec<String>,
}

impl Reloader {
    pub fn new(workspace: Workspace, narrowing: Narrowing, gate: Gate, hangups: Signal) -> Self {
        Self { rejected: watch::Sender::default(), workspace, narrowing, gate, hangups, reported: Vec::new() }
    }

    /// Ends only if the first load fails.
    pub async fn run(mut self) -> ConfigError {
        let folder = self.workspace.dir.join("tools");
        let mut loaded = list(&folder);
        match self.gate.load(self.workspace.config.clone()).await {
            Ok(catalog) => self.report(&catalog),
            Err(error) => return error,
        }
        loop {
            let needs_rescan = tokio::select! {
                _ = self.hangups.recv() => !self.reload_config().await,
                () = federation::CHANGED.notified() => true,
                changed = settled_change(&folder, &loaded) => {
                    loaded = changed;
                    true
                }
            };
            if needs_rescan {
                let catalog = self.gate.rescan().await;
                self.report(&catalog);
            }
        }
    }

    async fn reload_config(&mut self) -> bool {
        let loaded = async { anyhow::Ok(self.gate.load(self.workspace.reread_config()?).await?) }.await;
        match &loaded {
            Ok(catalog) => {
                // A warning, so that the operator who sent the signal sees it at the default level.
                tracing::warn!("{CONFIG_FILE} is reloaded");
                self.report(catalog);
            }
            Err(error) => tracing::error!("{error:#}\nThe last good configuration stays."),
        }
        let secrets = self.gate.catalog().await.secrets.clone();
        let error = loaded.as_ref().err().map(|error| secrets.scrub(&format!("{error:#}")).into_owned());
        self.rejected.send_replace(error.map(|error| RejectedConfig { error, time: Timestamp::now() }));
        loaded.is_ok()
    }

    /// Says each problem once, for as long as it lasts.
    fn report(&mut self, catalog: &Catalog) {
        let problems = catalog.problems.iter().map(ToString::to_string).chain(self.narrowing.warnings(catalog));
        let before = std::mem::replace(&mut self.reported, problems.collect());
        for problem in self.reported.iter().filter(|problem| !before.contains(problem)) {
            tracing::warn!("{problem}");
        }
    }
}

/// Waits until the folder differs from `loaded`, and has looked the same twice running.
async fn settled_change(folder: &Path, loaded: &Listing) -> Listing {
    let (mut last, mut pause) = (None, POLL);
    loop {
        tokio::time::sleep(pause).await;
        let folder = folder.to_owned();
        let look = tokio::task::spawn_blocking(move || {
            let started = Instant::now();
            (list(&folder), started.elapsed())
        });
        let Ok((present, took)) = look.await else { continue };
        if present != *loaded && last.as_ref() == Some(&present) {
            return present;
        }
        pause = if present == *loaded { (took * REST_FACTOR).clamp(POLL, LONGEST_POLL) } else { POLL };
        last = Some(present);
    }
}

fn list(folder: &Path) -> Listing {
    let stamp =
        |path: &Path| path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
    let files = component_files(folder).unwrap_or_default().into_values().flatten();
    files.map(|path| (path.clone(), stamp(&path))).collect()
}
