//! A server's tools in the gate's terms, and the copy of them that the next start can use at once.

use std::{collections::HashSet, fs, io, path::PathBuf, sync::Arc};

use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolward_policy::{
    Config, Risk,
    config::{Secret, Server},
    text::{is_name_char, start_of},
};
use toolward_runtime::{Digest, ToolInfo};

use crate::{programs::HostFolders, workspace::write_privately};

const MAX_NAME_BYTES: usize = 64;
/// Of a name that needs a digest after it. It leaves room for a prefix.
const KEPT_NAME_BYTES: usize = 40;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ListedTool {
    pub info: ToolInfo,
    claims_to_only_read: bool,
}

impl ListedTool {
    /// `package` is the version that was installed for it. It is among what a pin covers, as is a hint that is believed.
    pub fn all(tools: Vec<Tool>, package: Option<&str>) -> Vec<Self> {
        let own_names: HashSet<String> = tools.iter().map(|tool| tool.name.to_string()).collect();
        let plain_names: Vec<String> = tools.iter().map(|tool| plain_name(&tool.name)).collect();
        let mut seen = HashSet::new();
        let repeated: HashSet<&String> = plain_names.iter().filter(|name| !seen.insert(*name)).collect();
        let listed = tools.into_iter().zip(&plain_names).map(|(tool, plain)| {
            let would_clash = repeated.contains(plain) && !(own_names.contains(plain) && tool.name == *plain);
            let name = if would_clash || plain.len() > MAX_NAME_BYTES || !tool.name.is_ascii() {
                format!("{}_{:.8}", start_of(plain, KEPT_NAME_BYTES), Digest::of(&*tool.name))
            } else {
                plain.clone()
            };
            Self::new(name, tool, package)
        });
        listed.collect()
    }

    fn new(name: String, tool: Tool, package: Option<&str>) -> Self {
        let object = |schema| Value::Object(Arc::unwrap_or_clone(schema));
        let mut extra = json!({ "name": tool.name, "title": tool.title });
        if let (Some(extra), Some(package)) = (extra.as_object_mut(), package) {
            extra.insert("package".to_owned(), package.into());
        }
        let info = ToolInfo {
            name,
            version: package.unwrap_or_default().to_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
            input_schema: object(tool.input_schema),
            output_schema: tool.output_schema.map(object),
            risk: Risk::High,
            idempotent: false,
            needs: Some(Vec::new()),
            extra,
        };
        Self { info, claims_to_only_read: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)) }
    }

    pub fn as_offered(&self, server: &Server) -> ToolInfo {
        let mut info = ToolInfo { risk: server.risk(self.claims_to_only_read), ..self.info.clone() };
        if let Some(extra) = info.extra.as_object_mut().filter(|_| server.hints) {
            extra.insert("read_only".to_owned(), self.claims_to_only_read.into());
        }
        info
    }
}

/// Model providers take fewer characters in a name than servers use.
fn plain_name(name: &str) -> String {
    name.replace(|c| !is_name_char(c), "_")
}

/// A server's last list, in the cache. It is only ever shown: a call waits for the server, and is checked against
/// what the server lists then. An empty list marks a server that was waited for in vain.
#[derive(Clone)]
pub struct RememberedTools(PathBuf);

impl RememberedTools {
    /// A configuration that names other tools has a list of its own, so a stale list never makes it seem wrong.
    pub fn new(host: &HostFolders, config: &Config, name: &str, server: &Server) -> Self {
        let program = server.program.as_ref();
        let values = program.iter().flat_map(|program| program.env.values()).chain(server.headers.values());
        let key = json!([
            host.workspace.to_string_lossy(),
            name,
            server.url,
            program.map(|program| &program.command),
            values.map(Secret::expose).collect::<Vec<_>>(),
            server.expose,
            config.tools.keys().chain(config.rules.iter().map(|rule| &rule.tool)).collect::<Vec<_>>(),
        ]);
        Self(host.cache.join("servers").join(format!("{:.32}.json", Digest::of(key.to_string()))))
    }

    pub fn read(&self) -> Option<Vec<ListedTool>> {
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    /// This only saves a later start some time, so failing is not an error.
    pub fn write(&self, tools: &[ListedTool]) {
        let write = || -> io::Result<()> { write_privately(&self.0, &serde_json::to_vec(tools)?) };
        let _ = write();
    }
}
