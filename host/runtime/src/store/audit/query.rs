//! Reads the audit a page at a time.

use std::borrow::Cow;

use jiff::{Timestamp, civil};
use serde::{Deserialize, de::IgnoredAny};
use toolward_policy::units::Span;

use super::{
    Record,
    chain::{BLOCK, hour_tag, tag},
};
use crate::store::{
    Store,
    sql::{Connection, Param, Result, params},
};

/// A page ends at this size, however few records it has.
const PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    pub user: Option<String>,
    pub tool: Option<String>,
    pub session: Option<String>,
    pub status: Option<String>,
    /// Someone who answered the call's approval.
    pub approver: Option<String>,
    /// The id of an approval.
    pub approval: Option<String>,
    pub since: Option<Timestamp>,
    /// Exclusive.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub order: Order,
    /// The `seq` of the last record of the page before.
    pub past: Option<i64>,
    pub limit: usize,
}

#[derive(Deserialize)]
struct Summary<'a> {
    time: Timestamp,
    #[serde(borrow)]
    user: Cow<'a, str>,
    #[serde(borrow)]
    tool: Cow<'a, str>,
    #[serde(borrow)]
    session: Cow<'a, str>,
    #[serde(borrow)]
    status: Cow<'a, str>,
    #[serde(default)]
    approvers: Vec<String>,
    approval: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("write 2027-01-04, 2027-01-04T09:30:00Z or 2h")]
pub struct NotATime;

impl Filter {
    /// Reads a date, a time, or a span before now. A time with no offset is in UTC, as the records are.
    pub fn parse_time(text: &str) -> Result<Timestamp, NotATime> {
        let civil = || text.parse::<civil::DateTime>().ok().and_then(|time| format!("{time}Z").parse().ok());
        let ago = || Timestamp::now().checked_sub(*text.parse::<Span>().ok()?).ok();
        text.parse().ok().or_else(civil).or_else(ago).ok_or(NotATime)
    }

    /// A damaged record has no time, and nothing to match. It is listed when all records are.
    fn time_if_accepted(&self, seq: i64, line: &str) -> Option<Timestamp> {
        match serde_json::from_str::<Summary<'_>>(line) {
            Ok(summary) => self.accepts(&summary).then_some(summary.time),
            Err(_) if *self == Self::default() => Some(Timestamp::UNIX_EPOCH),
            Err(_) => {
                tracing::warn!("audit record {seq} is damaged, so it is left out");
                None
            }
        }
    }

    fn accepts(&self, record: &Summary<'_>) -> bool {
        let is = |wanted: &Option<String>, found: &str| wanted.as_deref().is_none_or(|wanted| wanted == found);
        is(&self.user, &record.user)
            && is(&self.tool, &record.tool)
            && is(&self.session, &record.session)
            && is(&self.status, &record.status)
            && is(&self.approval, record.approval.as_deref().unwrap_or_default())
            && self.approver.as_ref().is_none_or(|approver| record.approvers.contains(approver))
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
    }

    /// The blocks that may hold a match, in order.
    fn blocks(&self, db: &mut dyn Connection) -> Result<Vec<i64>> {
        let fields = [("user", &self.user), ("tool", &self.tool), ("session", &self.session), ("status", &self.status)];
        let mut bounds: Vec<String> = Vec::new();
        for tag in fields.into_iter().filter_map(|(kind, value)| Some(tag(kind, value.as_ref()?))) {
            bounds.extend([tag.clone(), tag]);
        }
        if self.since.is_some() || self.until.is_some() {
            bounds.extend([self.since.unwrap_or(Timestamp::MIN), self.until.unwrap_or(Timestamp::MAX)].map(hour_tag));
        }
        if bounds.is_empty() {
            let first = db.int("SELECT seq FROM audit ORDER BY seq LIMIT 1", &[])?;
            let last = db.int("SELECT seq FROM audit ORDER BY seq DESC LIMIT 1", &[])?;
            return Ok((first / BLOCK..=last / BLOCK).collect());
        }
        let select = |n: usize| format!("SELECT DISTINCT block FROM audit_tags WHERE tag BETWEEN ?{n} AND ?{}", n + 1);
        let sql = (1..bounds.len()).step_by(2).map(select).collect::<Vec<_>>().join(" INTERSECT ") + " ORDER BY 1";
        let bounds: Vec<Param<'_>> = bounds.iter().map(Param::from).collect();
        db.query(&sql, &bounds)?.into_iter().map(|mut row| row.int()).collect()
    }
}

/// The lines after `after`, up to `through`, in order: the first few, or the last few.
pub(super) fn lines(db: &mut dyn Connection, after: i64, through: i64, order: Order) -> Result<Vec<(i64, String)>> {
    // A record can hold megabytes of arguments, so few are read at a time.
    let sql = match order {
        Order::OldestFirst => "SELECT seq, line FROM audit WHERE seq > ?1 AND seq <= ?2 ORDER BY seq LIMIT 32",
        Order::NewestFirst => "SELECT seq, line FROM audit WHERE seq > ?1 AND seq <= ?2 ORDER BY seq DESC LIMIT 32",
    };
    let rows = db.query(sql, params![after, through])?;
    // A line that is no longer text is damaged like any other.
    rows.into_iter().map(|mut row| Ok((row.int()?, row.text().unwrap_or_default()))).collect()
}

fn page(db: &mut dyn Connection, filter: &Filter, Page { order, past, limit }: Page) -> Result<Vec<Record>> {
    let mut blocks = filter.blocks(db)?;
    let (mut after, mut through) = match order {
        Order::OldestFirst => (past.unwrap_or(0), i64::MAX),
        Order::NewestFirst => (0, past.map_or(i64::MAX, |past| past.saturating_sub(1))),
    };
    if order == Order::NewestFirst {
        blocks.reverse();
    }
    let (mut records, mut bytes) = (Vec::new(), 0);
    for block in blocks {
        loop {
            let (low, high) = (after.max(block * BLOCK - 1), through.min((block + 1) * BLOCK - 1));
            let found = if low < high { lines(db, low, high, order)? } else { Vec::new() };
            match (found.last(), order) {
                (None, _) => break,
                (Some((seq, _)), Order::OldestFirst) => after = *seq,
                (Some((seq, _)), Order::NewestFirst) => through = seq - 1,
            }
            for (seq, line) in found {
                if let Some(time) = filter.time_if_accepted(seq, &line) {
                    bytes += line.len();
                    records.push(Record { seq, time, line });
                }
                if records.len() >= limit || bytes >= PAGE_BYTES {
                    return Ok(records);
                }
            }
        }
    }
    Ok(records)
}

impl Record {
    /// Its line, unless that is no longer one line of JSON, which would stop a reader before the records after it.
    pub fn as_json(&self) -> Cow<'_, str> {
        match !self.line.contains('\n') && serde_json::from_str::<IgnoredAny>(&self.line).is_ok() {
            true => self.line.as_str().into(),
            false => serde_json::json!({ "seq": self.seq, "damaged": self.line }).to_string().into(),
        }
    }
}

impl Store {
    /// The audit can be read while it cannot be written, as when the disk is full.
    pub(super) async fn recover_if_possible(&self) {
        if let Err(error) = self.recover().await {
            tracing::debug!("the calls of dead hosts stay open: {error}");
        }
    }

    /// Some of the values that `field`, such as `user` or `tool`, has in the audit, beginning with `start`.
    pub async fn audit_values(&self, field: &'static str, start: &str, limit: usize) -> Result<Vec<String>> {
        let first = tag(field, start);
        self.scan(move |db| {
            let mut values = Vec::new();
            // Each step jumps over all the blocks that one value is in.
            let mut next = db.first("SELECT MIN(tag) FROM audit_tags WHERE tag >= ?1", params![&first])?;
            while let Some(found) = next.and_then(|mut row| row.text().ok()).filter(|found| found.starts_with(&first))
                && values.len() < limit
            {
                next = db.first("SELECT MIN(tag) FROM audit_tags WHERE tag > ?1", params![&found])?;
                values
                    .extend(found.split_once(':').map(|(_, value)| value.to_owned()).filter(|value| !value.is_empty()));
            }
            Ok(values)
        })
        .await
    }

    /// The next records that match. Only an empty page means that there are no more.
    pub async fn audit(&self, filter: &Filter, wanted: Page) -> Result<Vec<Record>> {
        if wanted.past.is_none() {
            self.recover_if_possible().await;
        }
        let filter = filter.clone();
        self.scan(move |db| page(db, &filter, wanted)).await
    }
}
