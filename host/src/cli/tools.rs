//! `toolward tools`.

use std::process::ExitCode;

use serde_json::{Value, json};
use toolward_runtime::{Caller, Catalog, SourceKind, Tool, Via};

use super::Globals;
use crate::{open_gate, terminal};

pub async fn run(globals: &Globals) -> anyhow::Result<ExitCode> {
    let workspace = globals.workspace()?;
    let gate = open_gate::loaded(&workspace).await?;
    let (catalog, caller) = (gate.catalog().await, Caller::new(globals.user()?, Via::Command));
    gate.close().await;
    for (name, component) in &catalog.components {
        component.notes.iter().for_each(|note| terminal::warn(&format!("tools/{name}.wasm: {note}")));
    }
    if globals.json {
        terminal::print_json(&catalog.visible(&caller).map(|tool| as_json(tool)).collect::<Vec<_>>())?;
    } else if catalog.tools.is_empty() {
        let folder = workspace.dir.join("tools");
        terminal::say(&format!("No tools. Drop a .wasm file into {}, or run `toolward init`.", folder.display()));
    } else {
        let titles = ["TOOL", "RISK", "FROM", "NEEDS", "DESCRIPTION"].map(String::from).into();
        let rows: Vec<_> = [titles].into_iter().chain(catalog.visible(&caller).map(|tool| row(tool))).collect();
        terminal::print_table(&rows)?;
    }
    say_hidden(&catalog, &caller, globals.json);
    Ok(ExitCode::SUCCESS)
}

/// The list is what this user's model would see. The operator is also told what it would not.
fn say_hidden(catalog: &Catalog, caller: &Caller, json: bool) {
    let why_hidden = |tool: &Tool| Some(catalog.hidden(tool, caller)?.explain(&tool.name));
    for why in catalog.tools.values().filter(|_| !json).filter_map(|tool| why_hidden(tool)) {
        terminal::say(&format!("hidden: {why}"));
    }
}

fn row(tool: &Tool) -> Vec<String> {
    let need = |need: &toolward_policy::Need| {
        if tool.capabilities.meets(need) { need.to_string() } else { format!("{need} (not granted)") }
    };
    let needs = match (tool.is_sandboxed, &tool.info.needs) {
        (false, _) => "not sandboxed".to_owned(),
        _ if matches!(tool.source_kind, SourceKind::Server | SourceKind::Command) => confinement(tool),
        (_, None) => "whatever is granted".to_owned(),
        (_, Some(needs)) => needs.iter().map(need).collect::<Vec<_>>().join(", "),
    };
    let from = match tool.source_kind {
        SourceKind::Component => format!("{}.wasm", tool.source),
        kind => format!("{kind} {}", tool.source),
    };
    let cells =
        [(&*tool.name, 64), (&tool.risk().to_string(), 9), (&from, 60), (&needs, 200), (tool.description(), 60)];
    cells.map(|(text, width)| terminal::one_line(text, width)).into()
}

/// A program declares no needs, so its row says what it was granted.
fn confinement(tool: &Tool) -> String {
    let granted = &tool.capabilities;
    let folders =
        granted.files.iter().map(|grant| format!("{} {}", if grant.write { "write" } else { "read" }, grant.path));
    let urls = granted.http.iter().map(|access| access.url.to_string());
    let all: Vec<String> = folders.chain(urls).chain(granted.state.map(|_| "state".to_owned())).collect();
    if all.is_empty() { "confined".to_owned() } else { format!("confined: {}", all.join(", ")) }
}

pub fn as_json(tool: &Tool) -> Value {
    let needs = tool.info.needs.iter().flatten();
    json!({
        "name": &*tool.name,
        "description": tool.description(),
        "input_schema": tool.input_schema(),
        "output_schema": tool.info.output_schema,
        "risk": tool.risk(),
        "declared_risk": tool.info.risk,
        "version": tool.info.version,
        "idempotent": tool.info.idempotent,
        "source": &*tool.source,
        "sha256": tool.digest,
        "sandboxed": tool.is_sandboxed,
        "needs": needs.map(|need| json!({ "need": need, "granted": tool.capabilities.meets(need) })).collect::<Vec<_>>(),
        "capabilities": &*tool.capabilities,
    })
}
