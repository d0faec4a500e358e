//! The sections about other programs: the model, MCP servers, webhooks, HTTP clients and sign-in.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Config, Secret,
    error::{At, Mistake, require},
    grants::{expand_headers, finish_identity},
    variables::Variables,
};
use crate::units::Span;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// `PROVIDER:NAME`.
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub tool_calls: Option<ToolCalls>,
    /// Added to the default system prompt.
    pub system: Option<String>,
    /// The model's context window, in tokens.
    pub context: Option<u64>,
    /// The most tokens in one reply.
    pub max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    /// How long a reply may stall.
    pub timeout: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolCalls {
    Native,
    Prompt,
}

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
    fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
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

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    pub expires: Span,
    /// Is sent a POST when a call starts to wait.
    pub webhook: Option<Secret>,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { expires: Span::seconds(86_400), webhook: None }
    }
}

/// `serve --http`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// The address that people and clients use, when a proxy stands in front.
    pub url: Option<String>,
    /// Further values of `Host` to accept.
    pub hosts: Vec<String>,
    /// Further values of `Origin` to accept.
    pub origins: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    pub issuer: String,
    pub audience: String,
    /// The default comes from the issuer's discovery document.
    pub jwks_url: Option<String>,
    /// The default is `sub`.
    pub user_claim: Option<String>,
    /// The default is `groups`.
    pub groups_claim: Option<String>,
    /// Members of these groups may use the console.
    #[serde(default)]
    pub approver_groups: Vec<String>,
}

impl Config {
    pub(super) fn finish_services(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        if let Some(store) = &mut self.store {
            variables.expand_secret(store).at(&["store"])?;
            let is_postgres = ["postgres://", "postgresql://"].iter().any(|scheme| store.0.starts_with(scheme));
            require(is_postgres, "store", "`store` is a postgres:// URL; leave it out to use SQLite")?;
        }
        if let Some(webhook) = &mut self.approvals.webhook {
            variables.expand_secret(webhook).and_then(|()| web_address(&webhook.0)).at(&["approvals", "webhook"])?;
        }
        self.model.name.iter_mut().try_for_each(|name| variables.expand(name).map(drop)).at(&["model", "name"])?;
        let mut addresses = vec![("model", self.model.base_url.as_mut()), ("http", self.http.url.as_mut())];
        if let Some(oidc) = &mut self.oidc {
            variables.expand(&mut oidc.audience).at(&["oidc", "audience"])?;
            addresses.extend([("oidc", Some(&mut oidc.issuer)), ("oidc", oidc.jwks_url.as_mut())]);
        }
        for (section, address) in addresses {
            let Some(address) = address else { continue };
            variables.expand(address).and_then(|_| web_address(address)).at(&[section])?;
        }
        self.servers.iter_mut().try_for_each(|(name, server)| server.finish(variables).at(&["servers", name]))
    }
}

fn web_address(text: &str) -> Result<(), String> {
    match url::Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        _ => Err("an address here must start with http:// or https://".to_owned()),
    }
}
