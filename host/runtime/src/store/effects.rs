//! Calls that could change something: which are running, which died, and how each ended.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolward_policy::UserId;

use super::{
    Store, Tx,
    audit::AuditEntry,
    sql::{Connection, Durability, Result, params},
};
use crate::call::{Outcome, Status, random_id};

/// A call that started, and could change something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub call: String,
    pub parent: Option<String>,
    pub user: UserId,
    pub groups: Vec<String>,
    pub tool: String,
    pub arguments: Arc<RawValue>,
    /// Whether it was itself made by `undo`.
    pub compensates: bool,
}

/// The process that runs a call.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Owner {
    /// Processes with the same value here can see each other's ids.
    machine: String,
    pid: u32,
    instance: String,
}

pub(super) static THIS_PROCESS: LazyLock<Owner> = LazyLock::new(|| {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let machine = format!("{:?} {} {}", rustix::system::uname().nodename(), boot.trim(), namespace.display());
    Owner { machine, pid: std::process::id(), instance: random_id("", 8) }
});

impl Owner {
    /// A process elsewhere is never known to be dead; its calls end at their deadlines.
    fn is_dead(&self) -> bool {
        let is_gone = |pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
        self.machine == THIS_PROCESS.machine
            && *self != *THIS_PROCESS
            && (self.pid == THIS_PROCESS.pid
                || i32::try_from(self.pid).ok().and_then(Pid::from_raw).is_some_and(is_gone))
    }
}

pub(super) fn unknown_outcome(call: &str) -> Outcome {
    let message = "unknown: this call started, and no outcome was recorded. It may or may not have taken effect, \
                   so check before trying it again.";
    Outcome { call_id: call.to_owned(), ..Outcome::saying(Status::Unknown, message) }
}

fn abandoned(db: &mut dyn Connection, now: Timestamp) -> Result<Vec<String>> {
    let mut calls = Vec::new();
    for mut row in db.query("SELECT id, owner, deadline FROM running", &[])? {
        let (id, owner, deadline) = (row.text()?, row.json::<Owner>()?, row.int()?);
        if deadline < now.as_millisecond() || owner.is_dead() {
            calls.push(id);
        }
    }
    Ok(calls)
}

/// Records each abandoned call as of unknown outcome, which also ends its lease.
pub(super) fn close_abandoned(tx: &mut Tx<'_>) -> Result<()> {
    for id in abandoned(tx.db, tx.now)? {
        if let Some(mut row) = tx.db.first("DELETE FROM running WHERE id = ?1 RETURNING entry", params![&id])? {
            let result = Some("the host stopped before it recorded an outcome".to_owned());
            tx.record(&AuditEntry { status: Status::Unknown.to_string(), result, ..row.json()? })?;
        }
    }
    Ok(())
}

impl Store {
    /// Records the calls of dead hosts as of unknown outcome.
    pub async fn recover(&self) -> Result<()> {
        if self.read(|db| abandoned(db, Timestamp::now())).await?.is_empty() {
            return Ok(());
        }
        self.write(Durability::Synced, close_abandoned).await
    }

    pub(crate) async fn earlier_outcome(&self, call: &str) -> Result<Option<Outcome>> {
        let call = call.to_owned();
        self.read(move |db| earlier_outcome(db, &call)).await
    }

    /// A session's effects, newest first.
    pub(crate) async fn effects(&self, session: &str) -> Result<Vec<(Effect, Outcome)>> {
        let session = session.to_owned();
        let sql = "SELECT effect, outcome FROM effects WHERE session = ?1 ORDER BY seq DESC";
        let rows = self.scan(move |db| db.query(sql, params![&session])).await?;
        rows.into_iter()
            .map(|mut row| {
                let effect: Effect = row.json()?;
                let outcome = stored_outcome(&effect.call, row.optional_text()?)?;
                Ok((effect, outcome))
            })
            .collect()
    }
}

pub(super) fn stored_outcome(call: &str, stored: Option<String>) -> Result<Outcome> {
    Ok(stored.map(|text| serde_json::from_str(&text)).transpose()?.unwrap_or_else(|| unknown_outcome(call)))
}

/// How the call with this id ended, if it ever started.
pub(super) fn earlier_outcome(db: &mut dyn Connection, call: &str) -> Result<Option<Outcome>> {
    let row = db.first("SELECT outcome FROM effects WHERE id = ?1", params![call])?;
    row.map(|mut row| stored_outcome(call, row.optional_text()?)).transpose()
}
