//! Who owns a session, and whether it is tainted.

use toolward_policy::UserId;

use super::{
    Store, Tx,
    sql::{Connection, Durability, Result, params},
};

fn find(db: &mut dyn Connection, id: &str) -> Result<Option<(String, bool)>> {
    let row = db.first("SELECT user_name, tainted FROM sessions WHERE id = ?1", params![id])?;
    row.map(|mut row| Ok((row.text()?, row.int()? != 0))).transpose()
}

impl Store {
    /// The session's owner and taint. A new session becomes `user`'s.
    pub(crate) async fn join_session(&self, id: &str, user: &UserId) -> Result<(String, bool)> {
        let wanted = id.to_owned();
        if let Some(found) = self.read(move |db| find(db, &wanted)).await? {
            return Ok(found);
        }
        let (id, user) = (id.to_owned(), user.to_string());
        self.write(Durability::Committed, move |tx| {
            tx.db.execute("INSERT INTO sessions VALUES (?1, ?2, 0) ON CONFLICT DO NOTHING", params![&id, &user])?;
            Ok(find(tx.db, &id)?.unwrap_or((user, false)))
        })
        .await
    }
}

pub(super) fn taint(tx: &mut Tx<'_>, id: &str, user: &str) -> Result<()> {
    let sql = "INSERT INTO sessions VALUES (?1, ?2, 1) ON CONFLICT (id) DO UPDATE SET tainted = 1";
    tx.db.execute(sql, params![id, user]).map(drop)
}
