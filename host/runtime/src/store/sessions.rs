//! Who owns a session, and whether it is tainted.

use super::{
    Store, Tx,
    sql::{Connection, Durability, Result, params},
};
use crate::call::Caller;

/// In `tainted_by_reply`: the taint holds for every call.
const NO_REPLY: i64 = -1;

fn reply_number(reply: Option<u64>) -> i64 {
    reply.and_then(|reply| reply.try_into().ok()).unwrap_or(NO_REPLY)
}

fn owner(db: &mut dyn Connection, id: &str) -> Result<Option<String>> {
    db.first("SELECT user_name FROM sessions WHERE id = ?1", params![id])?.map(|mut row| row.text()).transpose()
}

/// That a session's model has been shown untrusted text.
pub(crate) struct Taint {
    pub session: String,
    pub user: String,
    /// The reply whose call brought the text.
    pub reply: Option<u64>,
}

impl Taint {
    pub fn of(caller: &Caller) -> Self {
        Self { session: caller.session.to_string(), user: caller.user.to_string(), reply: caller.reply }
    }

    pub(super) fn save(&self, tx: &mut Tx<'_>) -> Result<()> {
        let sql = "INSERT INTO sessions VALUES (?1, ?2, 1, ?3) ON CONFLICT (id) DO UPDATE SET tainted = 1,
                   tainted_by_reply = CASE WHEN sessions.tainted = 0 OR sessions.tainted_by_reply = ?3 THEN ?3 ELSE ?4 END";
        tx.db.execute(sql, params![&self.session, &self.user, reply_number(self.reply), NO_REPLY]).map(drop)
    }
}

impl Store {
    /// The session's owner. A new session becomes `user`'s.
    pub(crate) async fn join_session(&self, id: &str, user: &str) -> Result<String> {
        let wanted = id.to_owned();
        if let Some(found) = self.read(move |db| owner(db, &wanted)).await? {
            return Ok(found);
        }
        let (id, user) = (id.to_owned(), user.to_owned());
        self.write(Durability::Committed, move |tx| {
            let sql = "INSERT INTO sessions VALUES (?1, ?2, 0, ?3) ON CONFLICT DO NOTHING";
            tx.db.execute(sql, params![&id, &user, NO_REPLY])?;
            Ok(owner(tx.db, &id)?.unwrap_or(user))
        })
        .await
    }

    /// Whether the model had seen untrusted text when it made this caller's call.
    pub(crate) async fn is_tainted(&self, caller: &Caller) -> Result<bool> {
        let (session, reply) = (caller.session.clone(), reply_number(caller.reply));
        let sql = "SELECT tainted FROM sessions WHERE id = ?1 AND (tainted_by_reply = ?3 OR tainted_by_reply <> ?2)";
        self.read(move |db| Ok(db.int(sql, params![&*session, reply, NO_REPLY])? != 0)).await
    }

    pub(crate) async fn taint(&self, taint: Taint) -> Result<()> {
        self.write(Durability::Committed, move |tx| taint.save(tx)).await
    }
}
