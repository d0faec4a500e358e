//! `[servers.NAME]`: other MCP servers.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Secret,
    error::{At, Mistake, require},
    grants::{expand_headers, finish_identity},
    variables::Variables,
};

/// Another MCP server, whose tools go behind the gate.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// The program and its arguments.
    #[serde(deserialize_with = "one_or_many")]
    pub command: Vec<String>,
    /// Moved to the end of `command` when the file loads.
    args: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    pub prefix: String,
    pub expose: Option<Vec<String>>,
    /// Written by `toolward pin`: the digest of each tool's definition.
    pub pins: Option<BTreeMap<String, String>>,
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(program) => Ok(vec![program]),
        list => list.try_into().map_err(|_| serde::de::Error::custom("expected a program, or a list of strings")),
    }
}

impl Server {
    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        let is_local = !self.command.is_empty();
        require(is_local != self.url.is_some(), "command", "a server has either a `command` or a `url`")?;
        require(is_local || (self.args.is_empty() && self.env.is_empty()), "url", "`args` and `env` need a `command`")?;
        require(!is_local || self.headers.is_empty(), "headers", "`headers` need a `url`")?;
        finish_identity(&mut None, &self.prefix)?;
        self.command.append(&mut self.args);
        for text in self.command.iter_mut().chain(&mut self.url) {
            variables.expand(text)?;
        }
        for (name, value) in &mut self.env {
            // Folders and locales are passed on the same way as keys, and must not be scrubbed from results.
            let is_plain = ["PATH", "HOME", "LANG", "TZ", "TMPDIR", "USER"].contains(&name.as_str());
            if is_plain { variables.expand(&mut value.0).map(drop) } else { variables.expand_secret(value) }
                .at(&["env", name])?;
        }
        expand_headers(&mut self.headers, variables).at(&["headers"])
    }
}
