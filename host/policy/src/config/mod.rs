//! `toolward.toml`. Unknown keys are errors, since a mistyped restriction must never be skipped.

mod apis;
mod command_line;
mod commands;
mod error;
mod file_grant;
mod grants;
mod limits;
mod model;
mod names;
mod program;
mod python;
mod servers;
mod service;
mod tool_globs;
mod tools;
mod variables;

use std::{collections::BTreeMap, sync::Arc};

pub use apis::Api;
pub use command_line::ArgumentError;
pub use commands::Command;
pub use error::ConfigError;
pub use file_grant::{ExcludeRule, FileGrant};
use globset::{Glob, GlobSet, GlobSetBuilder};
pub use grants::{BasicAuth, Credentials, Grants, HttpGrant, StateScope};
pub use limits::{LimitOverrides, Limits};
pub use model::{Budget, Model, ReasoningEffort, ToolCalls};
pub use names::Known;
pub use program::{GitAccess, Program, ProgramFolder};
pub use python::Python;
use serde::Deserialize;
pub use servers::Server;
pub use service::{Approvals, Http, Oidc};
pub use tools::{Rule, ToolSettings, Total, Undo};
pub use variables::Secret;
use variables::Variables;

use crate::{Autonomy, UserId};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub autonomy: Autonomy,
    /// A PostgreSQL URL. Without one, the store is SQLite in `.toolward/`.
    pub store: Option<Secret>,
    pub model: Model,
    pub limits: LimitOverrides,
    pub budget: Budget,
    pub components: BTreeMap<String, Grants>,
    pub servers: BTreeMap<String, Server>,
    pub commands: BTreeMap<String, Command>,
    pub apis: BTreeMap<String, Api>,
    pub python: Option<Python>,
    pub tools: BTreeMap<String, ToolSettings>,
    pub rules: Vec<Arc<Rule>>,
    /// Group names, each with its members.
    pub groups: BTreeMap<String, Vec<UserId>>,
    pub approvals: Approvals,
    pub http: Http,
    pub oidc: Option<Oidc>,
    /// Every value that must not reach a tool, a model or a record.
    #[serde(skip)]
    pub secrets: Vec<Secret>,
    #[serde(skip)]
    rule_globs: GlobSet,
    #[serde(skip)]
    tool_globs: tool_globs::ToolGlobs,
    #[serde(skip)]
    source: Arc<str>,
    /// True from deserialising until [`Self::parse`] has done the rest. Until then no rule would match any tool.
    #[serde(skip, default = "always")]
    is_half_read: bool,
}

fn always() -> bool {
    true
}

impl Config {
    /// Reads and checks a configuration. `variable` supplies the values of `${NAME}`.
    pub fn parse(text: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, ConfigError> {
        let source: Arc<str> = text.into();
        let mut config: Self = toml::from_str(text).map_err(|error| ConfigError::from_toml(&error, &source))?;
        config.source = source.clone();
        config.finish(&mut Variables::new(variable)).map_err(|mistake| mistake.locate(&source))?;
        config.is_half_read = false;
        Ok(config)
    }

    /// Refuses a configuration that was deserialised directly, or given rules afterwards.
    pub fn check_was_parsed(&self) -> Result<(), ConfigError> {
        match self.is_half_read || self.rule_globs.len() != self.rules.len() {
            true => Err(self.error_at(&[], "this configuration has not been checked; make it with `Config::parse`")),
            false => Ok(()),
        }
    }

    /// The rules whose glob matches `tool`, in the file's order.
    pub fn rules_for(&self, tool: &str) -> Vec<Arc<Rule>> {
        self.rule_globs.matches(tool).into_iter().filter_map(|index| self.rules.get(index).cloned()).collect()
    }

    pub fn groups_of<'a>(&'a self, user: &'a UserId) -> impl Iterator<Item = &'a String> {
        self.groups.iter().filter(|(_, members)| members.contains(user)).map(|(group, _)| group)
    }

    /// An error that points at the line of `key`, such as `["components", "github", "files"]`.
    pub fn error_at(&self, key: &[&str], message: impl Into<String>) -> ConfigError {
        error::Mistake::new(key, message).locate(&self.source)
    }

    /// Expands variables, and checks what types alone cannot.
    fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), error::Mistake> {
        use error::{At, Mistake};

        self.finish_services(variables)?;
        self.model.finish(variables).at(&["model"])?;
        for (name, server) in &mut self.servers {
            server.finish(variables).at(&["servers", name])?;
        }
        for (name, command) in &mut self.commands {
            command.finish(variables).at(&["commands", name])?;
        }
        for (name, api) in &mut self.apis {
            api.finish(variables).at(&["apis", name])?;
        }
        self.python.iter_mut().try_for_each(|python| python.finish(variables)).at(&["python"])?;
        for (name, grants) in &mut self.components {
            grants.finish(variables).at(&["components", name])?;
        }
        for (name, settings) in &self.tools {
            settings.check().at(&["tools", name])?;
        }
        self.tool_globs = tool_globs::ToolGlobs::new(self.tools.keys(), &self.source)?;
        let mut globs = GlobSetBuilder::new();
        let mut ids = std::collections::HashSet::new();
        for (index, rule) in self.rules.iter_mut().enumerate() {
            let position = index.to_string();
            if rule.id.is_empty() {
                Arc::make_mut(rule).id = format!("#{}", index + 1);
            }
            if !ids.insert(rule.id.clone()) {
                return Err(Mistake::new(&["rules", &position, "id"], "another rule has this id"));
            }
            rule.check().at(&["rules", &position])?;
            globs.add(Glob::new(&rule.tool).map_err(|error| error.to_string()).at(&["rules", &position, "tool"])?);
        }
        self.rule_globs = globs.build().map_err(|error| error.to_string()).at(&["rules"])?;
        self.secrets = std::mem::take(&mut variables.secrets);
        Ok(())
    }
}
