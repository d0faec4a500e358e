//! Calls that could change something: what each was, and how it ended.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toolward_policy::UserId;

use super::{
    Store,
    sql::{Connection, Result, Row, params},
};
use crate::call::{Outcome, Sealed, Status};

/// A call that started, and could change something.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub call: String,
    pub parent: Option<String>,
    pub user: UserId,
    pub groups: Vec<String>,
    pub tool: String,
    pub arguments: Arc<RawValue>,
    /// The real arguments, where `arguments` had secrets scrubbed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sealed_arguments: Option<Sealed>,
    /// Whether it was itself made by `undo`.
    pub compensates: bool,
    /// Whether restoring files takes back all that it did itself.
    #[serde(default)]
    pub is_undone_with_files: bool,
}

pub(super) fn unknown_outcome(call: &str) -> Outcome {
    let message = "this call started, and no outcome was recorded. It may or may not have taken effect, \
                   so check before trying it again.";
    Outcome { call_id: call.to_owned(), ..Outcome::ended(Status::Unknown, message) }
}

impl Store {
    pub(crate) async fn earlier_outcome(&self, call: &str) -> Result<Option<Outcome>> {
        let call = call.to_owned();
        self.read(move |db| earlier_outcome(db, &call)).await
    }

    /// A session's effects, newest first.
    pub(crate) async fn effects(&self, session: &str) -> Result<Vec<(Effect, Outcome)>> {
        let session = session.to_owned();
        let sql = "SELECT id, effect, outcome FROM effects WHERE session = ?1 ORDER BY seq DESC";
        let rows = self.scan(move |db| db.query(sql, params![&session])).await?;
        let read = |mut row: Row| {
            let call = row.text()?;
            Ok(match row.json() {
                Ok(effect) => (effect, stored_outcome(&call, row)),
                // It is still listed, since leaving it out would say that it changed nothing.
                Err(_) => (Effect::damaged(&call)?, unknown_outcome(&call)),
            })
        };
        rows.into_iter().map(read).collect()
    }
}

impl Effect {
    fn damaged(call: &str) -> Result<Self> {
        Ok(serde_json::from_value(serde_json::json!({
            "call": call, "user": "unknown", "groups": [], "tool": "(a damaged record)", "arguments": {}, "compensates": false,
        }))?)
    }
}

/// An outcome that is missing or damaged is not known.
fn stored_outcome(call: &str, mut row: Row) -> Outcome {
    row.json().unwrap_or_else(|_| unknown_outcome(call))
}

/// How the call with this id ended, if it ever started.
pub(super) fn earlier_outcome(db: &mut dyn Connection, call: &str) -> Result<Option<Outcome>> {
    let row = db.first("SELECT outcome FROM effects WHERE id = ?1", params![call])?;
    Ok(row.map(|row| stored_outcome(call, row)))
}
