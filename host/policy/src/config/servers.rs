//! `[servers.NAME]`: other MCP servers.

use std::{collections::BTreeMap, mem::take};

use serde::Deserialize;

use super::{
    HttpGrant, Program, ProgramFolder, Secret, StateScope,
    error::{At, Mistake, require},
    grants::{expand_headers, finish_identity},
    program::ProgramKeys,
    variables::{Variables, check_web_address},
};
use crate::Risk;

/// Another MCP server, whose tools go behind the gate.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    #[serde(deserialize_with = "one_or_many")]
    command: Vec<String>,
    args: Vec<String>,
    env: BTreeMap<String, Secret>,
    files: Vec<ProgramFolder>,
    http: Vec<HttpGrant>,
    state: Option<StateScope>,
    sandbox: Option<bool>,
    /// Made of the keys above. A server has this or a `url`.
    #[serde(skip)]
    pub program: Option<Program>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    /// Whether to believe a tool's `readOnlyHint`.
    pub hints: bool,
    pub prefix: String,
    pub expose: Option<Vec<String>>,
    /// Written by `toolward pin`: the digest of each tool's definition.
    pub pins: Option<BTreeMap<String, String>>,
    /// The values that variables gave to `command` and `url`, which no message may show.
    #[serde(skip)]
    pub variable_values: Vec<Secret>,
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(program) => Ok(vec![program]),
        list => list.try_into().map_err(|_| serde::de::Error::custom("expected a program, or a list of strings")),
    }
}

impl Server {
    /// The risk of one of its tools, which may claim that it only reads.
    pub fn risk(&self, claims_to_only_read: bool) -> Risk {
        match (&self.program, self.hints && claims_to_only_read) {
            (Some(program), true) => program.risk_of_reading(),
            (Some(program), false) => program.risk(),
            (None, true) => Risk::Safe,
            (None, false) => Risk::High,
        }
    }

    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        let is_local = !self.command.is_empty();
        require(is_local != self.url.is_some(), "command", "a server has either a `command` or a `url`")?;
        require(!is_local || self.headers.is_empty(), "headers", "`headers` need a `url`")?;
        finish_identity(&mut None, &self.prefix)?;
        self.command.append(&mut self.args);
        for text in self.command.iter_mut().chain(&mut self.url) {
            self.variable_values.extend(variables.expand_argument(text)?);
        }
        let keys = ProgramKeys {
            env: take(&mut self.env),
            files: take(&mut self.files),
            http: take(&mut self.http),
            state: self.state,
            sandbox: self.sandbox,
        };
        let Some(url) = &self.url else {
            self.program = Some(keys.finish(take(&mut self.command), variables)?);
            return Ok(());
        };
        let is_bare = self.command.is_empty() && keys.env.is_empty() && keys.sandbox.is_none() && keys.grants_nothing();
        require(is_bare, "url", "`args`, `env`, `files`, `http`, `state` and `sandbox` need a `command`")?;
        check_web_address(url).at(&["url"])?;
        expand_headers(&mut self.headers, variables).at(&["headers"])
    }
}
