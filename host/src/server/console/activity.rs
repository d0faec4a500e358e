//! How many records match a filter, in all and over time. Each is counted once for a filter, when a view first needs it.

use std::{
    collections::{BTreeMap, VecDeque},
    iter::Sum,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{Extension, Json, extract::State};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, OwnedMutexGuard};
use toolward_runtime::{
    Status, Store, StoreError,
    store::audit::{AuditStatus, Filter, Order, Page, Record},
};

use super::parameters::Parameters;
use crate::server::web::{HttpError, Site};

/// A request counts for about this long, and then answers with what there is so far.
const TURN: Duration = Duration::from_millis(150);
const BATCH: usize = 1000;
const KEPT_FILTERS: usize = 32;

#[derive(Clone, Copy)]
struct Range {
    minutes: i64,
    minutes_per_bar: i64,
}

const DAY: i64 = 24 * 60;
const LONGEST_RANGE: i64 = 30 * DAY;
const RANGES: [(&str, Range); 4] = [
    ("day", Range { minutes: DAY, minutes_per_bar: 30 }),
    ("hour", Range { minutes: 60, minutes_per_bar: 1 }),
    ("week", Range { minutes: 7 * DAY, minutes_per_bar: 180 }),
    ("month", Range { minutes: LONGEST_RANGE, minutes_per_bar: 720 }),
];

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    /// What the console lists: a call's `started` is folded into its outcome, unless that status is asked for.
    records: u64,
    /// The calls that have ended. One that waited is among them when it comes back and is run or denied.
    calls: u64,
    denied: u64,
    pending: u64,
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, more| Self {
            records: sum.records + more.records,
            calls: sum.calls + more.calls,
            denied: sum.denied + more.denied,
            pending: sum.pending + more.pending,
        })
    }
}

/// The counts of one unbroken run of a filter's records, which grows at both ends.
#[derive(Default)]
struct Tally {
    filter: Filter,
    records: u64,
    by_minute: BTreeMap<i64, Counts>,
    newest: Option<i64>,
    oldest: Option<i64>,
    oldest_minute: Option<i64>,
}

/// The tallies of the filters that were used last.
#[derive(Clone, Default)]
pub struct Tallies(Arc<parking_lot::Mutex<VecDeque<KeptTally>>>);

type KeptTally = (Filter, Arc<Mutex<Tally>>);

impl Tallies {
    async fn of(&self, filter: Filter) -> OwnedMutexGuard<Tally> {
        let tally = {
            let mut kept = self.0.lock();
            let found = kept.iter().position(|(known, _)| *known == filter).and_then(|at| kept.remove(at));
            let tally = found.map_or_else(|| Mutex::new(Tally::new(&filter)).into(), |(_, tally)| tally);
            kept.push_front((filter, tally.clone()));
            kept.truncate(KEPT_FILTERS);
            tally
        };
        tally.lock_owned().await
    }
}

fn minute(time: Timestamp) -> i64 {
    time.as_second() / 60
}

impl Tally {
    fn new(filter: &Filter) -> Self {
        Self { filter: filter.clone(), ..Self::default() }
    }

    fn count(&mut self, record: &Record) {
        #[derive(Deserialize)]
        struct WithStatus {
            status: AuditStatus,
        }
        self.newest = self.newest.max(Some(record.seq));
        self.oldest = Some(self.oldest.unwrap_or(i64::MAX).min(record.seq));
        // A damaged record has no time either, and must not look like the start of the audit.
        let Ok(WithStatus { status }) = serde_json::from_str(&record.line) else {
            self.records += 1;
            return;
        };
        if record.time != Timestamp::UNIX_EPOCH && self.oldest == Some(record.seq) {
            self.oldest_minute = Some(minute(record.time));
        }
        if status == AuditStatus::Started && self.filter.status.is_none() {
            return;
        }
        self.records += 1;
        let counts = self.by_minute.entry(minute(record.time)).or_default();
        counts.records += 1;
        match status {
            AuditStatus::Ended(Status::Pending) => counts.pending += 1,
            AuditStatus::Ended(ended) => {
                counts.calls += 1;
                counts.denied += u64::from(ended == Status::Denied);
            }
            _ => {}
        }
    }

    /// Counts one batch past one end, and returns whether there may be more.
    async fn extend(&mut self, store: &Store, order: Order, past: i64) -> Result<bool, StoreError> {
        let records = store.audit(&self.filter, Page { order, past: Some(past), limit: BATCH }).await?;
        records.iter().for_each(|record| self.count(record));
        Ok(!records.is_empty())
    }

    /// Returns whether everything since the minute `start` has now been counted.
    async fn catch_up(&mut self, store: &Store, start: i64) -> Result<bool, StoreError> {
        let began = Instant::now();
        let end_of_audit = async |order| {
            let records = store.audit(&Filter::default(), Page { order, past: None, limit: 1 }).await?;
            Ok::<_, StoreError>(records.first().map(|record| record.seq))
        };
        let is_pruned = self.oldest.is_some() && self.oldest < end_of_audit(Order::OldestFirst).await?;
        if is_pruned {
            *self = Self::new(&self.filter);
        }
        let goal = end_of_audit(Order::NewestFirst).await?;
        while let Some(newest) = self.newest.filter(|newest| Some(*newest) < goal)
            && self.extend(store, Order::OldestFirst, newest).await?
        {
            if began.elapsed() > TURN {
                return Ok(false);
            }
        }
        while self.oldest_minute.is_none_or(|minute| minute >= start)
            && self.extend(store, Order::NewestFirst, self.oldest.unwrap_or(i64::MAX)).await?
        {
            self.by_minute = self.by_minute.split_off(&(minute(Timestamp::now()) - LONGEST_RANGE));
            if began.elapsed() > TURN {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub async fn count(
    State(site): State<Arc<Site>>,
    Extension(tallies): Extension<Tallies>,
    parameters: Parameters,
) -> Result<Json<Value>, HttpError> {
    let mut tally = tallies.of(parameters.into_filter()?).await;
    let complete = tally.catch_up(site.gate.store(), i64::MIN).await?;
    Ok(Json(json!({ "records": tally.records, "complete": complete })))
}

/// The bars start on round times, so the first holds only what is within the range.
pub async fn plot(
    State(site): State<Arc<Site>>,
    Extension(tallies): Extension<Tallies>,
    mut parameters: Parameters,
) -> Result<Json<Value>, HttpError> {
    let Range { minutes, minutes_per_bar: width } = parameters.one_of("range", &RANGES)?;
    let mut tally = tallies.of(parameters.into_filter()?).await;
    let now = minute(Timestamp::now());
    let since = now - minutes;
    let complete = tally.catch_up(site.gate.store(), since).await?;
    let bar = |index: i64| tally.by_minute.range(since.max(index * width)..(index + 1) * width).map(|(_, c)| *c).sum();
    let bars: Vec<Counts> = (since / width..=now / width).map(bar).collect();
    Ok(Json(json!({
        "since_ms": since * 60_000, "start_ms": since / width * width * 60_000, "bar_ms": width * 60_000,
        "bars": bars, "complete": complete,
    })))
}
