//! One request: what it asks, and what has become of it.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use toolward_policy::UserId;
use toolward_runtime::{
    Description, FilesDescription, Status, Store, StoreError,
    store::{
        AnswerError, Approval, ApprovalState, Approver,
        audit::{AuditStatus, Filter, Order, Page},
    },
};

use super::{indented, parameters::Parameters, session::Viewer};
use crate::server::web::{HttpError, Site};

/// All that can change about a request.
#[derive(Serialize)]
pub struct Standing {
    id: String,
    state: ShownState,
    approved_by: Vec<UserId>,
    denial: Option<String>,
    expires: Timestamp,
    cannot_approve: Option<String>,
    /// False once a reload has changed the tool or its rules, so that a yes to this request would run nothing.
    is_covered: bool,
    /// Whether it is about what a session has staged, and not about a call.
    is_staged: bool,
    outcome: Option<CallEnding>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ShownState {
    Expired,
    #[serde(untagged)]
    Stored(ApprovalState),
}

#[derive(Serialize)]
struct CallEnding {
    status: Status,
    result: Option<String>,
}

#[derive(Serialize)]
pub struct InFull {
    #[serde(flatten)]
    standing: Standing,
    #[serde(flatten)]
    question: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<FilesDescription>,
}

/// Requests that are shown together. Their changes build on each other, so those are described as one.
#[derive(Serialize)]
pub struct Card {
    requests: Vec<InFull>,
    changes: Option<FilesDescription>,
    /// Whether they were about changes that no longer wait, and so cannot be shown.
    are_changes_gone: bool,
}

impl Standing {
    pub async fn of(site: &Site, viewer: &UserId, approval: &Approval) -> Result<Self, StoreError> {
        let is_open = matches!(approval.state, ApprovalState::Pending | ApprovalState::Approved);
        let has_expired = is_open && approval.expires <= Timestamp::now();
        let refusal = approval.may_approve(&Approver::Proven(viewer.clone()), false).err();
        let is_spent = approval.state == ApprovalState::Spent;
        Ok(Self {
            id: approval.id.clone(),
            state: if has_expired { ShownState::Expired } else { ShownState::Stored(approval.state) },
            approved_by: approval.approved_by.clone(),
            denial: approval.denial.clone(),
            expires: approval.expires,
            cannot_approve: refusal.map(|why| why.to_string()),
            is_covered: !is_open || site.gate.still_covers(approval).await,
            is_staged: approval.is_for_staged_changes(),
            outcome: if is_spent { ending_of(site.gate.store(), approval).await? } else { None },
        })
    }
}

/// How the call that spent this approval ended. Only the answers and that call name the approval's approvers.
async fn ending_of(store: &Store, approval: &Approval) -> Result<Option<CallEnding>, StoreError> {
    let filter = Filter {
        user: Some(approval.user.to_string()),
        approval: Some(approval.id.clone()),
        approver: approval.approved_by.first().map(ToString::to_string),
        since: Some(approval.created),
        ..Filter::default()
    };
    let mut past = 0;
    // One at a time, since looking for a further record would go through all of that user's.
    while let Some(record) =
        store.audit(&filter, Page { order: Order::OldestFirst, past: Some(past), limit: 1 }).await?.pop()
    {
        let entry = record.entry().unwrap_or_default();
        let status = match entry.status {
            AuditStatus::Ended(status) => Some(status),
            AuditStatus::Applied if approval.is_for_staged_changes() => Some(Status::Ok),
            AuditStatus::Discarded if approval.is_for_staged_changes() => Some(Status::Failed),
            _ => None,
        };
        if let Some(status) = status {
            return Ok(Some(CallEnding { status, result: entry.result }));
        }
        past = record.seq;
    }
    Ok(None)
}

impl InFull {
    pub async fn of(site: &Site, viewer: &UserId, approval: Approval) -> Result<Self, HttpError> {
        let id = approval.id.clone();
        let Card { mut requests, changes, .. } = Card::of(site, viewer, vec![approval]).await?;
        Ok(Self { changes, ..requests.pop().ok_or(AnswerError::Unknown(id))? })
    }
}

impl Card {
    async fn of(site: &Site, viewer: &UserId, approvals: Vec<Approval>) -> Result<Self, HttpError> {
        let catalog = site.gate.catalog().await;
        let described = Description::read(&approvals, site.gate.file_changes(), Some(&catalog.secrets)).await?;
        let mut requests = Vec::new();
        for (index, approval) in approvals.iter().enumerate() {
            let Approval { user, tool, risk, session, ask, created, .. } = approval;
            let call = described.as_ref().and_then(|described| described.calls.get(index));
            let question = json!({
                "user": user, "tool": tool, "risk": risk, "session": session, "created": created,
                "question": approval.question(),
                "title": call.map_or(tool, |call| &call.title),
                "description": catalog.tools.get(tool.as_str()).map(|tool| tool.description()),
                "arguments": indented(&approval.arguments),
                "shown_arguments": call.map(|call| &call.arguments),
                "trial": call.map(|call| &call.trial),
                "is_shown_by_files": call.is_some_and(|call| call.is_shown_by_files),
                "called_by": approval.outer.as_ref().map(|outer| &outer.tool),
                "reason": ask.reason, "rule": ask.rule, "needs": ask.people(), "for_session": ask.taint_only,
                "session_ends": approval.session_ends,
            });
            requests.push(InFull { standing: Standing::of(site, viewer, approval).await?, question, changes: None });
        }
        let are_changes_gone = described.is_none();
        Ok(Self { requests, changes: described.and_then(|described| described.files), are_changes_gone })
    }
}

async fn find(site: &Site, id: String) -> Result<Approval, HttpError> {
    Ok(site.gate.store().approval(&id).await?.ok_or(AnswerError::Unknown(id))?)
}

pub async fn in_full(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result<Json<InFull>, HttpError> {
    InFull::of(&site, &viewer, find(&site, id).await?).await.map(Json)
}

pub async fn card(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    mut parameters: Parameters,
) -> Result<Json<Card>, HttpError> {
    let ids = parameters.text("ids").unwrap_or_default();
    parameters.finish()?;
    let mut approvals = Vec::new();
    for id in ids.split(' ') {
        approvals.push(find(&site, id.to_owned()).await?);
    }
    Card::of(&site, &viewer, approvals).await.map(Json)
}

pub async fn standing(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result<Json<Standing>, HttpError> {
    Ok(Json(Standing::of(&site, &viewer, &find(&site, id).await?).await?))
}
