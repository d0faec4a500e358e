//! Servers and commands, which a test decides on and never starts.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use toolward_policy::{Config, config::Server};
use toolward_runtime::{Content, Output, Permit, Run, RunEnding, SourceListing, ToolInfo, ToolProvider};

use crate::{authoring::install::Pins, federation, programs::Commands};

pub struct ProgramStandIns {
    /// The tools of each server that is pinned, as toolward.lock records them.
    recorded: BTreeMap<String, Vec<ToolInfo>>,
}

impl ProgramStandIns {
    pub fn new(config: &Config, pins: &Pins) -> Self {
        let recorded = config.servers.iter().filter_map(|(name, server)| {
            let digests = server.pins.as_ref()?;
            Some((name.clone(), pins.server_tools(name, digests))).filter(|(_, tools)| tools.len() == digests.len())
        });
        Self { recorded: recorded.collect() }
    }

    fn server(&self, name: &str, server: &Server) -> SourceListing {
        // Risk follows the server's grants, which may have changed since it was pinned.
        let as_offered = |tool: &ToolInfo| {
            let claims_to_only_read = tool.extra.get("read_only").is_some_and(|claim| claim == true);
            ToolInfo { risk: server.risk(claims_to_only_read), ..tool.clone() }
        };
        let tools = self.recorded.get(name).map(|tools| tools.iter().map(as_offered).collect());
        let unpinned = || format!("a test takes its tools from toolward.lock, so run `toolward pin {name}` first");
        federation::listing(name, server, tools.ok_or_else(unpinned))
    }
}

impl ToolProvider for ProgramStandIns {
    fn list<'a>(&'a self, config: &'a Arc<Config>) -> BoxFuture<'a, Vec<SourceListing>> {
        let servers = config.servers.iter().map(|(name, server)| self.server(name, server));
        let commands =
            config.commands.iter().map(|(name, command)| Commands::listing_at(name, command, Ok(String::new())));
        Box::pin(std::future::ready(servers.chain(commands).collect()))
    }

    fn call<'a>(&'a self, _: &'a Config, _: &'a ToolInfo, _: Permit) -> BoxFuture<'a, Run> {
        let content = vec![Content::Text("[A test does not run servers or commands.]".to_owned())];
        Box::pin(async { RunEnding::Returned(Output { content, structured: None }).into() })
    }
}
