//! `[tools.NAME]` and `[[rules]]`: how a tool may be used.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{
    LimitOverrides,
    error::{At, Mistake, require},
};
use crate::{
    DecisionKind, Expression, Quorum, Risk, UserId,
    units::{Rate, Span},
};

const CALL_VARIABLES: [&str; 5] = ["args", "user", "groups", "tool", "tainted"];
const UNDO_VARIABLES: [&str; 6] = ["args", "result", "user", "groups", "tool", "tainted"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    pub risk: Option<Risk>,
    pub description: Option<String>,
    pub users: Option<Vec<UserId>>,
    pub bind: BTreeMap<String, Expression>,
    pub max_calls: Option<u32>,
    pub rate: Option<Rate>,
    pub total: Option<Total>,
    pub limits: LimitOverrides,
    pub dry_run: bool,
    pub undo: Option<Undo>,
    pub fallback: Option<String>,
    pub retries: Option<u32>,
    pub cache: Option<Span>,
    pub trusted: bool,
}

/// A cap on the sum of `of`, over all users' calls that share a `by`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Total {
    pub of: Expression,
    pub by: Option<Expression>,
    pub max: f64,
    /// A sliding window. Without one, the cap is for all time.
    pub per: Option<Span>,
}

impl Total {
    /// Sums are kept exactly, in millionths, in 64 bits.
    pub const LARGEST: f64 = 4e12;
}

/// The call that takes back a successful call.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    pub tool: String,
    pub arguments: Expression,
}

impl ToolSettings {
    pub(super) fn check(&self) -> Result<(), Mistake> {
        for (name, value) in &self.bind {
            let hint = |error| format!("{error} For fixed text, quote it inside the string: \"'text'\".");
            value.check_names(&CALL_VARIABLES).map_err(hint).at(&["bind", name])?;
        }
        if let Some(total) = &self.total {
            total.by.iter().chain([&total.of]).try_for_each(|part| part.check_names(&CALL_VARIABLES)).at(&["total"])?;
            require((0.0..=Total::LARGEST).contains(&total.max), "total", "`max` must be between 0 and 4e12")?;
        }
        if let Some(undo) = &self.undo {
            undo.arguments.check_names(&UNDO_VARIABLES).at(&["undo"])?;
        }
        require(self.retries.unwrap_or(0) <= 10, "retries", "a call is retried at most 10 times")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The default is the rule's position, as in `#3`.
    #[serde(default)]
    pub id: String,
    /// A glob.
    pub tool: String,
    pub when: Option<Expression>,
    pub then: DecisionKind,
    /// Said to the model and to approvers.
    pub reason: Option<String>,
    pub approvers: Option<Vec<UserId>>,
    pub approvals: Option<usize>,
}

impl Rule {
    pub(crate) fn quorum(&self) -> Option<Quorum> {
        Some(Quorum { approvers: self.approvers.clone()?, approvals: self.approvals.unwrap_or(1) })
    }

    pub(crate) fn explain(&self, effect: &str) -> String {
        match (&self.reason, &self.when) {
            (Some(reason), _) => format!("rule {} {effect}: {reason}", self.id),
            (None, Some(when)) => format!("rule {} {effect}, because {}", self.id, when.source()),
            (None, None) => format!("rule {} {effect}", self.id),
        }
    }

    pub(super) fn check(&self) -> Result<(), Mistake> {
        self.when.iter().try_for_each(|when| when.check_names(&CALL_VARIABLES)).at(&["when"])?;
        let names_people = self.approvers.is_some() || self.approvals.is_some();
        require(!names_people || self.then == DecisionKind::Ask, "then", "only a rule that asks can have approvers")?;
        let people = self.approvers.as_ref().map_or(1, |people| people.iter().collect::<BTreeSet<_>>().len());
        require(people > 0, "approvers", "name at least one approver, or leave the key out")?;
        let message = "`approvals` must be at least 1, and `approvers` must name that many different people";
        require((1..=people).contains(&self.approvals.unwrap_or(1)), "approvals", message)
    }
}
