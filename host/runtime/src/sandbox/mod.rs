//! Compiles components, and runs each call in a fresh instance.

mod adapt;
mod cache;
pub mod capabilities;
mod clocks;
mod command;
mod compile;
mod engine;
mod functions;
mod guest;
mod linked;
mod load;
mod memory;
mod permit;
mod provider;
mod run;
mod slots;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock, Weak},
};

pub use compile::compile_if_asked;
pub use engine::raise_descriptor_limit;
pub use functions::{WitDocs, WitError, WorldOutline};
pub(crate) use guest::{Guest, wit};
use parking_lot::Mutex;
pub(crate) use permit::InnerCalls;
pub use permit::Permit;
use serde::{Deserialize, Serialize};
use tokio::sync::{OnceCell, Semaphore};

use self::{
    cache::{CodeCache, SourceStamp},
    engine::Engine,
    linked::Linked,
};
use crate::{
    call::{Digest, ToolInfo},
    sandbox::capabilities::Clients,
};

/// Compiling uses every core already. A second and third place keep one slow file from holding up the rest.
const COLD_LOADS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Exports `toolward:tool/provider`.
    Provider,
    /// A WASI command.
    Command,
    /// Any other component: each exported function is a tool.
    Functions,
}

/// A `.wasm` file that compiled and described itself.
pub struct Component {
    pub digest: Digest,
    pub kind: Kind,
    pub tools: Vec<ToolInfo>,
    /// For the operator, such as which functions were skipped.
    pub notes: Vec<String>,
    /// All its schemas compiled when it was first described, so a later start need not try them.
    pub(crate) is_sound: bool,
    /// Read again only if the native code has left the cache.
    file: PathBuf,
    /// Loaded at the first call.
    linked: OnceCell<Linked>,
}

/// The engine, its pool of instances, and the cache of compiled code.
pub struct Sandbox {
    cache: CodeCache,
    compiler: PathBuf,
    /// Made at first use, since listing cached tools needs none.
    engine: OnceLock<Result<Engine, String>>,
    /// The components in use, so that a rescan keeps their loaded code.
    loaded: Mutex<HashMap<PathBuf, (SourceStamp, Weak<Component>)>>,
    cold_loads: Semaphore,
    slots: slots::Slots,
    clients: Arc<Clients>,
}

impl Sandbox {
    /// `compiler` is a program that calls [`compile_if_asked`] first thing in `main`.
    pub fn new(cache: PathBuf, compiler: PathBuf) -> anyhow::Result<Self> {
        Ok(Self {
            cache: CodeCache::open(&cache)?,
            compiler,
            engine: OnceLock::new(),
            loaded: Mutex::default(),
            cold_loads: Semaphore::new(COLD_LOADS),
            slots: slots::Slots::default(),
            clients: Arc::default(),
        })
    }

    /// Starts the engine now, not at the first call, which reports any failure.
    pub(crate) fn warm(&self) {
        let _ = self.engine();
    }

    fn engine(&self) -> Result<&Engine, String> {
        let start = || Engine::start().map_err(|error| format!("the sandbox could not start: {error:#}"));
        self.engine.get_or_init(start).as_ref().map_err(Clone::clone)
    }
}
