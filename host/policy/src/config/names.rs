//! Finds the names in a configuration that match nothing in the workspace.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Config, ConfigError};
use crate::did_you_mean;

/// What the workspace holds.
#[derive(Default)]
pub struct Known<'a> {
    /// The files in `tools/`, loaded or not.
    pub components: BTreeSet<&'a str>,
    /// Each tool's component or server, and its input schema.
    pub tools: BTreeMap<&'a str, (&'a str, &'a Value)>,
    /// Some component or server is unavailable, so more tools may exist.
    pub incomplete: bool,
}

impl Config {
    /// Fails on a name that matches nothing. While more tools may exist, returns such names as warnings.
    pub fn check_names(&self, known: &Known<'_>) -> Result<Vec<ConfigError>, ConfigError> {
        if let Some(name) = self.components.keys().find(|name| !known.components.contains(name.as_str())) {
            let hint = did_you_mean(name, known.components.iter().copied());
            return Err(self.error_at(&["components", name], format!("there is no file tools/{name}.wasm.{hint}")));
        }
        self.check_bound_arguments(known)?;
        let mut unmatched = self.unmatched_tools(known);
        unmatched.extend(self.unmatched_rules(known));
        match unmatched.first() {
            Some(first) if !known.incomplete => Err(first.clone()),
            _ => Ok(unmatched.into_iter().chain(self.likely_slips(known)).collect()),
        }
    }

    fn check_bound_arguments(&self, known: &Known<'_>) -> Result<(), ConfigError> {
        for (tool, (_, schema)) in &known.tools {
            let arguments = || argument_names(schema);
            for (section, settings) in self.tool_keys(tool).filter_map(|key| self.tools.get_key_value(key)) {
                if let Some(key) = settings.bind.keys().find(|key| !arguments().any(|argument| argument == *key)) {
                    let message = format!("{tool} has no argument `{key}`.{}", did_you_mean(key, arguments()));
                    return Err(self.error_at(&["tools", section, "bind", key], message));
                }
            }
        }
        Ok(())
    }

    fn unmatched_tools(&self, known: &Known<'_>) -> Vec<ConfigError> {
        let mut unmatched = Vec::new();
        let mut check = |key: &[&str], name: &str, owner: Option<&str>| {
            let belongs = |source: &str| owner.is_none_or(|owner| owner == source);
            if !known.tools.get(name).is_some_and(|(source, _)| belongs(source)) {
                let candidates = known.tools.iter().filter(|(_, (source, _))| belongs(source)).map(|(name, _)| *name);
                let place = owner.map(|owner| format!(" in {owner}")).unwrap_or_default();
                let message = format!("there is no tool `{name}`{place}.{}", did_you_mean(name, candidates));
                unmatched.push(self.error_at(key, message));
            }
        };
        let matched: BTreeSet<&str> = known.tools.keys().flat_map(|tool| self.tool_keys(tool)).collect();
        for (name, settings) in &self.tools {
            if !matched.contains(name.as_str()) {
                check(&["tools", name], name, None);
            }
            settings.fallback.iter().for_each(|tool| check(&["tools", name, "fallback"], tool, None));
            settings.undo.iter().for_each(|undo| check(&["tools", name, "undo"], &undo.tool, None));
        }
        for (name, grants) in &self.components {
            grants.expose.iter().flatten().for_each(|tool| check(&["components", name, "expose"], tool, Some(name)));
            grants
                .tools
                .iter()
                .filter(|tool| *tool != crate::ANY_TOOL)
                .for_each(|tool| check(&["components", name, "tools"], tool, None));
        }
        for (name, server) in &self.servers {
            server.expose.iter().flatten().for_each(|tool| check(&["servers", name, "expose"], tool, Some(name)));
        }
        unmatched
    }

    /// The input schemas of the tools that each rule covers, by the rule's position.
    fn schemas_by_rule<'a>(&self, known: &Known<'a>) -> BTreeMap<usize, Vec<&'a Value>> {
        let mut schemas = BTreeMap::<usize, Vec<&Value>>::new();
        for (tool, (_, schema)) in &known.tools {
            self.rule_globs.matches(tool).into_iter().for_each(|index| schemas.entry(index).or_default().push(schema));
        }
        schemas
    }

    /// Rules that read an argument which none of their tools declares. Only a warning, since a tool may take more.
    fn likely_slips(&self, known: &Known<'_>) -> Vec<ConfigError> {
        let slips = self.schemas_by_rule(known).into_iter().filter_map(|(index, schemas)| {
            let lists_its_arguments = schemas.iter().all(|schema| schema.get("properties").is_some());
            let when = self.rules.get(index)?.when.as_ref().filter(|_| lists_its_arguments && !known.incomplete)?;
            let message = when.read_arguments().find_map(|name| undeclared(name, &schemas))?;
            Some(self.error_at(&["rules", &index.to_string(), "when"], message))
        });
        slips.take(10).collect()
    }

    fn unmatched_rules(&self, known: &Known<'_>) -> Vec<ConfigError> {
        let schemas = self.schemas_by_rule(known);
        let unmatched = self.rules.iter().enumerate().filter_map(|(index, rule)| {
            let (key, message) = match schemas.get(&index) {
                None => {
                    let hint = did_you_mean(&rule.tool, known.tools.keys().copied());
                    ("tool", format!("`{}` matches no tool.{hint}", rule.tool))
                }
                Some(schemas) => {
                    ("when", rule.when.as_ref()?.tested_arguments().find_map(|name| absent(name, schemas))?)
                }
            };
            Some(self.error_at(&["rules", &index.to_string(), key], message))
        });
        // Finding a line parses the file, so a few warnings stand for the rest.
        unmatched.take(10).collect()
    }
}

fn argument_names(schema: &Value) -> impl Iterator<Item = &str> {
    schema.get("properties").and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys().map(String::as_str))
}

/// Says so, if none of these tools could ever be given the argument `name`.
fn absent(name: &str, schemas: &[&Value]) -> Option<String> {
    let is_closed = |schema: &&Value| schema.get("additionalProperties") == Some(&Value::Bool(false));
    undeclared(name, schemas).filter(|_| schemas.iter().all(is_closed))
}

fn undeclared(name: &str, schemas: &[&Value]) -> Option<String> {
    let names = || schemas.iter().flat_map(|schema| argument_names(schema));
    (!names().any(|known| known == name))
        .then(|| format!("no tool of this rule has an argument `{name}`.{}", did_you_mean(name, names())))
}
