//! Gathers the tools of every source, and settles which of them load.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;
use toolward_policy::Config;

use super::{Problem, Tool, tool::ToolSource};
use crate::call::ToolInfo;

#[derive(Default)]
pub(super) struct Found {
    /// Each tool with the place that it came from. More than one is a conflict.
    tools: BTreeMap<Arc<str>, Vec<(String, Tool)>>,
    /// The tools that exist and did not load, each with its source and input schema. A rule may still name them.
    pub left_out: BTreeMap<String, (Arc<str>, Value)>,
    /// Some source did not say which tools it has.
    pub is_incomplete: bool,
    pub problems: Vec<Problem>,
}

impl Found {
    pub fn report(&mut self, place: &str, message: String) {
        self.problems.push(Problem { place: place.to_owned(), message });
    }

    pub fn report_unavailable(&mut self, place: &str, why: String) {
        self.is_incomplete = true;
        self.report(place, why);
    }

    pub fn add(&mut self, config: &Config, place: &str, source: &ToolSource<'_>, info: &Arc<ToolInfo>) {
        match Tool::new(config, source, info) {
            Ok(tool) => self.tools.entry(tool.name.clone()).or_default().push((place.to_owned(), tool)),
            Err(why) => self.leave_out(place, source, info, &format!("is refused: {why}")),
        }
    }

    pub fn leave_out(&mut self, place: &str, source: &ToolSource<'_>, info: &ToolInfo, why: &str) {
        self.report(place, format!("the tool {:.80?} {why}", info.name));
        let name = format!("{}{}", source.prefix, info.name);
        self.left_out.insert(name, (source.name.clone(), info.input_schema.clone()));
    }

    /// Neither of two tools with one name is taken, or a dropped-in file could stand in for a trusted one.
    pub fn take_tools(&mut self) -> BTreeMap<Arc<str>, Arc<Tool>> {
        let mut settled = BTreeMap::new();
        for (name, mut rivals) in std::mem::take(&mut self.tools) {
            if rivals.len() > 1 {
                rivals.retain(|(_, tool)| !tool.runs_scripts());
            }
            let places = rivals.iter().map(|(place, _)| place.as_str()).collect::<Vec<_>>().join(" and ");
            let Some((_, tool)) = rivals.pop() else { continue };
            if rivals.is_empty() {
                settled.insert(name, tool);
                continue;
            }
            let fix = "give one of them a `prefix` in toolward.toml, or remove it";
            self.report(&places, format!("each has a tool `{name}`, so neither is loaded; {fix}"));
            // The configuration may mean either of them, so what it says of this name cannot be checked.
            self.is_incomplete = true;
        }
        mark_inner_effects(&mut settled);
        settled.into_iter().map(|(name, tool)| (name, Arc::new(tool))).collect()
    }
}

/// Whoever may call a tool with effects has effects too.
fn mark_inner_effects(tools: &mut BTreeMap<Arc<str>, Tool>) {
    loop {
        let unmarked = tools.values().filter(|tool| !tool.has_inner_effects && !tool.capabilities.tools.is_empty());
        let calls_effects =
            |outer: &&Tool| tools.values().any(|inner| inner.has_effects() && outer.capabilities.may_call(&inner.name));
        let marked: Vec<Arc<str>> = unmarked.filter(calls_effects).map(|tool| tool.name.clone()).collect();
        if marked.is_empty() {
            return;
        }
        tools.values_mut().filter(|tool| marked.contains(&tool.name)).for_each(|tool| tool.has_inner_effects = true);
    }
}
