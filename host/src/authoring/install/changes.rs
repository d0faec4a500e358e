//! What differs between two versions of a file's or a server's tools, in words.

use std::collections::BTreeSet;

use serde_json::Value;
use toolward_runtime::ToolInfo;

use crate::terminal;

/// One entry for each difference. The entries quote the tools, so they are untrusted text.
pub fn between(old: &[ToolInfo], new: &[ToolInfo]) -> Vec<String> {
    let removed = old.iter().filter(|before| new.iter().all(|tool| tool.name != before.name));
    let mut changes: Vec<String> = removed.map(|tool| format!("{}: removed", tool.name)).collect();
    for tool in new {
        let differences = match old.iter().find(|before| before.name == tool.name) {
            Some(before) => in_tool(before, tool),
            None => vec![format!("new, with risk {} and needs {}: {:?}", tool.risk, needs(tool), tool.description)],
        };
        changes.extend(differences.into_iter().map(|difference| format!("{}: {difference}", tool.name)));
    }
    changes
}

/// The same for a file whose bytes have changed, so never empty. `old` is `None` if it is not known.
pub fn in_file(old: Option<&[ToolInfo]>, new: &[ToolInfo]) -> Vec<String> {
    match old.map(|old| between(old, new)) {
        Some(changes) if changes.is_empty() => vec!["its code differs, but it declares the same".to_owned()],
        Some(changes) => changes,
        None => without_record(new),
    }
}

/// Everything that is declared now, for when what was declared before is not known.
pub fn without_record(tools: &[ToolInfo]) -> Vec<String> {
    let notice = "toolward.lock does not say what the old pin stood for, so every tool is listed as new".to_owned();
    [notice].into_iter().chain(between(&[], tools)).collect()
}

/// One whole line for the terminal, with invisible characters spelt out.
pub fn shown(change: &str) -> String {
    terminal::visible_json(&terminal::one_line(change, usize::MAX)).into_owned()
}

fn needs(tool: &ToolInfo) -> String {
    match &tool.needs {
        None => "whatever it is granted".to_owned(),
        Some(needs) => {
            format!("[{}]", Vec::from_iter(BTreeSet::from_iter(needs.iter().map(ToString::to_string))).join(", "))
        }
    }
}

fn in_tool(old: &ToolInfo, new: &ToolInfo) -> Vec<String> {
    let facts = |tool: &ToolInfo| {
        [
            ("version", tool.version.clone()),
            ("risk", tool.risk.to_string()),
            ("needs", needs(tool)),
            ("idempotent", tool.idempotent.to_string()),
            ("description", format!("{:?}", tool.description)),
        ]
    };
    let pairs = facts(old).into_iter().zip(facts(new)).filter(|(before, after)| before != after);
    let mut changes = pairs.map(|((label, before), (_, after))| format!("{label}: {before} -> {after}")).collect();
    in_json("input schema", Some(&old.input_schema), Some(&new.input_schema), &mut changes);
    in_json("output schema", old.output_schema.as_ref(), new.output_schema.as_ref(), &mut changes);
    in_json("extra", Some(&old.extra), Some(&new.extra), &mut changes);
    changes
}

/// Names the deepest places that differ.
fn in_json(place: &str, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<String>) {
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                in_json(&format!("{place}/{key}"), old.get(key), new.get(key), changes);
            }
        }
        (Some(old), Some(new)) if old != new => changes.push(format!("{place}: {old} -> {new}")),
        (Some(old), None) => changes.push(format!("{place}: removed {old}")),
        (None, Some(new)) => changes.push(format!("{place}: added {new}")),
        _ => {}
    }
}
