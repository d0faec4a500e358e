//! `[model]` and `[budget]`: the agent loop's model, and what one task may spend.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    error::{At, Mistake},
    grants::expand_headers,
    variables::{Secret, Variables},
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
    pub reasoning_effort: Option<ReasoningEffort>,
    /// Added to every request.
    pub headers: BTreeMap<String, Secret>,
    /// Merged into the body of every request.
    pub extra: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReasoningEffort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolCalls {
    Native,
    Prompt,
}

impl Model {
    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        self.name.iter_mut().try_for_each(|name| variables.expand(name).map(drop)).at(&["name"])?;
        expand_headers(&mut self.headers, variables).at(&["headers"])?;
        self.base_url.iter_mut().try_for_each(|url| variables.expand_web_address(url)).at(&["base_url"])
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub steps: u64,
    pub calls: u64,
    pub denials: u64,
    pub tokens: u64,
    /// Wall time, without waits for a person.
    pub time: Span,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: 100, calls: 500, denials: 5, tokens: 500_000, time: Span::seconds(3600) }
    }
}
