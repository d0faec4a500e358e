//! Compiles components, and runs each call in a fresh instance.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{Digest, Failure, HttpRecord, Limit, Output, Permit, ToolInfo, Usage};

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
}

pub(crate) enum Ending {
    Returned(Output),
    Failed(Failure),
    Crashed(String),
    Exceeded(Limit),
    Cancelled,
}

pub(crate) struct Run {
    pub ending: Ending,
    pub usage: Usage,
    pub requests: Vec<HttpRecord>,
    pub logs: Vec<String>,
    pub hints: Vec<String>,
}

pub struct Sandbox {}

impl Sandbox {
    /// `compiler` is a program that calls [`compile_if_asked`] first thing in `main`.
    pub fn new(_cache: PathBuf, _compiler: PathBuf) -> anyhow::Result<Self> {
        Ok(Self {})
    }

    /// Loads one file, from the cache if it can. Bytes that differ from `pin` are never compiled.
    pub async fn load(&self, _file: &Path, _pin: Option<Digest>) -> Result<Arc<Component>, String> {
        Err("the sandbox is not built yet".into())
    }

    pub(crate) async fn run(&self, _component: &Arc<Component>, _permit: Permit) -> Run {
        let ending = Ending::Crashed("the sandbox is not built yet".into());
        Run { ending, usage: Usage::default(), requests: Vec::new(), logs: Vec::new(), hints: Vec::new() }
    }
}

/// If this process was started by [`Sandbox`] to compile a file, does so and exits.
pub fn compile_if_asked() {}
