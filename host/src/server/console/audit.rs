//! The audit: a page at a time, or all that matches as a file.

use std::sync::Arc;

use axum::{Json, body::Body, extract::State, response::IntoResponse};
use futures::{StreamExt, stream};
use http::header;
use serde_json::{Value, json};
use toolward_runtime::{
    StoreError,
    store::audit::{AuditEntry, Filter, Order, Page, Record},
};

use super::{indented, parameters::Parameters};
use crate::server::web::{HttpError, Site};

const MAX_RECORDS: usize = 100;
const MAX_SUGGESTIONS: usize = 30;
const CSV_TITLES: &str = "seq,time,user,session,tool,status,approval,approvers,rule,arguments,result\r\n";

/// Newest first: the records below `before`, or those next above `after`.
pub async fn page(State(site): State<Arc<Site>>, mut parameters: Parameters) -> Result<Json<Value>, HttpError> {
    let limit = parameters.parsed("limit")?.unwrap_or(MAX_RECORDS).clamp(1, MAX_RECORDS);
    let page = match parameters.parsed("after")? {
        Some(after) => Page { order: Order::OldestFirst, past: Some(after), limit },
        None => Page { order: Order::NewestFirst, past: parameters.parsed("before")?, limit },
    };
    let filter = parameters.into_filter()?;
    let store = site.gate.store();
    let mut records = store.audit(&filter, page).await?;
    // A short page may only have been a heavy one, so the one way to know of more is to look.
    let more = match records.last() {
        Some(last) => !store.audit(&filter, Page { past: Some(last.seq), limit: 1, ..page }).await?.is_empty(),
        None => false,
    };
    records.sort_by_key(|record| -record.seq);
    let records: Vec<Value> = records.iter().map(shown).collect();
    Ok(Json(json!({ "records": records, "more": more, "since": filter.since, "until": filter.until })))
}

fn shown(record: &Record) -> Value {
    let Ok(mut entry) = record.entry() else {
        return json!({ "seq": record.seq, "status": "damaged", "result": record.line });
    };
    let arguments = entry.arguments.take().as_deref().map(indented);
    let mut shown = json!(entry);
    if let Some(fields) = shown.as_object_mut() {
        let added = [("seq", json!(record.seq)), ("time", json!(record.time)), ("arguments", json!(arguments))];
        fields.extend(added.map(|(name, value)| (name.to_owned(), value)));
    }
    shown
}

/// What one of the filters could be set to.
pub async fn suggestions(State(site): State<Arc<Site>>, mut parameters: Parameters) -> Result<Json<Value>, HttpError> {
    let field = parameters.one_of("field", &["user", "tool", "session", "approver"].map(|field| (field, field)))?;
    let start = parameters.text("start").unwrap_or_default();
    parameters.finish()?;
    Ok(Json(site.gate.store().audit_values(field, &start, MAX_SUGGESTIONS).await?.into()))
}

#[derive(Clone, Copy)]
struct ExportFormat {
    media_type: &'static str,
    titles: &'static str,
    row: fn(&Record) -> String,
}

const JSON_LINES: ExportFormat =
    ExportFormat { media_type: "application/jsonl", titles: "", row: |record| format!("{}\n", record.as_json()) };
const CSV: ExportFormat = ExportFormat { media_type: "text/csv; charset=utf-8", titles: CSV_TITLES, row: csv_row };

/// Oldest first. If the store fails on the way, the response is cut off, so that half a file is not taken for all.
pub async fn export(State(site): State<Arc<Site>>, mut parameters: Parameters) -> Result<impl IntoResponse, HttpError> {
    let format = parameters.one_of("format", &[("jsonl", JSON_LINES), ("csv", CSV)])?;
    let filter: Arc<Filter> = parameters.into_filter()?.into();
    let rows = stream::try_unfold(None, move |past| {
        let (site, filter) = (site.clone(), filter.clone());
        async move {
            let records =
                site.gate.store().audit(&filter, Page { order: Order::OldestFirst, past, limit: 1000 }).await?;
            let text: String = records.iter().map(format.row).collect();
            Ok::<_, StoreError>(records.last().map(|last| (text, Some(last.seq))))
        }
    });
    let body = Body::from_stream(stream::iter([Ok(format.titles.to_owned())]).chain(rows));
    Ok(([(header::CONTENT_TYPE, format.media_type), (header::CONTENT_DISPOSITION, "attachment")], body))
}

fn csv_row(record: &Record) -> String {
    let Ok(entry) = record.entry() else { return format!("{},,,,,damaged,,,,,\r\n", record.seq) };
    let AuditEntry { user, session, tool, status, approval, approvers, rule, arguments, result, .. } = entry;
    let cells = [
        record.time.to_string(),
        user,
        session,
        tool,
        status.to_string(),
        approval.unwrap_or_default(),
        approvers.join(" "),
        rule.unwrap_or_default(),
        arguments.map(|arguments| arguments.to_string()).unwrap_or_default(),
        result.unwrap_or_default(),
    ];
    format!("{},{}\r\n", record.seq, cells.map(|cell| csv_cell(&cell)).join(","))
}

/// A spreadsheet would run a cell that starts as a formula does, and a model chooses names and results.
fn csv_cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
