//! `[tools."git_*"]`: settings for every tool whose name fits.

use globset::{Glob, GlobMatcher};
use toml::{Table, Value};

use super::{
    Config, ToolSettings,
    error::{At, Mistake},
};

fn is_glob(key: &str) -> bool {
    key.contains(['*', '?', '[', '{'])
}

#[derive(Clone, Debug, Default)]
pub(super) struct ToolGlobs {
    /// The shortest first, since a longer glob says more about a name.
    globs: Vec<GlobMatcher>,
    /// `[tools]` as it was written, which alone tells a key that is absent from one that has its default.
    written: Table,
}

impl ToolGlobs {
    pub fn new<'a>(keys: impl Iterator<Item = &'a String>, source: &str) -> Result<Self, Mistake> {
        let mut keys: Vec<&String> = keys.filter(|key| is_glob(key)).collect();
        if keys.is_empty() {
            return Ok(Self::default());
        }
        keys.sort_by_key(|key| key.len());
        let compile = |key: &String| Glob::new(key).map_err(|error| error.to_string()).at(&["tools", key]);
        let globs = keys.into_iter().map(|key| Ok(compile(key)?.compile_matcher())).collect::<Result<_, Mistake>>()?;
        let tools = source.parse::<Table>().ok().and_then(|mut file| file.remove("tools")?.try_into().ok());
        Ok(Self { globs, written: tools.unwrap_or_default() })
    }
}

impl Config {
    /// The keys of `[tools]` that speak of `tool`, the weakest first.
    pub fn tool_keys<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a str> {
        let globs = self.tool_globs.globs.iter().filter(move |glob| glob.is_match(tool));
        globs.map(|glob| glob.glob().glob()).chain(self.tools.contains_key(tool).then_some(tool))
    }

    /// Each setting comes from the tool's own section, or else from the longest glob that has it.
    pub fn settings_for(&self, tool: &str) -> ToolSettings {
        let keys: Vec<&str> = self.tool_keys(tool).collect();
        if keys.len() < 2 {
            return keys.first().and_then(|key| self.tools.get(*key)).cloned().unwrap_or_default();
        }
        let mut merged = Table::new();
        for (key, value) in keys.iter().filter_map(|key| self.tool_globs.written.get(*key)?.as_table()).flatten() {
            match (merged.get_mut(key), value) {
                (Some(Value::Table(earlier)), Value::Table(later)) if key == "limits" || key == "bind" => {
                    earlier.extend(later.clone());
                }
                _ => drop(merged.insert(key.clone(), value.clone())),
            }
        }
        // Each part was read once already, so this does not fail. If it did, nobody could use the tool.
        merged.try_into().unwrap_or_else(|_| ToolSettings { users: Some(Vec::new()), ..ToolSettings::default() })
    }
}

#[cfg(test)]
mod tests {
    use crate::{Config, Risk};

    #[test]
    fn each_setting_comes_from_the_section_that_says_most_about_the_name() {
        let text = r#"
            tools."*" = { risk = "high", max_calls = 3, dry_run = true }
            tools."git_diff*" = { risk = "safe" }
            tools.git_diff_all = { risk = "low", dry_run = false }
        "#;
        let config = Config::parse(text, &|_| None).unwrap();
        for (tool, risk, dry_run) in
            [("other", Risk::High, true), ("git_diff", Risk::Safe, true), ("git_diff_all", Risk::Low, false)]
        {
            let settings = config.settings_for(tool);
            assert_eq!((settings.risk, settings.dry_run, settings.max_calls), (Some(risk), dry_run, Some(3)), "{tool}");
        }
    }
}
