//! `toolward check`.

use std::{path::PathBuf, process::ExitCode};

use serde::Serialize;
use serde_json::{Value, json};
use toolward_policy::config::Grants;
use toolward_runtime::{
    ToolInfo,
    sandbox::{Component, Kind},
};

use crate::{
    authoring::{
        inspect,
        inspect::{Inspector, indented, review},
        install,
    },
    cli::Globals,
    terminal,
    workspace::Home,
};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, or oci://HOST/NAME:TAG
    file: PathBuf,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
struct Reviewed<'a> {
    #[serde(flatten)]
    tool: &'a ToolInfo,
    error: Option<String>,
    warnings: Vec<String>,
}

pub async fn run(globals: &Globals, args: &Args) -> anyhow::Result<ExitCode> {
    let install::Download { name, bytes, .. } = install::fetch(&args.file).await?;
    let component = Inspector::new(&Home::find()?)?.load_bytes(&name, &bytes).await?;
    let review =
        |tool| Reviewed { tool, error: inspect::refusal(&component, tool, ""), warnings: review::warnings(tool) };
    let tools: Vec<Reviewed<'_>> = component.tools.iter().map(review).collect();
    let grants = inspect::missing_grants(&name, &component, &Grants::default());
    if globals.json {
        let Component { digest, kind, notes, .. } = &*component;
        terminal::print_json(&json!({
            "name": name, "sha256": digest, "size": bytes.len(), "kind": kind, "notes": notes, "tools": tools, "grants": grants,
        }))?;
    } else {
        let mut sections = vec![heading(&name, bytes.len(), &component)];
        sections.extend(tools.iter().map(section));
        if !grants.is_empty() {
            sections.push(format!("Its needs call for grants like these:\n\n{}", indented(&grants, "  ")));
        }
        // Invisible characters are spelt out too, since a model would read them.
        terminal::print(&terminal::visible_json(&terminal::plain(&sections.join("\n\n"))))?;
    }
    let has_errors = tools.is_empty() || tools.iter().any(|tool| tool.error.is_some());
    let has_warnings = !component.notes.is_empty() || tools.iter().any(|tool| !tool.warnings.is_empty());
    Ok(if has_errors || (args.strict && has_warnings) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn whole_line(text: &str) -> String {
    terminal::one_line(text, usize::MAX)
}

fn heading(name: &str, size: usize, component: &Component) -> String {
    let kind = match component.kind {
        Kind::Provider => "a toolward component",
        Kind::Command => "a WASI command",
        Kind::Functions => "a plain component, whose risk is what its grants imply",
    };
    let mut lines = vec![format!("{}.wasm is {kind}", whole_line(name))];
    lines.extend([format!("  size: {size} bytes"), format!("  sha256: {}", component.digest)]);
    lines.extend(component.notes.iter().map(|note| format!("  warning: {}", whole_line(note))));
    lines.extend(component.tools.is_empty().then(|| "  error: it has no tools".to_owned()));
    lines.join("\n")
}

fn section(Reviewed { tool, error, warnings }: &Reviewed<'_>) -> String {
    let mut facts = vec![format!("risk: {}", tool.risk), format!("needs: {}", inspect::needs_in_words(tool))];
    let required = tool.input_schema.get("required").and_then(Value::as_array);
    for (name, schema) in tool.input_schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
        let is_required = required.is_some_and(|names| names.iter().any(|required| required == name));
        facts.push(format!("argument {name}{}: {schema}", if is_required { "" } else { " (optional)" }));
    }
    // A model reads the rest of the schema too, so the operator is shown it.
    let others = tool.input_schema.as_object().into_iter().flatten();
    let others = others
        .filter(|(key, value)| !["type", "properties", "required"].contains(&key.as_str()) && !value.is_boolean());
    facts.extend(others.map(|(key, value)| format!("schema {key}: {value}")));
    facts.extend(tool.output_schema.iter().map(|schema| format!("result: {schema}")));
    facts.extend((!tool.extra.is_null()).then(|| format!("extra: {}", tool.extra)));
    facts.extend(error.iter().map(|error| format!("error: {error}")));
    facts.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
    let mut lines = vec![format!("tool {}", whole_line(&format!("{} {}", tool.name, tool.version)))];
    lines.extend((!tool.description.is_empty()).then(|| indented(&tool.description, "  | ")));
    lines.extend(facts.iter().map(|fact| format!("  {}", whole_line(fact))));
    lines.join("\n")
}
