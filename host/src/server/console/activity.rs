//! Calls and denials over time. Each record of the audit is counted once, and only when a plot needs it.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Json,
    extract::{Query, State},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use toolward_runtime::{
    Status, Store, StoreError,
    store::audit::{AuditStatus, Event, Filter, Order, Page, Record},
};

use crate::server::web::{HttpError, Site};

/// A request counts for about this long, and then answers with what there is so far.
const TURN: Duration = Duration::from_millis(150);
const BATCH: usize = 1000;

pub type SharedTally = Arc<Mutex<Tally>>;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Range {
    Hour,
    Day,
    Week,
    Month,
}

impl Range {
    /// The minutes in one bar, and the number of bars.
    fn bars(self) -> (i64, i64) {
        match self {
            Self::Hour => (1, 60),
            Self::Day => (30, 48),
            Self::Week => (180, 56),
            Self::Month => (720, 60),
        }
    }

    /// The minute at which the first bar starts.
    fn start(self, now: Timestamp) -> i64 {
        let (width, bars) = self.bars();
        (minute(now) / width + 1 - bars) * width
    }
}

#[derive(Deserialize)]
pub struct Wanted {
    range: Range,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    calls: u64,
    denied: u64,
}

/// The counts of one unbroken run of records, which grows at both ends.
#[derive(Default)]
pub struct Tally {
    by_minute: BTreeMap<i64, Counts>,
    newest: Option<i64>,
    /// The oldest record's `seq` and minute.
    oldest: Option<(i64, i64)>,
}

fn minute(time: Timestamp) -> i64 {
    time.as_second() / 60
}

impl Tally {
    fn count(&mut self, record: &Record) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        struct Kind {
            event: Event,
            status: AuditStatus,
        }
        let Kind { event, status } = serde_json::from_str(&record.line)?;
        // A call that waited is counted when it comes back and is run or denied.
        if event == Event::Call && matches!(status, AuditStatus::Ended(ended) if ended != Status::Pending) {
            let counts = self.by_minute.entry(minute(record.time)).or_default();
            counts.calls += 1;
            counts.denied += u64::from(status == AuditStatus::Ended(Status::Denied));
        }
        self.newest = self.newest.max(Some(record.seq));
        if self.oldest.is_none_or(|(seq, _)| record.seq < seq) {
            self.oldest = Some((record.seq, minute(record.time)));
        }
        Ok(())
    }

    /// Counts one batch past one end, and returns whether there was any.
    async fn extend(&mut self, store: &Store, order: Order, past: Option<i64>) -> Result<bool, StoreError> {
        let records = store.audit(&Filter::default(), Page { order, past, limit: BATCH }).await?;
        records.iter().try_for_each(|record| self.count(record))?;
        Ok(!records.is_empty())
    }

    /// Returns whether everything since the minute `start` has now been counted.
    async fn catch_up(&mut self, store: &Store, start: i64) -> Result<bool, StoreError> {
        let began = Instant::now();
        let goal = store.audit(&Filter::default(), Page { order: Order::NewestFirst, past: None, limit: 1 }).await?;
        let Some(goal) = goal.first().map(|record| record.seq) else { return Ok(true) };
        loop {
            let grew = if self.newest.is_some_and(|newest| newest < goal) {
                self.extend(store, Order::OldestFirst, self.newest).await?
            } else {
                self.oldest.is_none_or(|(_, minute)| minute >= start)
                    && self.extend(store, Order::NewestFirst, self.oldest.map(|(seq, _)| seq)).await?
            };
            if !grew || began.elapsed() > TURN {
                return Ok(!grew);
            }
        }
    }
}

pub async fn plot(
    State(site): State<Arc<Site>>,
    Extension(tally): Extension<SharedTally>,
    Query(Wanted { range }): Query<Wanted>,
) -> Result<Json<Value>, HttpError> {
    let (mut tally, now) = (tally.lock().await, Timestamp::now());
    let (start, (width, bars)) = (range.start(now), range.bars());
    let complete = tally.catch_up(site.gate.store(), start).await?;
    tally.by_minute = tally.by_minute.split_off(&Range::Month.start(now));
    let bar = |from: i64| {
        tally.by_minute.range(from..from + width).fold(Counts::default(), |sum, (_, counts)| Counts {
            calls: sum.calls + counts.calls,
            denied: sum.denied + counts.denied,
        })
    };
    let bars: Vec<Counts> = (0..bars).map(|index| bar(start + index * width)).collect();
    Ok(Json(json!({ "start_ms": start * 60_000, "bar_ms": width * 60_000, "bars": bars, "complete": complete })))
}
