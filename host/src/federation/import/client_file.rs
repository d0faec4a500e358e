//! The files in which Claude Desktop, Claude Code, Cursor, VS Code and Gemini CLI keep their servers.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{terminal::usage, workspace::read_text};

const IN_A_PROJECT: [&str; 4] = [".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json"];
const IN_THE_HOME_FOLDER: [&str; 3] = [".claude.json", ".cursor/mcp.json", ".gemini/settings.json"];
const AMONG_SETTINGS: [&str; 2] = ["Claude/claude_desktop_config.json", "Code/User/mcp.json"];

/// One server, under any of the clients' names for its keys.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientEntry {
    pub command: Option<String>,
    pub args: Option<Vec<Value>>,
    pub env: Option<BTreeMap<String, Value>>,
    pub cwd: Option<String>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    pub url: Option<String>,
    pub headers: Option<BTreeMap<String, Value>>,
    pub disabled: bool,
    pub include_tools: Option<Vec<String>>,
    pub exclude_tools: Vec<String>,
    pub env_file: Option<String>,
}

pub struct ClientFile {
    /// The key that holds the servers, under which toolward's own entry goes.
    pub key: &'static str,
    pub servers: Map<String, Value>,
    /// Where its relative paths start.
    pub project: PathBuf,
}

impl ClientFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let refused = |why: &dyn std::fmt::Display| usage(format!("{}: {why}", path.display()));
        let real = path.canonicalize().map_err(|error| refused(&error))?;
        // VS Code and Cursor allow comments and trailing commas.
        let file: Value = jsonc_parser::parse_to_serde_value(&read_text(path)?, &Default::default())
            .map_err(|error| refused(&format!("it is not JSON: {error}")))?;
        let mut project = real.parent().unwrap_or(&real).to_owned();
        if [".cursor", ".vscode", ".gemini"].iter().any(|folder| project.ends_with(folder)) {
            project.pop();
        }
        let here = std::env::current_dir()?;
        let of_this_project = file.get("projects").and_then(|projects| projects.get(&*here.to_string_lossy()));
        let holders = [Some(&file), file.get("mcp"), of_this_project];
        for key in ["mcpServers", "servers"] {
            let tables = holders.iter().flatten().filter_map(|holder| holder.get(key)?.as_object());
            let servers: Map<String, Value> = tables.flat_map(Map::clone).collect();
            if !servers.is_empty() {
                return Ok(Self { key, servers, project: if of_this_project.is_some() { here } else { project } });
            }
        }
        Err(refused(&"it has no servers under `mcpServers` or `servers`"))
    }
}

/// Those of the clients' usual files that list a server.
pub fn usual_files() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let settings = std::env::var_os("XDG_CONFIG_HOME").map_or_else(|| home.join(".config"), PathBuf::from);
    let mut files: Vec<PathBuf> = IN_A_PROJECT.map(PathBuf::from).into();
    files.extend(IN_THE_HOME_FOLDER.map(|name| home.join(name)));
    for folder in [settings, home.join("Library/Application Support")] {
        files.extend(AMONG_SETTINGS.map(|name| folder.join(name)));
    }
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| file.canonicalize().is_ok_and(|real| seen.insert(real)) && ClientFile::read(file).is_ok());
    files
}
