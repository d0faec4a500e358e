//! Calls that wait for a yes to a call of their own.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolward_policy::{Quorum, UserId};

use super::{
    Store, Tx,
    sql::{Result, params},
};
use crate::call::{Digest, Outcome, Readings, Sealed};

/// All that a tool was given in a run that was stopped, so that its next run can be given the same.
#[derive(Serialize, Deserialize)]
pub(crate) struct SuspendedRun {
    /// The id of the call that first ran.
    pub origin: String,
    /// As an approval's.
    pub fingerprint: Digest,
    pub expires: Timestamp,
    pub tool: String,
    pub arguments: Arc<RawValue>,
    pub sealed_arguments: Option<Sealed>,
    /// The yes on which the first run started, which holds for the later ones.
    pub approval: Option<String>,
    pub approvers: Vec<UserId>,
    pub quorums: Vec<Quorum>,
    pub readings: Readings,
    pub calls: Vec<InnerCall>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct InnerCall {
    /// Of the tool's name and the arguments.
    pub digest: Digest,
    /// Absent if it has yet to end.
    pub outcome: Option<Outcome>,
    /// The approval that it waits for.
    pub approval: Option<String>,
}

impl SuspendedRun {
    pub(super) fn save(&self, tx: &mut Tx<'_>) -> Result<()> {
        tx.db.execute("DELETE FROM suspended WHERE expires < ?1", params![tx.now.as_millisecond()])?;
        let (fingerprint, run) = (self.fingerprint.to_string(), serde_json::to_string(self)?);
        let sql = "INSERT INTO suspended VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET expires = ?3, run = ?4";
        tx.db.execute(sql, params![&self.origin, &fingerprint, self.expires.as_millisecond(), &run]).map(drop)
    }
}

/// Says whether the run was still there. Only one call can take it up.
pub(super) fn take(tx: &mut Tx<'_>, origin: &str) -> Result<bool> {
    Ok(tx.db.execute("DELETE FROM suspended WHERE id = ?1", params![origin])? > 0)
}

impl Store {
    pub(crate) async fn suspended_run(&self, origin: &str) -> Result<Option<SuspendedRun>> {
        let origin = origin.to_owned();
        let row = self.read(move |db| db.first("SELECT run FROM suspended WHERE id = ?1", params![&origin])).await?;
        Ok(row.and_then(|mut row| row.undamaged_json("suspended")))
    }

    /// The id of a suspended run of the same call.
    pub(crate) async fn suspended_like(&self, fingerprint: Digest) -> Result<Option<String>> {
        let sql = "SELECT id FROM suspended WHERE fingerprint = ?1 AND expires > ?2 ORDER BY expires LIMIT 1";
        let (fingerprint, now) = (fingerprint.to_string(), Timestamp::now().as_millisecond());
        self.read(move |db| db.first(sql, params![&fingerprint, now])?.map(|mut row| row.text()).transpose()).await
    }
}
