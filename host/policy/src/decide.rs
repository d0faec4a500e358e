//! The decision on one call: scope, then rules, then the table of risk and autonomy.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Autonomy, Facts, Risk, ToolPolicy, UserId, config::Rule};

pub struct DecisionInput<'a> {
    pub policy: &'a ToolPolicy,
    pub autonomy: Autonomy,
    pub facts: &'a Facts<'a>,
    /// False for a call from a tool that cannot be run again after a wait.
    pub can_wait: bool,
    /// The operator has said yes, in advance, to what risk and taint would ask about this tool.
    pub is_allowed_in_advance: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
pub enum Decision {
    Allow { rule: Option<String>, reason: String },
    Ask(Ask),
    Deny { rule: Option<String>, reason: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecisionKind {
    Allow,
    Ask,
    Deny,
}

impl Decision {
    pub fn kind(&self) -> DecisionKind {
        match self {
            Self::Allow { .. } => DecisionKind::Allow,
            Self::Ask(_) => DecisionKind::Ask,
            Self::Deny { .. } => DecisionKind::Deny,
        }
    }

    /// The rule that decided, if one did.
    pub fn rule(&self) -> Option<&String> {
        let (Self::Allow { rule, .. } | Self::Ask(Ask { rule, .. }) | Self::Deny { rule, .. }) = self;
        rule.as_ref()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub rule: Option<String>,
    pub reason: String,
    /// Each of these must be met. With none, one yes will do, and the requester may give it.
    pub quorums: Vec<Quorum>,
    /// Only taint made this `low` tool ask, so a person may allow it for the session.
    pub taint_only: bool,
}

/// `approvals` distinct people out of `approvers`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quorum {
    pub approvers: Vec<UserId>,
    pub approvals: usize,
}

impl Ask {
    /// Who has to say yes, in words.
    pub fn people(&self) -> String {
        let names = |quorum: &Quorum| quorum.approvers.iter().map(UserId::as_str).collect::<Vec<_>>().join(", ");
        let quorums = self.quorums.iter().map(|quorum| format!("{} of {}", quorum.approvals, names(quorum)));
        quorums.reduce(|all, next| format!("{all} and {next}")).unwrap_or_else(|| "one person".to_owned())
    }

    pub fn is_met_by(&self, approved_by: &[UserId]) -> bool {
        let among = |quorum: &Quorum| approved_by.iter().filter(|person| quorum.approvers.contains(person)).count();
        !approved_by.is_empty() && self.quorums.iter().all(|quorum| among(quorum) >= quorum.approvals)
    }
}

pub fn decide(input: &DecisionInput<'_>) -> Decision {
    let DecisionInput { policy, facts, autonomy, can_wait, is_allowed_in_advance } = *input;
    if let Some(hidden) = policy.hidden(facts.user, autonomy) {
        return Decision::Deny { rule: None, reason: hidden.explain(facts.tool) };
    }
    match by_rules(&policy.rules, facts).unwrap_or_else(|| by_table(policy.risk, autonomy, facts)) {
        Decision::Ask(Ask { rule: None, .. }) if is_allowed_in_advance => {
            Decision::Allow { rule: None, reason: format!("the operator allowed {} for this job", facts.tool) }
        }
        Decision::Ask(Ask { rule, reason, .. }) if !can_wait => {
            Decision::Deny { rule, reason: format!("{reason}, and the tool that made this call cannot wait for a yes") }
        }
        decision => decision,
    }
}

/// Deny beats ask beats allow. A rule that cannot be evaluated denies.
fn by_rules(rules: &[Arc<Rule>], facts: &Facts<'_>) -> Option<Decision> {
    let (mut asking, mut allowing) = (Vec::new(), None);
    for rule in rules {
        match (applies(rule, facts), rule.then) {
            (Ok(false), _) => {}
            (Ok(true), DecisionKind::Allow) => allowing = allowing.or(Some(rule)),
            (Ok(true), DecisionKind::Ask) => asking.push(rule),
            (Ok(true), DecisionKind::Deny) => {
                return Some(Decision::Deny { rule: Some(rule.id.clone()), reason: rule.explain("denies this call") });
            }
            (Err(error), _) => {
                let reason = format!("rule {} could not be evaluated ({error}), which denies the call", rule.id);
                return Some(Decision::Deny { rule: Some(rule.id.clone()), reason });
            }
        }
    }
    let quorums: Vec<Quorum> = asking.iter().filter_map(|rule| rule.quorum()).collect();
    // The rule that asks for the most people is the one worth naming.
    if let Some(rule) = asking.iter().rev().max_by_key(|rule| rule.quorum().map(|quorum| quorum.approvals)) {
        let reason = rule.explain("asks for approval");
        return Some(Decision::Ask(Ask { rule: Some(rule.id.clone()), reason, quorums, taint_only: false }));
    }
    allowing.map(|rule| Decision::Allow { rule: Some(rule.id.clone()), reason: rule.explain("allows this call") })
}

/// Where a path could mean several files, a rule restricts the call if it restricts any, and allows it only if all.
fn applies(rule: &Rule, facts: &Facts<'_>) -> Result<bool, String> {
    let Some(when) = &rule.when else { return Ok(true) };
    let readings: Option<Vec<bool>> = when.evaluate_each_reading(facts)?.iter().map(Value::as_bool).collect();
    let readings = readings.ok_or("its `when` is not true or false")?;
    Ok(if rule.then == DecisionKind::Allow { !readings.contains(&false) } else { readings.contains(&true) })
}

fn by_table(risk: Risk, autonomy: Autonomy, facts: &Facts<'_>) -> Decision {
    let tool = facts.tool;
    let ask = |reason, taint_only| Decision::Ask(Ask { rule: None, reason, quorums: Vec::new(), taint_only });
    match risk {
        Risk::High if autonomy < Autonomy::Autonomous => ask(format!("{tool} is high risk"), false),
        Risk::Low if autonomy < Autonomy::Autonomous && facts.tainted => {
            ask(format!("{tool} is low risk, and the session may have read untrusted text"), true)
        }
        _ => Decision::Allow { rule: None, reason: format!("{risk} tools run at autonomy {autonomy}") },
    }
}

#[cfg(test)]
mod tests;
