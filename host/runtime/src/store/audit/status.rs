//! What a record says happened.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::call::Status;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditStatus {
    /// Written before a call starts.
    #[default]
    Started,
    Approved,
    Rejected,
    Created,
    Revoked,
    Pruned,
    Applied,
    Discarded,
    Undone,
    /// How a call ended.
    #[serde(untagged)]
    Ended(Status),
}

impl AuditStatus {
    pub fn all() -> impl Iterator<Item = Self> {
        let others = [Self::Started, Self::Approved, Self::Rejected, Self::Created, Self::Revoked, Self::Pruned];
        Status::ALL.into_iter().map(Self::Ended).chain(others).chain([Self::Applied, Self::Discarded, Self::Undone])
    }
}

impl fmt::Display for AuditStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
