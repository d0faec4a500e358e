//! What the configuration says about one tool, and from whom that hides it.

use std::sync::Arc;

use crate::{Autonomy, Risk, UserId, config::Rule};

#[derive(Clone, Debug)]
pub struct ToolPolicy {
    pub risk: Risk,
    /// False when its component's `expose` leaves it out.
    pub exposed: bool,
    pub users: Option<Vec<UserId>>,
    /// The rules whose glob matches the tool, in the file's order.
    pub rules: Vec<Arc<Rule>>,
}

/// Why a model is not told of a tool, and may not call it. No rule brings a hidden tool back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hidden {
    Forbidden,
    NotExposed,
    NotForUser(UserId),
    AboveAutonomy {
        risk: Risk,
        needed: Autonomy,
        autonomy: Autonomy,
    },
    /// The caller was narrowed to other tools.
    OutOfScope,
}

impl Hidden {
    pub fn explain(&self, tool: &str) -> String {
        match self {
            Self::Forbidden => format!("{tool} is forbidden and never runs"),
            Self::NotExposed => format!("{tool} is not exposed; the operator can add it to `expose`"),
            Self::NotForUser(user) => {
                format!("{user} is not among the users of {tool}; the operator can add them to `users`")
            }
            Self::AboveAutonomy { risk, needed, autonomy } => {
                format!("{tool} is {risk} risk, which needs autonomy {needed}, and this is {autonomy}")
            }
            Self::OutOfScope => format!("{tool} is not among the tools that this job was given"),
        }
    }
}

impl ToolPolicy {
    pub fn hidden_from_all(&self, autonomy: Autonomy) -> Option<Hidden> {
        match Autonomy::needed_for(self.risk) {
            None => Some(Hidden::Forbidden),
            Some(_) if !self.exposed => Some(Hidden::NotExposed),
            Some(needed) if autonomy < needed => Some(Hidden::AboveAutonomy { risk: self.risk, needed, autonomy }),
            Some(_) => None,
        }
    }

    pub fn hidden(&self, user: &UserId, autonomy: Autonomy) -> Option<Hidden> {
        let is_for_others = self.users.as_ref().is_some_and(|users| !users.contains(user));
        self.hidden_from_all(autonomy).or_else(|| is_for_others.then(|| Hidden::NotForUser(user.clone())))
    }
}
