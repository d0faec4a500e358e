//! The tools, with their risks, grants, rules and caps.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde_json::{Value, json};
use toolward_policy::{
    Capabilities, Config, Expression,
    config::{Rule, StateScope, Total},
    units::Rate,
};
use toolward_runtime::Tool;

use crate::server::web::Site;

pub async fn list(State(site): State<Arc<Site>>) -> Json<Value> {
    let catalog = site.gate.catalog().await;
    let problems = catalog.problems.iter().map(|problem| problem.to_string());
    Json(json!({
        "autonomy": catalog.config.autonomy.to_string(),
        "tools": catalog.tools.values().map(|tool| shown(tool, &catalog.config)).collect::<Vec<_>>(),
        "problems": problems.collect::<Vec<_>>(),
        "rejected": *site.rejected_config.borrow(),
    }))
}

fn shown(tool: &Tool, config: &Config) -> Value {
    json!({
        "name": &*tool.name,
        "description": tool.description(),
        "risk": tool.risk(),
        "source": &*tool.source,
        "sandboxed": tool.is_sandboxed,
        "hidden": tool.policy.hidden_from_all(config.autonomy).is_some(),
        "dry_run": tool.settings.dry_run,
        "users": tool.policy.users,
        "grants": grants(&tool.capabilities),
        "caps": caps(tool),
        "not_granted": tool.unmet_needs().collect::<Vec<_>>(),
        "rules": tool.policy.rules.iter().map(|rule| rule_shown(rule)).collect::<Vec<_>>(),
    })
}

/// Each as what may be done, and to what. Values of variables and credentials stay out.
fn grants(capabilities: &Capabilities) -> Vec<(String, String)> {
    let access = |write| if write { "read, write" } else { "read" }.to_owned();
    let Capabilities { files, env, http, state, tools } = capabilities;
    let files = files.iter().map(|grant| (access(grant.write), format!("{} at {}", grant.path, grant.at)));
    let http = http.iter().map(|grant| (grant.methods.join(", "), grant.url.to_string()));
    let state = state.iter().map(|state| {
        (access(state.write), if state.scope == StateScope::Shared { "shared state" } else { "per-user state" }.into())
    });
    let env = env.keys().map(|name| ("variable".to_owned(), name.clone()));
    let tools = tools.iter().map(|name| ("call".to_owned(), name.clone()));
    files.chain(http).chain(state).chain(env).chain(tools).collect()
}

/// Each as its key in the configuration, and what it allows.
fn caps(tool: &Tool) -> Vec<(&'static str, String)> {
    let rate = match tool.rate() {
        Some(Rate::AtMost { calls, per }) if tool.settings.rate.is_some() => Some(format!("{calls} calls in {per}")),
        Some(Rate::AtMost { calls, per }) => Some(format!("{calls} unasked calls in {per}")),
        _ => None,
    };
    let total = |Total { of, by, max, per }: &Total| {
        let each = by.as_ref().map(|by| format!(" for one {}", by.source())).unwrap_or_default();
        let per = per.map(|per| format!(" in {per}")).unwrap_or_default();
        format!("{} up to {max}{each}{per}", of.source())
    };
    let caps = [
        ("max_calls", tool.settings.max_calls.map(|max| format!("{max} in a task or session"))),
        ("rate", rate.map(|rate| rate + " for each user")),
        ("total", tool.settings.total.as_ref().map(total)),
        ("time", Some(format!("{} for a call", tool.limits.time))),
    ];
    caps.into_iter().filter_map(|(key, cap)| Some((key, cap?))).collect()
}

fn rule_shown(rule: &Rule) -> Value {
    let when = rule.when.as_ref().map(Expression::source);
    json!({ "id": rule.id, "then": rule.then, "when": when, "approvers": rule.approvers, "approvals": rule.approvals })
}
