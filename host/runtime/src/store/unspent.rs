//! The yeses that can still be taken back.

use jiff::Timestamp;

use super::{
    Approval, ApprovalState, Store,
    sql::{Result, params},
};

impl Store {
    /// The approved calls that have not run, oldest first.
    pub async fn unspent_approvals(&self) -> Result<Vec<Approval>> {
        let sql = "SELECT approval FROM approvals WHERE open_until > ?1 AND state = 'answered' AND yeses > 0
                   ORDER BY created, position";
        let mut open = self.scan(|db| Approval::select(db, sql, params![Timestamp::now().as_millisecond()])).await?;
        open.retain(|approval| approval.state == ApprovalState::Approved);
        Ok(open)
    }
}
