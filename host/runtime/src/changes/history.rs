//! What a session has done to files.

use serde::Serialize;

use super::{ChangeError, ChangeSet, Changes, contents::parse};
use crate::store::{
    audit::{AuditEntry, AuditStatus, Event},
    changes::SetState,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeState {
    /// It waits for a yes.
    Staged,
    Applied,
    Discarded,
    Undone,
}

impl std::fmt::Display for ChangeState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl ChangeState {
    fn stored_as(self) -> &'static [SetState] {
        match self {
            Self::Staged => &[SetState::Staged, SetState::Held],
            Self::Applied => &[SetState::Applied],
            Self::Discarded => &[SetState::Discarded],
            Self::Undone => &[SetState::Undone],
        }
    }
}

impl ChangeSet {
    /// The record of what has become of this set.
    pub(super) fn record(&self, status: AuditStatus, by: AuditEntry) -> AuditEntry {
        let changes = self.changed_paths();
        let plural = if changes.len() == 1 { "" } else { "s" };
        let result = Some(format!("{} change{plural} in {}", changes.len(), self.folder().display()));
        AuditEntry { event: Event::Changes, status, result, changes, ..by }
    }
}

impl Changes {
    /// The net result of a session's changes that are in these states, taken in this order.
    pub async fn of_session(&self, session: &str, states: &[ChangeState]) -> Result<ChangeSet, ChangeError> {
        let mut sets = Vec::new();
        for state in states.iter().flat_map(|state| state.stored_as()) {
            let mut rows = self.store().sets(session, *state).await?;
            if *state == SetState::Undone {
                // What was done last is undone first.
                rows.reverse();
            }
            for row in rows {
                sets.push(parse(&row)?);
            }
        }
        Ok(ChangeSet::net(sets))
    }
}
