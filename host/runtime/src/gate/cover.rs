//! Whether a request for a yes still stands for a call that could run, after the tools or the rules have changed.

use serde_json::Value;
use toolward_policy::Decision;

use super::{Arguments, Gate, Request, call::GateCall, queue::session_scope};
use crate::{
    call::{Caller, Via, json},
    store::Approval,
};

impl Gate {
    /// False only where it is certain that resuming the call would be refused. It changes and records nothing.
    pub async fn still_covers(&self, approval: &Approval) -> bool {
        if approval.is_for_staged_changes() {
            return true;
        }
        let catalog = self.catalog().await;
        let Some(tool) = catalog.tools.get(approval.tool.as_str()) else { return false };
        if session_scope(&approval.user, tool, &approval.session) != approval.session_scope {
            return false;
        }
        // An approval does not keep its caller's groups or taint, and shows no secret that was in its arguments.
        let mut conditions = tool.policy.rules.iter().filter_map(|rule| rule.when.as_ref());
        let is_unknown = conditions.any(|when| when.reads("groups") || when.reads("tainted"));
        if is_unknown || approval.sealed_arguments.is_some() {
            return true;
        }
        let Ok(arguments) = json::parse(approval.arguments.get()) else { return true };
        let caller = Caller::new(approval.user.clone(), Via::Mcp);
        let request = Request::new(&approval.tool, Arguments::Json(Value::Null));
        let call = GateCall::new(self, &catalog, &caller, request, None);
        match call.decide(tool, &tool.policy, &call.facts(tool, &arguments)) {
            Decision::Allow { .. } => true,
            Decision::Ask(ask) => ask.quorums == approval.ask.quorums,
            Decision::Deny { .. } => false,
        }
    }
}
