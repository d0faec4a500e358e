//! What a project's package.json says.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};
use toolward_policy::text::without_byte_order_mark;

const MCP_SDKS: [&str; 2] = ["@modelcontextprotocol/sdk", "@modelcontextprotocol/server"];
/// Where compilers put what they make of `src/`.
const OUTPUT_FOLDERS: [&str; 4] = ["dist/", "build/", "out/", "lib/"];
const USUAL_SERVERS: [&str; 4] = ["src/index.js", "src/server.js", "index.js", "server.js"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub dependencies: Map<String, Value>,
    /// A path, or an object of them.
    bin: Value,
    main: Value,
}

impl Manifest {
    pub fn read(project: &Path) -> Result<Self> {
        let text = fs::read_to_string(project.join("package.json")).unwrap_or_else(|_| "{}".into());
        serde_json::from_str(without_byte_order_mark(&text)).context("package.json is not JSON")
    }

    pub fn is_mcp_server(&self) -> bool {
        MCP_SDKS.iter().any(|sdk| self.dependencies.contains_key(*sdk))
    }

    /// The file that the bundle starts from. For a server, that is the source of the program that it installs.
    pub fn entry(&self, project: &Path) -> Result<String> {
        let programs = self.bin.as_object().into_iter().flat_map(Map::values).chain([&self.bin, &self.main]);
        let programs = programs.filter_map(Value::as_str).map(|path| path.trim_start_matches("./"));
        let mut candidates = ["tool.js"].into_iter().chain(programs).chain(USUAL_SERVERS).flat_map(sources_of);
        candidates.find(|source| project.join(source).is_file()).context(
            "cannot tell which file starts this server\n  \
             Name it as `bin` or `main` in package.json, or add a tool.ts that imports it.",
        )
    }
}

/// The files that `program` may have been compiled from, and then itself.
fn sources_of(program: &str) -> Vec<String> {
    let below = OUTPUT_FOLDERS.iter().find_map(|folder| program.strip_prefix(folder));
    let places = below.into_iter().flat_map(|below| [format!("src/{below}"), below.to_owned()]).chain([program.into()]);
    places
        .flat_map(|place| place.strip_suffix("js").map(|stem| format!("{stem}ts")).into_iter().chain([place.clone()]))
        .collect()
}
