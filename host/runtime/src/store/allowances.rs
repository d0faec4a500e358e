//! Yeses that hold for the rest of a session.

use jiff::Timestamp;
use serde::Serialize;
use toolward_policy::UserId;

use super::{
    Approval, Store, Tx,
    audit::AuditStatus,
    sql::{Connection, Durability, Param, Result, Row, params},
};
use crate::call::Digest;

#[derive(Clone, Debug, Serialize)]
pub struct Allowance {
    /// The id of the approval with which it was given.
    pub id: String,
    pub user: UserId,
    pub session: String,
    pub tool: String,
    pub approver: UserId,
    /// How long it holds, in words.
    pub lasts: String,
    #[serde(skip)]
    approval: Approval,
}

impl Approval {
    /// How long a yes for the session would hold, in words.
    pub fn allowance_lasts(&self) -> String {
        match self.session_ends {
            Some(ends) => format!("until {ends:.0}, in every client of {}", self.user),
            None => format!("for the rest of session {}", self.session),
        }
    }
}

/// An allowance goes with its approval, so one that was pruned or is damaged allows nothing.
fn select(db: &mut dyn Connection, condition: &str, params: &[Param<'_>]) -> Result<Vec<Allowance>> {
    let sql = format!(
        "SELECT approvals.approval, allowances.approver FROM allowances
         JOIN approvals ON approvals.id = allowances.approval WHERE {condition} ORDER BY approvals.created"
    );
    let read = |mut row: Row| {
        let approval: Approval = row.undamaged_json("approvals")?;
        Some(Allowance {
            id: approval.id.clone(),
            user: approval.user.clone(),
            session: approval.session.clone(),
            tool: approval.tool.clone(),
            approver: row.text().ok()?.parse().ok()?,
            lasts: approval.allowance_lasts(),
            approval,
        })
    };
    let is_live = |allowance: &Allowance| allowance.approval.session_ends.is_none_or(|ends| ends > Timestamp::now());
    Ok(db.query(&sql, params)?.into_iter().filter_map(read).filter(is_live).collect())
}

pub(super) fn find(db: &mut dyn Connection, scope: Digest) -> Result<Option<Allowance>> {
    Ok(select(db, "allowances.scope = ?1", params![&scope.to_string()])?.pop())
}

pub(super) fn grant(tx: &mut Tx<'_>, approval: &Approval, by: &UserId) -> Result<()> {
    let sql =
        "INSERT INTO allowances VALUES (?1, ?2, ?3) ON CONFLICT (scope) DO UPDATE SET approval = ?2, approver = ?3";
    tx.db.execute(sql, params![&approval.session_scope.to_string(), &approval.id, by.as_str()]).map(drop)
}

fn delete(tx: &mut Tx<'_>, allowance: &Allowance) -> Result<()> {
    tx.db.execute("DELETE FROM allowances WHERE approval = ?1", params![&allowance.id]).map(drop)
}

/// A no to a tool ends every allowance of that user's that would let the tool run.
pub(super) fn end_after_no(tx: &mut Tx<'_>, denied: &Approval) -> Result<()> {
    let allowances = select(tx.db, "approvals.user_name = ?1", params![denied.user.as_str()])?;
    let covers = |allowance: &&Allowance| {
        allowance.tool == denied.tool || (allowance.approval.is_for_staged_changes() && denied.files.is_some())
    };
    allowances.iter().filter(covers).try_for_each(|allowance| delete(tx, allowance))
}

impl Store {
    /// Oldest first.
    pub async fn allowances(&self) -> Result<Vec<Allowance>> {
        self.scan(|db| select(db, "1 = 1", &[])).await
    }

    /// Returns the allowance that had this id, if one did.
    pub async fn end_allowance(&self, id: &str, by: UserId) -> Result<Option<Allowance>> {
        let id = id.trim().replace('\0', " ");
        self.write(Durability::Synced, move |tx| {
            let Some(allowance) = select(tx.db, "allowances.approval = ?1", params![&id])?.pop() else {
                return Ok(None);
            };
            delete(tx, &allowance)?;
            let note = Some("the allowance for the session".to_owned());
            tx.record(&allowance.approval.audit_entry(AuditStatus::Revoked, &by, note))?;
            Ok(Some(allowance))
        })
        .await
    }
}
