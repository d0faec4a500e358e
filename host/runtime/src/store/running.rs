//! The calls that have started and not ended. Each holds a lease, which its host renews for as long as it lives.

use std::{convert::Infallible, sync::LazyLock, time::Duration};

use jiff::Timestamp;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::{
    Store, Tx,
    audit::{AuditEntry, AuditStatus},
    millis,
    sql::{Connection, Durability, Result, params},
};
use crate::call::{Status, random_id};

const LEASE: Duration = Duration::from_secs(30);
const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A lease looks expired after any jump of either clock, so its host is first given this long to renew it.
const LAST_CHANCE: Duration = Duration::from_secs(4);

/// The process that runs a call.
#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    /// Processes with the same value here can see each other's ids.
    machine: String,
    pid: u32,
    instance: String,
}

static THIS_PROCESS: LazyLock<Owner> = LazyLock::new(|| {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let machine = format!("{:?} {} {}", rustix::system::uname().nodename(), boot.trim(), namespace.display());
    Owner { machine, pid: std::process::id(), instance: random_id("", 8) }
});

impl Owner {
    /// A process elsewhere is never known to be dead; its calls end when their leases do.
    fn is_dead(&self) -> bool {
        let is_gone = |pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
        self.machine == THIS_PROCESS.machine
            && *self != *THIS_PROCESS
            && (self.pid == THIS_PROCESS.pid
                || i32::try_from(self.pid).ok().and_then(Pid::from_raw).is_some_and(is_gone))
    }
}

struct Lease {
    call: String,
    deadline: i64,
    is_owner_dead: bool,
}

fn leases(db: &mut dyn Connection) -> Result<Vec<Lease>> {
    let rows = db.query("SELECT id, deadline, owner FROM running", &[])?;
    let lease = |mut row: super::sql::Row| {
        let (call, deadline) = (row.text().ok()?, row.int().unwrap_or(0));
        Some(Lease { call, deadline, is_owner_dead: row.json::<Owner>().is_ok_and(|owner| owner.is_dead()) })
    };
    Ok(rows.into_iter().filter_map(lease).collect())
}

fn next_deadline(tx: &Tx<'_>) -> i64 {
    tx.now.as_millisecond().saturating_add(millis(LEASE))
}

/// Takes the lease for the call of this `started` record, and with it the state `bucket`.
pub(super) fn begin(tx: &mut Tx<'_>, started: &AuditEntry, bucket: Option<&str>) -> Result<()> {
    let (owner, entry) = (serde_json::to_string(&*THIS_PROCESS)?, serde_json::to_string(started)?);
    let sql = "INSERT INTO running VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING";
    tx.db.execute(sql, params![&started.call, &owner, next_deadline(tx), bucket, &entry]).map(drop)
}

/// Gives the lease back, and says whether the call still had it.
pub(super) fn end(tx: &mut Tx<'_>, call: &str) -> Result<bool> {
    Ok(tx.db.execute("DELETE FROM running WHERE id = ?1", params![call])? > 0)
}

pub(super) fn is_bucket_held(tx: &mut Tx<'_>, bucket: &str) -> Result<bool> {
    Ok(tx.db.first("SELECT 1 FROM running WHERE bucket = ?1", params![bucket])?.is_some())
}

/// Records the call as of unknown outcome, unless its lease has been renewed since it was read.
fn close(tx: &mut Tx<'_>, lease: &Lease) -> Result<()> {
    let sql = "DELETE FROM running WHERE id = ?1 AND deadline = ?2 RETURNING entry";
    let Some(mut row) = tx.db.first(sql, params![&lease.call, lease.deadline])? else { return Ok(()) };
    let started = row.json().unwrap_or_else(|_| AuditEntry { call: lease.call.clone(), ..AuditEntry::default() });
    let result = Some("the host stopped before it recorded an outcome".to_owned());
    tx.record(&AuditEntry { status: AuditStatus::Ended(Status::Unknown), result, ..started }).map(drop)
}

impl Store {
    /// Records the calls of dead hosts as of unknown outcome, which also frees their state.
    pub async fn recover(&self) -> Result<()> {
        let mut abandoned = self.read(leases).await?;
        abandoned.retain(|lease| lease.is_owner_dead || lease.deadline < Timestamp::now().as_millisecond());
        if abandoned.is_empty() {
            return Ok(());
        }
        if abandoned.iter().any(|lease| !lease.is_owner_dead) {
            tokio::time::sleep(LAST_CHANCE).await;
        }
        self.write(Durability::Synced, move |tx| abandoned.iter().try_for_each(|lease| close(tx, lease))).await
    }

    /// Renews a call's lease until this future is dropped.
    pub(crate) async fn keep_lease(&self, call: String) -> Infallible {
        loop {
            tokio::time::sleep(RENEW_EVERY).await;
            let call = call.clone();
            let sql = "UPDATE running SET deadline = ?2 WHERE id = ?1";
            let renew = move |tx: &mut Tx<'_>| tx.db.execute(sql, params![&call, next_deadline(tx)]);
            // If the store stays away, the call finds that out when it records its outcome.
            let _ = self.write(Durability::Committed, renew).await;
        }
    }
}
