//! What the gate would decide about a call, without running it.

use serde::Serialize;
use serde_json::Value;
use toolward_policy::{Autonomy, Decision, Risk, ToolPolicy};

use super::{
    Arguments, Gate, Request,
    call::{GateCall, Prepared},
    refusal::Refusal,
};
use crate::{
    call::{Caller, Outcome},
    catalog::Tool,
};

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub decision: Decision,
    pub risk: Option<Risk>,
    pub autonomy: Autonomy,
    pub tainted: bool,
    pub dry_run: bool,
    /// As they would be run, after repair and `bind`.
    pub arguments: Option<Value>,
    /// The rules that were left out because they read arguments, and none were given.
    pub depends_on: Vec<String>,
}

impl Gate {
    pub async fn explain(&self, caller: &Caller, name: &str, arguments: Option<Arguments>) -> Explanation {
        let catalog = self.catalog().await;
        let (tool, has_arguments) = (catalog.tools.get(name), arguments.is_some());
        let request = Request::new(name, arguments.unwrap_or(Arguments::Json(Value::Null)));
        let mut call = GateCall::new(self, &catalog, caller, request, None);
        let mut depends_on = Vec::new();
        let decided = async {
            call.read_taint().await?;
            if has_arguments {
                return call.decide_fully().await;
            }
            call.look_up().map(|tool| call.decide_without_arguments(tool, &mut depends_on))
        };
        let decided = decided.await;
        let refused =
            |refusal: Refusal| Decision::Deny { rule: None, reason: Outcome::from(refusal).reason.unwrap_or_default() };
        Explanation {
            decision: decided.unwrap_or_else(refused),
            risk: tool.map(|tool| tool.risk()),
            autonomy: caller.scope.autonomy(&catalog.config),
            tainted: call.is_tainted,
            dry_run: tool.is_some_and(|tool| tool.settings.dry_run),
            arguments: call.trail.arguments.and_then(|recorded| serde_json::from_str(recorded.scrubbed.get()).ok()),
            depends_on,
        }
    }
}

impl GateCall<'_> {
    async fn decide_fully(&mut self) -> Result<Decision, Refusal> {
        let Prepared { tool, arguments, .. } = self.prepare()?;
        let (decision, caps) = {
            let facts = self.facts(tool, &arguments);
            let decision = self.decide(tool, &tool.policy, &facts);
            let caps = self.caps(tool, &decision, &facts);
            (decision, caps)
        };
        if matches!(decision, Decision::Deny { .. }) || caps.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(decision);
        }
        let mut caps = caps?;
        caps.retain(|cap| !(cap.spares_approved && matches!(decision, Decision::Ask(_))));
        self.gate.store().cap_refusal(caps).await?.map_or(Ok(decision), |why| Err(Refusal::Denied(why)))
    }

    fn decide_without_arguments(&self, tool: &Tool, depends_on: &mut Vec<String>) -> Decision {
        let rules = tool.policy.rules.iter().cloned();
        let (unknown, rules): (Vec<_>, _) =
            rules.partition(|rule| rule.when.as_ref().is_some_and(|when| when.reads("args")));
        depends_on.extend(unknown.iter().map(|rule| rule.id.clone()));
        self.decide(tool, &ToolPolicy { rules, ..tool.policy.clone() }, &self.facts(tool, &Value::Null))
    }
}
