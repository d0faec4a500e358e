//! One snapshot of the configuration and of the tools that it governs.

mod files;
mod found;
mod load;
mod options;
mod provider;
mod renames;
mod tool;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub use files::component_files;
pub(crate) use load::{Loader, Mismatch};
pub use options::GateOptions;
pub use provider::{SourceKind, SourceListing, ToolProvider};
pub(crate) use tool::Runner;
pub use tool::Tool;
use toolward_policy::{Config, Hidden};

use crate::{
    call::{Caller, Secrets},
    sandbox::{Component, capabilities::Boundaries},
};

pub struct Catalog {
    pub config: Arc<Config>,
    /// Every tool that loaded, hidden ones too.
    pub tools: BTreeMap<Arc<str>, Arc<Tool>>,
    /// Every file that loaded, by its name without `.wasm`.
    pub components: BTreeMap<String, Arc<Component>>,
    /// What did not load, and why. For the operator.
    pub problems: Vec<Problem>,
    pub secrets: Arc<Secrets>,
    pub(crate) boundaries: Arc<Boundaries>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Such as `tools/github.wasm`, or `server files`. Empty when the message says where.
    pub place: String,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.place.is_empty() { f.write_str(&self.message) } else { write!(f, "{}: {}", self.place, self.message) }
    }
}

impl Catalog {
    /// The tools that this caller's model may be shown, by name.
    pub fn visible<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Tool>> {
        self.tools.values().filter(|tool| self.hidden(tool, caller).is_none())
    }

    /// Why `tool` is hidden from this caller, if it is.
    pub fn hidden(&self, tool: &Tool, caller: &Caller) -> Option<Hidden> {
        tool.policy.hidden(&caller.user, caller.scope.autonomy(&self.config)).or_else(|| {
            let is_left_out = caller.scope.tools.as_ref().is_some_and(|globs| !globs.is_match(&*tool.name));
            is_left_out.then_some(Hidden::OutOfScope)
        })
    }
}
