//! The audit: one line of JSON for each event, each line holding the hash of the one before.

mod archive;
mod chain;
mod query;
mod status;
mod verify;

use std::sync::Arc;

pub(super) use chain::Chain;
use jiff::Timestamp;
pub use query::{Filter, Order, Page};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub use status::AuditStatus;
use toolward_policy::{DecisionKind, Risk};
pub use verify::{Broken, Verified, Verifier};

use crate::call::{Digest, HttpRecord, Limit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    #[default]
    Call,
    Approval,
    Token,
    Prune,
    /// Changes to files were applied after a yes, discarded or undone.
    Changes,
}

/// What a record says. The store adds `seq`, `time`, `prev` and `hash`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditEntry {
    pub event: Event,
    pub user: String,
    pub session: String,
    pub tool: String,
    pub status: AuditStatus,
    pub arguments: Option<Arc<RawValue>>,
    /// The digest of the whole arguments, when the call did not run and `arguments` is only an abridgement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub call: String,
    /// The call that made this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<DecisionKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    /// The operator had said yes to its tool when the job was started.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed_in_advance: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// The result's text, or why there was none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// The digest of the whole text, when `result` holds only its start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fuel: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_us: Option<u64>,
    /// Present when the call was retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<HttpRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<super::changes::ChangedPath>,
    /// The last record that a prune removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Head>,
}

/// A record's place in the chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: i64,
    pub hash: Digest,
}

pub struct Record {
    pub seq: i64,
    pub time: Timestamp,
    /// The record as it is stored and hashed: one line of JSON.
    pub line: String,
}

impl Record {
    pub fn entry(&self) -> serde_json::Result<AuditEntry> {
        serde_json::from_str(&self.line)
    }
}
