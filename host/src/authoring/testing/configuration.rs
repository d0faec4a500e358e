//! The workspace's configuration as a test sees it: the same policy, with no real secrets.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use toml_edit::{DocumentMut, Item};
use toolward_policy::Config;

use crate::workspace::{CONFIG_FILE, read_text};

/// These name services that a test does not use, and no placeholder would pass for their addresses.
const UNUSED_KEYS: [&str; 4] = ["store", "model", "http", "oidc"];

/// A variable has its value in `env`, or its default, or else a placeholder. Only `HOME` is real.
pub fn read(workspace: &Path, env: &BTreeMap<String, String>) -> Result<Config> {
    let text = without_services(read_text(&workspace.join(CONFIG_FILE))?);
    let variable = |name: &str| match env.get(name) {
        Some(value) => Some(value.clone()),
        None if name == "HOME" => std::env::var(name).ok(),
        None if text.contains(&format!("${{{name}:-")) => None,
        None => Some(format!("placeholder-for-{name}")),
    };
    Config::parse(&text, &variable).map_err(|error| match text.contains("${") {
        true => {
            anyhow::Error::new(error).context("in a test, a variable is a placeholder unless [env] gives its value")
        }
        false => error.into(),
    })
}

/// Text that is not TOML is left for `Config` to explain.
fn without_services(text: String) -> String {
    let Ok(mut document) = text.parse::<DocumentMut>() else { return text };
    document.retain(|key, _| !UNUSED_KEYS.contains(&key));
    if let Some(approvals) = document.get_mut("approvals").and_then(Item::as_table_like_mut) {
        approvals.remove("webhook");
    }
    document.to_string()
}
