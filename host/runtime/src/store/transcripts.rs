//! What was said in each session of the agent loop.

use super::{
    Store,
    sql::{Durability, Result, params},
};

/// One entry of a transcript, as JSON.
pub type TranscriptEntry = String;

impl Store {
    /// Returns false when another process has already written at `position`.
    pub async fn append_transcript(&self, session: &str, position: i64, entry: TranscriptEntry) -> Result<bool> {
        let session = session.to_owned();
        let sql = "INSERT INTO transcripts VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        self.write(Durability::Committed, move |tx| Ok(tx.db.execute(sql, params![&session, position, &entry])? > 0))
            .await
    }

    pub async fn transcript(&self, session: &str) -> Result<Vec<TranscriptEntry>> {
        let session = session.to_owned();
        let sql = "SELECT entry FROM transcripts WHERE session = ?1 ORDER BY position";
        self.scan(move |db| db.query(sql, params![&session])?.into_iter().map(|mut row| row.text()).collect()).await
    }
}
