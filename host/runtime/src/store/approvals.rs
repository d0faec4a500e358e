//! The queue of calls that wait for a person.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolward_policy::{Ask, Risk, UserId};

use super::{
    Store, StoreError, Tx,
    audit::{AuditEntry, AuditStatus, Event},
    sql::{Connection, Durability, Result, params},
};
use crate::call::{Digest, Sealed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Pending,
    Approved,
    Denied,
    Spent,
}

/// A question about one exact call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub id: String,
    pub user: UserId,
    pub tool: String,
    pub arguments: Arc<RawValue>,
    /// The real arguments, where `arguments` had secrets scrubbed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sealed_arguments: Option<Sealed>,
    pub risk: Risk,
    pub session: String,
    /// Why it asks, and whom.
    pub ask: Ask,
    pub state: ApprovalState,
    pub approved_by: Vec<UserId>,
    pub denial: Option<String>,
    pub created: Timestamp,
    pub expires: Timestamp,
    /// Covers the user, the tool, its bytes, its grants and the arguments.
    pub(crate) fingerprint: Digest,
    /// Covers the session, the user, the tool, its bytes and its grants.
    pub(crate) session_scope: Digest,
}

/// The person who answers.
#[derive(Clone, Debug)]
pub enum Approver {
    /// Only a label: the operator at the command line, or the requester in their own client.
    Named(UserId),
    /// Proven by an approver's token or sign-in.
    Proven(UserId),
}

impl Approver {
    pub fn name(&self) -> &UserId {
        let (Self::Named(name) | Self::Proven(name)) = self;
        name
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    #[error("there is no approval {0}; `toolward approvals` lists those that wait")]
    Unknown(String),
    /// It has been answered, or has expired.
    #[error("{0}")]
    Closed(String),
    /// This person may not give this answer.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Approval {
    pub(super) fn find(db: &mut dyn Connection, id: &str) -> Result<Option<Self>> {
        let id = id.replace('\0', " ");
        db.first("SELECT approval FROM approvals WHERE id = ?1", params![&id])?.map(|mut row| row.json()).transpose()
    }

    /// An approval that is not `open` is no longer found by repeating its call.
    pub(super) fn save(&self, tx: &mut Tx<'_>, open: bool) -> Result<()> {
        let open_until = if open { self.expires.as_millisecond() } else { 0 };
        let state = if self.state == ApprovalState::Pending { "pending" } else { "answered" };
        let (fingerprint, stored) = (self.fingerprint.to_string(), serde_json::to_string(self)?);
        let (created, yeses) = (self.created.as_millisecond(), self.approved_by.len() as i64);
        tx.db.execute(
            "INSERT INTO approvals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET
             state = excluded.state, open_until = excluded.open_until, yeses = excluded.yeses, approval = excluded.approval",
            params![&self.id, self.user.as_str(), &fingerprint, state, open_until, created, yeses, &stored],
        )?;
        Ok(())
    }

    /// Says why not, if this person may not give this yes.
    pub fn may_approve(&self, by: &Approver, for_session: bool) -> Result<(), String> {
        let (name, quorums) = (by.name(), &self.ask.quorums);
        if for_session && !self.ask.taint_only {
            Err("--for-session is only for a low-risk tool that asks because of taint; approve this call alone".into())
        } else if quorums.is_empty() {
            Ok(())
        } else if matches!(by, Approver::Named(_)) {
            Err(format!(
                "this call needs {}, each proven by a token: set TOOLWARD_TOKEN to one made by \
                 `toolward token create NAME --approver`",
                self.ask.people()
            ))
        } else if *name == self.user {
            Err(format!("{name} asked for this call, and so cannot approve it"))
        } else if !quorums.iter().any(|quorum| quorum.approvers.contains(name)) {
            Err(format!("{name} is not an approver of this call, which needs {}", self.ask.people()))
        } else if self.approved_by.contains(name) {
            Err(format!("{name} has already approved this call, which needs {}", self.ask.people()))
        } else {
            Ok(())
        }
    }

    fn record_answer(&self, tx: &mut Tx<'_>, status: AuditStatus, by: &Approver, note: Option<String>) -> Result<()> {
        self.save(tx, true)?;
        tx.record(&AuditEntry {
            event: Event::Approval,
            user: self.user.to_string(),
            session: self.session.clone(),
            tool: self.tool.clone(),
            status,
            arguments: Some(self.arguments.clone()),
            rule: self.ask.rule.clone(),
            approval: Some(self.id.clone()),
            approvers: vec![by.name().to_string()],
            result: note,
            ..AuditEntry::default()
        })
        .map(drop)
    }
}

impl Store {
    pub async fn approval(&self, id: &str) -> Result<Option<Approval>> {
        let id = id.to_owned();
        self.read(move |db| Approval::find(db, &id)).await
    }

    /// The calls that wait for an answer, oldest first.
    pub async fn pending_approvals(&self) -> Result<Vec<Approval>> {
        let sql = "SELECT approval FROM approvals WHERE open_until > ?1 AND state = 'pending'";
        let rows = self.scan(move |db| db.query(sql, params![Timestamp::now().as_millisecond()])).await?;
        let mut pending = rows.into_iter().map(|mut row| row.json()).collect::<Result<Vec<Approval>>>()?;
        pending.sort_by_key(|approval| approval.created);
        Ok(pending)
    }

    /// The id of each call that waits and its number of yeses, oldest first. Reads no arguments, so it suits polling.
    pub async fn pending_ids(&self) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT id, yeses FROM approvals WHERE open_until > ?1 AND state = 'pending' ORDER BY created, id";
        let rows = self.scan(move |db| db.query(sql, params![Timestamp::now().as_millisecond()])).await?;
        rows.into_iter().map(|mut row| Ok((row.text()?, row.int()?))).collect()
    }

    /// Adds one yes. The approval that is returned is still pending if more people must say yes.
    pub async fn approve(&self, id: &str, by: Approver, for_session: bool) -> Result<Approval, AnswerError> {
        self.answer(id, &[ApprovalState::Pending], move |tx, mut approval| {
            if let Err(why) = approval.may_approve(&by, for_session) {
                return Ok(Err(AnswerError::Refused(why)));
            }
            approval.approved_by.push(by.name().clone());
            if approval.ask.is_met_by(&approval.approved_by) {
                approval.state = ApprovalState::Approved;
            }
            if for_session {
                let scope = approval.session_scope.to_string();
                let sql = "INSERT INTO allowances VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
                tx.db.execute(sql, params![&scope, &approval.id, by.name().as_str()])?;
            }
            approval.record_answer(
                tx,
                AuditStatus::Approved,
                &by,
                for_session.then(|| "for the session".to_owned()),
            )?;
            Ok(Ok(approval))
        })
        .await
    }

    /// One no ends the request. It also takes back a yes that has not been spent.
    pub async fn deny(&self, id: &str, by: Approver, reason: Option<String>) -> Result<Approval, AnswerError> {
        self.answer(id, &[ApprovalState::Pending, ApprovalState::Approved], move |tx, mut approval| {
            let said = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            approval.denial = Some(format!("{} said no{said}", by.name()));
            approval.state = ApprovalState::Denied;
            tx.db.execute("DELETE FROM allowances WHERE approval = ?1", params![&approval.id])?;
            approval.record_answer(tx, AuditStatus::Rejected, &by, reason)?;
            Ok(Ok(approval))
        })
        .await
    }

    async fn answer(
        &self,
        id: &str,
        from: &'static [ApprovalState],
        change: impl FnOnce(&mut Tx<'_>, Approval) -> Result<Result<Approval, AnswerError>> + Send + 'static,
    ) -> Result<Approval, AnswerError> {
        let id = id.trim().to_owned();
        self.write(Durability::Synced, move |tx| {
            let Some(approval) = Approval::find(tx.db, &id)? else { return Ok(Err(AnswerError::Unknown(id))) };
            let closed = match approval.state {
                state if from.contains(&state) && approval.expires > tx.now => return change(tx, approval),
                ApprovalState::Denied => "was denied",
                ApprovalState::Spent => "was approved, and its call has run",
                ApprovalState::Approved if approval.expires > tx.now => "is already approved",
                ApprovalState::Approved | ApprovalState::Pending => "has expired; make the call again",
            };
            Ok(Err(AnswerError::Closed(format!("{id} {closed}"))))
        })
        .await?
    }
}
