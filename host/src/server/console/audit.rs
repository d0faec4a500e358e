//! The audit, a page at a time, newest first.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Query, State},
};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use toolward_runtime::{
    StoreError,
    store::audit::{Filter, Order, Page, Record},
};

use super::indented;
use crate::server::web::{HttpError, Site};

const MAX_RECORDS: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    user: Option<String>,
    tool: Option<String>,
    session: Option<String>,
    status: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    /// The `seq` of the last record of the page before.
    before: Option<i64>,
    limit: Option<usize>,
}

pub async fn page(State(site): State<Arc<Site>>, Query(wanted): Query<Wanted>) -> Result<Json<Value>, HttpError> {
    let Wanted { user, tool, session, status, since, until, before, limit } = wanted;
    let (store, filter) =
        (site.gate.store(), Filter { user, tool, session, status, since, until, ..Filter::default() });
    let page =
        Page { order: Order::NewestFirst, past: before, limit: limit.unwrap_or(MAX_RECORDS).clamp(1, MAX_RECORDS) };
    let records = store.audit(&filter, page).await?;
    // A short page may only have been a heavy one, so the one way to know of more is to look.
    let more = match records.last() {
        Some(last) => !store.audit(&filter, Page { past: Some(last.seq), limit: 1, ..page }).await?.is_empty(),
        None => false,
    };
    let records = records.iter().map(shown).collect::<Result<Vec<_>, _>>().map_err(StoreError::from)?;
    Ok(Json(json!({ "records": records, "more": more })))
}

fn shown(record: &Record) -> serde_json::Result<Value> {
    let mut entry = record.entry()?;
    let arguments = entry.arguments.take().as_deref().map(indented);
    let mut shown = serde_json::to_value(entry)?;
    if let Some(fields) = shown.as_object_mut() {
        let added = [("seq", json!(record.seq)), ("time", json!(record.time)), ("arguments", json!(arguments))];
        fields.extend(added.map(|(name, value)| (name.to_owned(), value)));
    }
    Ok(shown)
}
