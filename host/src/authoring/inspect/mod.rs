//! Loads a file that nobody trusts yet, with no capabilities, and says what it declares.

pub mod grants;
pub mod review;

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use toolward_policy::{Capabilities, Need, config::Grants};
use toolward_runtime::{
    Digest, ToolInfo, lint_info,
    sandbox::{Component, Sandbox},
};

use crate::{
    terminal,
    terminal::{say_plain, spinner},
    workspace::Home,
};

pub struct Inspector(Sandbox);

impl Inspector {
    pub fn new(home: &Home) -> Result<Self> {
        Ok(Self(Sandbox::new(home.cache.clone(), std::env::current_exe()?)?))
    }

    pub async fn load(&self, file: &Path, pin: Option<Digest>) -> Result<Arc<Component>, String> {
        self.0.load(file, pin).await
    }

    /// Also leaves the compiled code in the cache, so that the first call is quick.
    pub async fn load_bytes(&self, name: &str, bytes: &[u8]) -> Result<Arc<Component>> {
        let _bar = spinner(&format!("loading {name}.wasm"));
        let copy = tempfile::NamedTempFile::new().and_then(|copy| std::fs::write(&copy, bytes).map(|()| copy));
        let copy = copy.context("cannot write a temporary file")?;
        self.load(copy.path(), Some(Digest::of(bytes))).await.map_err(|why| anyhow!("{name}.wasm does not load: {why}"))
    }
}

/// Why the catalog would refuse one of a file's tools, if it would.
pub fn refusal(component: &Component, tool: &ToolInfo, prefix: &str) -> Option<String> {
    if component.tools.iter().filter(|other| other.name == tool.name).count() > 1 {
        return Some("another tool in this file has the same name".to_owned());
    }
    lint_info(&ToolInfo { name: format!("{prefix}{}", tool.name), ..tool.clone() }).err()
}

pub fn require_usable(component: &Component, prefix: &str) -> Result<()> {
    if component.tools.is_empty() {
        bail!("the file has no tools{}", component.notes.iter().map(|note| format!("\n  {note}")).collect::<String>());
    }
    match component.tools.iter().find_map(|tool| Some((tool, refusal(component, tool, prefix)?))) {
        Some((tool, why)) => bail!("the tool {:.80?} would be refused: {}", tool.name, terminal::one_line(&why, 500)),
        None => Ok(()),
    }
}

pub fn needs_in_words(tool: &ToolInfo) -> String {
    match tool.needs.as_deref() {
        None => "whatever it is granted".to_owned(),
        Some([]) => "nothing".to_owned(),
        Some(needs) => needs.iter().map(Need::to_string).collect::<Vec<_>>().join(", "),
    }
}

/// The lines of toolward.toml that would meet the needs that `grants` does not.
pub fn missing_grants(name: &str, component: &Component, grants: &Grants) -> String {
    let unmet = component.tools.iter().flat_map(|tool| {
        let capabilities = Capabilities::new(tool.needs.as_deref(), grants);
        tool.needs.iter().flatten().filter(move |need| !capabilities.meets(need))
    });
    grants::suggested(name, &unmet.collect::<Vec<_>>())
}

/// Tells the operator of a file's tools, their faults, and the grants that they lack.
pub fn say_summary(name: &str, component: &Component, grants: &Grants) {
    for tool in &component.tools {
        let line = format!("{}{}: {}, needs {}", grants.prefix, tool.name, tool.risk, needs_in_words(tool));
        say_plain(&format!("  {}", terminal::one_line(&line, 500)));
    }
    let faults = component
        .tools
        .iter()
        .flat_map(|tool| review::warnings(tool).into_iter().map(|fault| format!("{}: {fault}", tool.name)));
    component
        .notes
        .iter()
        .cloned()
        .chain(faults)
        .for_each(|warning| terminal::warn(&terminal::one_line(&warning, 500)));
    let missing = missing_grants(name, component, grants);
    if !missing.is_empty() {
        say_plain(&format!(
            "To grant what it needs, adapt these lines for toolward.toml:\n\n{}\n",
            indented(&missing, "  ")
        ));
    }
}

/// Every line of a file's own text gets the margin, so that none can pass for one of ours.
pub fn indented(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}{line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}
