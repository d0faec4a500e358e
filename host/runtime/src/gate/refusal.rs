//! The ways in which a call ends without running, in words that a model can act on.

use crate::{
    call::{Outcome, Status},
    changes::ChangeError,
    store::{Approval, StoreError, WaitingFiles},
};

pub(super) enum Refusal {
    Invalid(String),
    Denied(String),
    Pending(Box<Approval>),
    Failed(String),
    /// A person said no to the changes that were staged before it.
    FollowsANo(String),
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

impl From<ChangeError> for Refusal {
    fn from(error: ChangeError) -> Self {
        match error {
            ChangeError::Store(error) => error.into(),
            error => {
                // Its words may hold the host's paths.
                tracing::error!("{error}");
                Self::Failed("the host could not keep or read the changes to files that wait".to_owned())
            }
        }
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
            Refusal::Failed(why) => Self::ended(Status::Failed, why),
            Refusal::FollowsANo(why) => Self { follows_a_no: true, ..Self::ended(Status::Denied, why) },
            Refusal::DryRun(why) => Self::ended(Status::DryRun, format!("nothing was done. {why}")),
            Refusal::Cancelled => Self::ended(Status::Cancelled, "the call did not start"),
            Refusal::Store(error) => error.into(),
            Refusal::Repeated(outcome) => *outcome,
            Refusal::Pending(approval) => {
                let (id, reason, people) = (&approval.id, &approval.ask.reason, approval.ask.people());
                let state = match (&approval.files, &approval.outer) {
                    (Some(WaitingFiles::Staged), _) => "The call has not run. The changes staged before it wait".into(),
                    (Some(WaitingFiles::Held { is_trial: false, .. }), _) => {
                        "No file has changed. The call waits".into()
                    }
                    (_, Some(_)) => format!("The call to {} has not run, and waits", approval.tool),
                    (_, None) => "The call has not run, and waits".into(),
                };
                let message = format!("{reason}. {state} as {id} for a yes from {people}.");
                let proof = if approval.ask.quorums.is_empty() { "" } else { "TOOLWARD_TOKEN=… " };
                let hints = vec![format!("To approve it: {proof}toolward approve {id}")];
                Self { approval: Some(approval.id), hints, ..Self::ended(Status::Pending, message) }
            }
        }
    }
}
