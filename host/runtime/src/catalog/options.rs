//! Where a gate finds its tools and keeps its records.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use super::ToolProvider;
use crate::{call::Digest, store::Store};

pub struct GateOptions {
    /// The folder that holds `tools/`.
    pub workspace: PathBuf,
    pub store: Store,
    /// A private folder for compiled code.
    pub cache: PathBuf,
    /// Further folders that no grant may touch.
    pub private: Vec<PathBuf>,
    /// A program that calls [`crate::sandbox::compile_if_asked`] first thing in `main`.
    pub compiler: PathBuf,
    /// Components from outside `tools/`, by name. Each stands in for a file of that name.
    pub built_in: BTreeMap<String, PathBuf>,
    /// The digests of the components that ship with the host. They and `built_in` get more fuel by default.
    pub bundled: Vec<Digest>,
    pub providers: Vec<Arc<dyn ToolProvider>>,
}
