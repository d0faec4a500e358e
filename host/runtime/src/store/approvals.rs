//! The queue of calls that wait for a person.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolward_policy::{Ask, Risk, UserId};

use super::{
    Store, Tx,
    sql::{Connection, Param, Result, params},
};
use crate::call::{Digest, Outcome, Sealed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Pending,
    Approved,
    Denied,
    Spent,
}

/// A request for a yes to one exact call, or to what a session has staged.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    /// The id of the question that it is asked in, if that may hold other approvals too.
    #[serde(default)]
    pub(crate) shared_question: Option<String>,
    pub user: UserId,
    pub tool: String,
    pub arguments: Arc<RawValue>,
    /// The real arguments, where `arguments` had secrets scrubbed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sealed_arguments: Option<Sealed>,
    pub risk: Risk,
    pub session: String,
    /// Set for a session that all of the user's clients share until then.
    #[serde(default)]
    pub session_ends: Option<Timestamp>,
    /// Why it asks, and whom.
    pub ask: Ask,
    pub state: ApprovalState,
    pub approved_by: Vec<UserId>,
    pub denial: Option<String>,
    pub created: Timestamp,
    pub expires: Timestamp,
    /// The call that first asked.
    #[serde(default)]
    pub call: String,
    /// For a call from a tool: the outermost call, which is suspended until the answer.
    #[serde(default)]
    pub outer: Option<OuterCall>,
    /// Present if the yes is to changes that have been made already, on a private copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) files: Option<WaitingFiles>,
    /// Present if the yes is to only these of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) chosen: Option<Vec<PathBuf>>,
    /// Covers the user, the tool, its bytes, its grants and the arguments.
    pub(crate) fingerprint: Digest,
    /// Covers the session, the user, the tool, its bytes and its grants.
    pub(crate) session_scope: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OuterCall {
    pub call: String,
    pub tool: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WaitingFiles {
    /// All that the session has staged. The approval's fingerprint covers their paths and bytes.
    Staged,
    /// The call has run, and neither its changes nor its result have left the gate.
    Held {
        /// Absent if it changed nothing.
        set: Option<String>,
        outcome: Box<Outcome>,
        /// It ran before it was admitted, so no cap has been charged.
        is_trial: bool,
    },
}

impl Approval {
    /// Whether it asks about what a session has staged, and not about a call.
    pub fn is_for_staged_changes(&self) -> bool {
        matches!(self.files, Some(WaitingFiles::Staged))
    }

    pub(crate) fn held_set(&self) -> Option<&String> {
        let Some(WaitingFiles::Held { set, .. }) = &self.files else { return None };
        set.as_ref()
    }

    pub fn question(&self) -> &str {
        self.shared_question.as_deref().unwrap_or(&self.id)
    }

    pub fn is_waiting(&self) -> bool {
        self.state == ApprovalState::Pending && self.expires > Timestamp::now()
    }

    /// A damaged approval is left out, so it covers no call and hides no other.
    pub(super) fn select(db: &mut dyn Connection, sql: &str, params: &[Param<'_>]) -> Result<Vec<Self>> {
        Ok(db.query(sql, params)?.into_iter().filter_map(|mut row| row.undamaged_json("approvals")).collect())
    }

    pub(super) fn find(db: &mut dyn Connection, id: &str) -> Result<Option<Self>> {
        let id = id.replace('\0', " ");
        Ok(Self::select(db, "SELECT approval FROM approvals WHERE id = ?1", params![&id])?.pop())
    }

    /// The approvals of a question in their order, whatever their state.
    pub(super) fn of_question(db: &mut dyn Connection, question: &str) -> Result<Vec<Self>> {
        let question = question.replace('\0', " ");
        Self::select(db, "SELECT approval FROM approvals WHERE question = ?1 ORDER BY position", params![&question])
    }

    /// An approval that is not `open` is no longer found by repeating its call.
    pub(super) fn save(&self, tx: &mut Tx<'_>, open: bool) -> Result<()> {
        let open_until = if open { self.expires.as_millisecond() } else { 0 };
        let state = if self.state == ApprovalState::Pending { "pending" } else { "answered" };
        let (fingerprint, stored) = (self.fingerprint.to_string(), serde_json::to_string(self)?);
        let (created, yeses) = (self.created.as_millisecond(), self.approved_by.len() as i64);
        tx.db.execute(
            "INSERT INTO approvals (id, user_name, fingerprint, state, open_until, created, yeses, approval, question, position)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, (SELECT COUNT(*) FROM approvals WHERE question = ?9))
             ON CONFLICT (id) DO UPDATE SET
             state = excluded.state, open_until = excluded.open_until, yeses = excluded.yeses, approval = excluded.approval",
            params![&self.id, self.user.as_str(), &fingerprint, state, open_until, created, yeses, &stored, self.question()],
        )?;
        Ok(())
    }
}

impl Store {
    pub async fn approval(&self, id: &str) -> Result<Option<Approval>> {
        let id = id.to_owned();
        self.read(move |db| Approval::find(db, &id)).await
    }

    /// The approvals of a question in their order, whatever their state.
    pub async fn approvals_of(&self, question: &str) -> Result<Vec<Approval>> {
        let question = question.to_owned();
        self.scan(move |db| Approval::of_question(db, &question)).await
    }

    /// The calls that wait for an answer, oldest first.
    pub async fn pending_approvals(&self) -> Result<Vec<Approval>> {
        let sql =
            "SELECT approval FROM approvals WHERE open_until > ?1 AND state = 'pending' ORDER BY created, position";
        self.scan(move |db| Approval::select(db, sql, params![Timestamp::now().as_millisecond()])).await
    }

    /// The id of each call that waits and its number of yeses, oldest first. Reads no arguments, so it suits polling.
    pub async fn pending_ids(&self) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT id, yeses FROM approvals WHERE open_until > ?1 AND state = 'pending'
                   ORDER BY created, position, id";
        let rows = self.scan(move |db| db.query(sql, params![Timestamp::now().as_millisecond()])).await?;
        rows.into_iter().map(|mut row| Ok((row.text()?, row.int()?))).collect()
    }
}
