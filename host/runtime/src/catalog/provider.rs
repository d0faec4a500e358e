//! Tools that are not components: those of MCP servers, commands and APIs. They pass the same gate.

use std::{collections::BTreeMap, fmt, sync::Arc};

use futures::future::BoxFuture;
use serde_json::Value;
use toolward_policy::{Capabilities, Config};

use crate::{
    call::{Digest, Run, ToolInfo},
    sandbox::Permit,
};

/// Runs one kind of tool for the gate, which keeps protocols and processes out of this crate.
pub trait ToolProvider: Send + Sync {
    /// One listing for each of this provider's sections in `config`. It is called on every load, so whatever belongs
    /// to a section that has gone can end.
    fn list<'a>(&'a self, config: &'a Arc<Config>) -> BoxFuture<'a, Vec<SourceListing>>;

    /// Calls a tool of the source named `permit.source`. The gate drops the future when the call is cancelled or its
    /// time is up, and it checks, scrubs and records whatever is returned.
    ///
    /// `config` and `tool` are as the gate decided on them, which a later `list` must not change.
    fn call<'a>(&'a self, config: &'a Config, tool: &'a ToolInfo, permit: Permit) -> BoxFuture<'a, Run>;

    /// Ends its connections and processes.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SourceKind {
    Component,
    #[default]
    Server,
    Command,
    Api,
}

impl SourceKind {
    /// The table of toolward.toml that holds sources of this kind.
    pub fn section(self) -> &'static str {
        match self {
            Self::Component => "components",
            Self::Server => "servers",
            Self::Command => "commands",
            Self::Api => "apis",
        }
    }
}

impl fmt::Display for SourceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Component => "component",
            Self::Server => "server",
            Self::Command => "command",
            Self::Api => "API",
        })
    }
}

/// One server, command or API, and its tools.
#[derive(Default)]
pub struct SourceListing {
    pub kind: SourceKind,
    pub name: String,
    pub prefix: String,
    /// The tools, by their prefixed names, that are not hidden. `None` exposes all.
    pub expose: Option<Vec<String>>,
    /// The digest that each tool's definition must have, by its own name.
    pub pins: Option<BTreeMap<String, String>>,
    /// What its tools can reach. It goes into each call's permit.
    pub capabilities: Arc<Capabilities>,
    /// Whether its tools can reach nothing but `capabilities`.
    pub is_sandboxed: bool,
    /// Where its calls go, such as a command or a URL. An approval lapses when this changes.
    pub destination: Value,
    /// Each one's `risk` is the provider's verdict, and stands unless the operator sets another.
    pub tools: Vec<ToolInfo>,
    /// Of the file that defines all of its tools, if one does. A load then need not hash each definition.
    pub digest: Option<Digest>,
    /// The own names of tools that it has and cannot offer. The configuration may still name them.
    pub left_out: Vec<String>,
    /// Every tool has passed [`lint_info`](crate::call::lint_info), so a load need not compile their schemas.
    pub is_linted: bool,
    /// Why its tools are not known, if they are not.
    pub unavailable: Option<String>,
    /// For the operator, such as which of its tools were left out and why.
    pub notes: Vec<String>,
}
