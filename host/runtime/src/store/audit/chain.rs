//! Appends records, and the form of a line.

use std::{collections::HashSet, fmt::Write};

use jiff::Timestamp;

use super::{AuditEntry, Head};
use crate::{
    call::Digest,
    store::{
        Tx,
        sql::{Connection, Param, Result},
    },
};

/// Records in one block of the index.
pub(super) const BLOCK: i64 = 256;

const HASH_KEY: &str = ",\"hash\":\"";

/// Splits a line into the text that is hashed and the hash that it claims.
pub(super) fn split_hash(line: &str) -> Option<(&str, Digest)> {
    let (hashed, hash) = line.strip_suffix("\"}")?.rsplit_once(HASH_KEY)?;
    Some((hashed, hash.parse().ok()?))
}

/// What the next record names as its `prev`. The chain goes on past a damaged line, which `verify` still reports.
pub(super) fn link_to(line: &str) -> Digest {
    split_hash(line).map_or_else(|| Digest::of(line), |(_, hash)| hash)
}

pub(super) fn hour_tag(time: Timestamp) -> String {
    format!("hour:{:09}", time.as_second().max(0) / 3600)
}

pub(super) fn tag(kind: &str, value: &str) -> String {
    // PostgreSQL's text cannot hold a NUL, and a model can put one in a tool's name.
    [kind, ":", value].concat().replace('\0', "")
}

/// The records of the open transaction.
#[derive(Default)]
pub(crate) struct Chain {
    /// The last record that this connection wrote.
    head: Option<Head>,
    lines: Vec<(i64, String)>,
    new_tags: Vec<(String, i64)>,
    /// The tags that `block` is known to have.
    tagged: HashSet<String>,
    block: i64,
}

impl Chain {
    fn head(&self, db: &mut dyn Connection) -> Result<Head> {
        // Between transactions, another process may have written. The last line can be megabytes long.
        if let Some(head) = self.head
            && (!self.lines.is_empty() || db.int("SELECT seq FROM audit ORDER BY seq DESC LIMIT 1", &[])? == head.seq)
        {
            return Ok(head);
        }
        let Some(mut row) = db.first("SELECT seq, line FROM audit ORDER BY seq DESC LIMIT 1", &[])? else {
            return Ok(Head::default());
        };
        Ok(Head { seq: row.int()?, hash: link_to(&row.text().unwrap_or_default()) })
    }

    fn index(&mut self, seq: i64, time: Timestamp, entry: &AuditEntry) {
        if self.block != seq / BLOCK {
            self.block = seq / BLOCK;
            self.tagged.clear();
        }
        let status = entry.status.to_string();
        let fields = [("user", &entry.user), ("tool", &entry.tool), ("session", &entry.session), ("status", &status)];
        let approvers = entry.approvers.iter().map(|name| ("approver", name));
        for tag in fields.into_iter().chain(approvers).map(|(kind, value)| tag(kind, value)).chain([hour_tag(time)]) {
            if !self.tagged.contains(&tag) {
                self.new_tags.push((tag.clone(), self.block));
                self.tagged.insert(tag);
            }
        }
    }

    pub fn flush(&mut self, db: &mut dyn Connection) -> Result<()> {
        let lines: Vec<[Param<'_>; 2]> = self.lines.iter().map(|(seq, line)| [(*seq).into(), line.into()]).collect();
        db.execute_each("INSERT INTO audit VALUES (?1, ?2)", &lines)?;
        let tags: Vec<[Param<'_>; 2]> =
            self.new_tags.iter().map(|(tag, block)| [tag.into(), (*block).into()]).collect();
        db.execute_each("INSERT INTO audit_tags VALUES (?1, ?2) ON CONFLICT DO NOTHING", &tags)?;
        self.lines.clear();
        self.new_tags.clear();
        Ok(())
    }
}

impl Tx<'_> {
    /// Appends a record, and returns its number.
    pub fn record(&mut self, entry: &AuditEntry) -> Result<i64> {
        let Head { seq, hash: prev } = self.chain.head(self.db)?;
        let seq = seq + 1;
        let fields = serde_json::to_string(entry)?;
        let fields = fields.get(1..fields.len() - 1).unwrap_or_default();
        let mut line = String::with_capacity(fields.len() + 220);
        // Writing to a string cannot fail.
        let _ = write!(line, "{{\"seq\":{seq},\"time\":\"{:.3}\",{fields},\"prev\":\"{prev}\"", self.now);
        let hash = Digest::of(&line);
        let _ = write!(line, "{HASH_KEY}{hash}\"}}");
        self.chain.head = Some(Head { seq, hash });
        self.chain.lines.push((seq, line));
        self.chain.index(seq, self.now, entry);
        Ok(seq)
    }
}
