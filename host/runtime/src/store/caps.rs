//! Counters for `max_calls`, `rate` and `total`.

use std::time::Duration;

use super::{
    Tx, millis,
    sql::{Result, params},
};

/// One call's charge on one counter.
#[derive(Clone, Debug)]
pub(crate) struct Cap {
    pub counter: String,
    pub amount: i64,
    pub max: i64,
    /// Without a window, charges never age out.
    pub window: Option<Duration>,
    /// A call that a person approved is neither charged nor stopped.
    pub spares_approved: bool,
    pub refusal: String,
}

impl Cap {
    /// The reason to refuse, if the charge does not fit.
    pub(super) fn refusal(&self, tx: &mut Tx<'_>) -> Result<Option<String>> {
        let now = tx.now.as_millisecond();
        if let Some(window) = self.window {
            let sql = "DELETE FROM charges WHERE counter = ?1 AND at <= ?2 RETURNING amount";
            let aged = tx.db.query(sql, params![&self.counter, now - millis(window)])?;
            let freed = aged.into_iter().map(|mut row| row.int()).sum::<Result<i64>>()?;
            if freed > 0 {
                tx.db.execute("UPDATE counters SET used = used - ?2 WHERE name = ?1", params![&self.counter, freed])?;
            }
        }
        let used = tx.db.int("SELECT used FROM counters WHERE name = ?1", params![&self.counter])?;
        if used.saturating_add(self.amount) <= self.max {
            return Ok(None);
        }
        let oldest =
            tx.db.first("SELECT at FROM charges WHERE counter = ?1 ORDER BY at LIMIT 1", params![&self.counter])?;
        let wait = match (oldest, self.window) {
            (Some(mut oldest), Some(window)) if self.amount <= self.max => {
                format!("; some of it frees up in {} s", (oldest.int()? + millis(window) - now) / 1000 + 1)
            }
            _ => String::new(),
        };
        Ok(Some(format!("{}{wait}", self.refusal)))
    }

    pub(super) fn charge(&self, tx: &mut Tx<'_>) -> Result<()> {
        tx.db.execute(
            "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET used = counters.used + excluded.used",
            params![&self.counter, self.amount],
        )?;
        if self.window.is_some() {
            tx.db.execute(
                "INSERT INTO charges VALUES (?1, ?2, ?3)
                 ON CONFLICT (counter, at) DO UPDATE SET amount = charges.amount + excluded.amount",
                params![&self.counter, tx.now.as_millisecond(), self.amount],
            )?;
        }
        Ok(())
    }
}
