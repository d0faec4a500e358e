//! The flags of `run` and `chat`, and what a session remembers of them.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};
use toolward_policy::config::{Budget, ToolCalls};
use toolward_runtime::{Catalog, Scope};

use super::budget::{BudgetKind, BudgetLimit};
use crate::{
    terminal::usage,
    workspace::{Folders, Narrowing},
};

#[derive(Default)]
pub struct AgentOptions {
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub tool_calls: Option<CallStyle>,
    pub system: Option<String>,
    pub system_file: Option<PathBuf>,
    pub resume: Option<String>,
    pub budget: Vec<BudgetLimit>,
    pub folders: Folders,
    pub narrowing: Narrowing,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallStyle {
    /// With the provider's function calling
    Native,
    /// As JSON in its text, for a model that has none
    Prompt,
}

impl From<CallStyle> for ToolCalls {
    fn from(style: CallStyle) -> Self {
        match style {
            CallStyle::Native => Self::Native,
            CallStyle::Prompt => Self::Prompt,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionSettings {
    pub model: Option<String>,
    /// As given on the command line.
    pub base_url: Option<String>,
    /// Where requests last went, so that a resume does not send the transcript to a provider's default by accident.
    pub address: Option<String>,
    pub tool_calls: Option<CallStyle>,
    pub system: Option<String>,
    pub folders: Folders,
    pub instructions: Vec<FolderInstructions>,
    /// From `--budget`. A later one of a kind replaces an earlier one.
    pub budget: Vec<BudgetLimit>,
    /// One for each command line that narrowed the session. All of them hold.
    pub narrowings: Vec<Narrowing>,
}

/// The AGENTS.md of a granted folder, as it was when the session first had that folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct FolderInstructions {
    /// As the file tools see it.
    pub path: String,
    pub text: String,
}

impl SessionSettings {
    /// These settings, with what a new command line says.
    pub fn with(mut self, options: &AgentOptions) -> Result<Self> {
        if options.model.is_some() && options.model != self.model {
            self = Self { model: options.model.clone(), base_url: None, address: None, tool_calls: None, ..self };
        }
        self.base_url = options.base_url.clone().or(self.base_url);
        self.tool_calls = options.tool_calls.or(self.tool_calls);
        self.budget.extend(&options.budget);
        let from_file = options.system_file.as_ref().map(|file| {
            std::fs::read_to_string(file).map_err(|error| usage(format!("--system-file {}: {error}", file.display())))
        });
        self.system = from_file.transpose()?.or(options.system.clone()).or(self.system);
        if self.folders.canonical()? != self.folders {
            return Err(usage("a folder of this session has become a link to another place; start a new session"));
        }
        let Folders { read, write, python } = options.folders.canonical()?;
        self.folders.python |= python;
        for (given, kept) in [(read, &mut self.folders.read), (write, &mut self.folders.write)] {
            let new: Vec<_> = given.into_iter().filter(|folder| !kept.contains(folder)).collect();
            kept.extend(new);
        }
        if options.narrowing != Narrowing::default() && self.narrowings.last() != Some(&options.narrowing) {
            options.narrowing.scope()?;
            self.narrowings.push(options.narrowing.clone());
        }
        Ok(self)
    }

    pub fn budget(&self, kind: BudgetKind, configured: &Budget) -> u64 {
        BudgetLimit::find(&self.budget, kind).unwrap_or_else(|| kind.configured(configured))
    }

    pub fn is_scripted(&self) -> bool {
        self.model.as_ref().is_some_and(|name| name.starts_with("script:"))
    }

    pub fn scope(&self, catalog: &Catalog) -> Result<Arc<Scope>> {
        let scopes = self.narrowings.iter().map(Narrowing::scope).collect::<Result<Vec<_>>>()?;
        let lists: Vec<_> = scopes.iter().filter_map(|scope| scope.tools.as_ref()).collect();
        // A tool's name holds nothing that is special in a glob.
        let allowed = catalog.tools.keys().filter(|name| lists.iter().all(|list| list.is_match(&***name)));
        let tools = || GlobSet::new(allowed.map(|name| Glob::new(name)).collect::<Result<Vec<_>, _>>()?);
        let latest_on_ask = self.narrowings.iter().zip(&scopes).rfind(|(narrowing, _)| narrowing.on_ask.is_some());
        Ok(Arc::new(Scope {
            autonomy: scopes.iter().filter_map(|scope| scope.autonomy).min(),
            tools: (!lists.is_empty()).then(tools).transpose()?,
            deny_asks: latest_on_ask.is_some_and(|(_, scope)| scope.deny_asks),
            allowed: scopes.last().and_then(|scope| scope.allowed.clone()),
        }))
    }
}
