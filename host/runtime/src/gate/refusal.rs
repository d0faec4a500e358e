//! The ways in which a call ends without running, in words that a model can act on.

use crate::{
    call::{Outcome, Status},
    store::{Approval, StoreError},
};

pub(super) enum Refusal {
    Invalid(String),
    Denied(String),
    Pending(Box<Approval>),
    DryRun(String),
    Cancelled,
    /// Nothing can be recorded, so nothing runs.
    Store(StoreError),
    /// Its key has been used, and this is how that call ended.
    Repeated(Box<Outcome>),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<StoreError> for Outcome {
    fn from(error: StoreError) -> Self {
        let message = "the call could not be recorded, because the store is unavailable. Try again later.";
        Self { hints: vec![error.to_string()], ..Self::ended(Status::Denied, message) }
    }
}

impl From<Refusal> for Outcome {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid(why) => Self::ended(Status::Invalid, why),
            Refusal::Denied(why) => Self::ended(Status::Denied, why),
            Refusal::DryRun(why) => Self::ended(Status::DryRun, format!("nothing was done. {why}")),
            Refusal::Cancelled => Self::ended(Status::Cancelled, "the call did not start"),
            Refusal::Store(error) => error.into(),
            Refusal::Repeated(outcome) => *outcome,
            Refusal::Pending(approval) => {
                let (id, reason, people) = (&approval.id, &approval.ask.reason, approval.ask.people());
                let call =
                    approval.outer.as_ref().map_or("The call".to_owned(), |_| format!("The call to {}", approval.tool));
                let message = format!("{reason}. {call} has not run, and waits as {id} for a yes from {people}.");
                let proof = if approval.ask.quorums.is_empty() { "" } else { "TOOLWARD_TOKEN=… " };
                let hints = vec![format!("To approve it: {proof}toolward approve {id}")];
                Self { approval: Some(approval.id), hints, ..Self::ended(Status::Pending, message) }
            }
        }
    }
}
