//! The calls that wait, and the answers to them.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use toolward_runtime::store::{Answer, AnswerError, Approval, ApprovalState, Approver};

use super::{indented, session::Viewer};
use crate::server::web::{HttpError, Site};

const MAX_REASON_CHARS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Yes {
    #[serde(default)]
    for_session: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct No {
    reason: Option<String>,
}

impl From<AnswerError> for HttpError {
    fn from(error: AnswerError) -> Self {
        match error {
            AnswerError::Unknown(id) => Self::new(StatusCode::NOT_FOUND, format!("there is no approval {id:.80?}")),
            AnswerError::Closed(..) => Self::new(StatusCode::CONFLICT, error.to_string()),
            // Not 403, which says that the token is no good for the console at all.
            AnswerError::Refused(why) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, why.to_string()),
            AnswerError::Store(error) => error.into(),
        }
    }
}

/// Only what can change, since every open page asks for this every second or two.
pub async fn list(State(site): State<Arc<Site>>) -> Result<Json<Value>, HttpError> {
    let pending = site.gate.store().pending_ids().await?;
    Ok(Json(pending.iter().map(|(id, yeses)| json!({ "id": id, "yeses": yeses })).collect()))
}

pub async fn show(
    State(site): State<Arc<Site>>,
    Extension(Viewer(me)): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result<Json<Value>, HttpError> {
    let approval = site.gate.store().approval(&id).await?.ok_or(AnswerError::Unknown(id))?;
    Ok(in_full(&site, me, approval).await)
}

pub async fn approve(
    State(site): State<Arc<Site>>,
    Extension(Viewer(me)): Extension<Viewer>,
    Path(id): Path<String>,
    Json(Yes { for_session }): Json<Yes>,
) -> Result<Json<Value>, HttpError> {
    answer(&site, me, id, Answer::Yes { for_session }).await
}

pub async fn deny(
    State(site): State<Arc<Site>>,
    Extension(Viewer(me)): Extension<Viewer>,
    Path(id): Path<String>,
    Json(No { reason }): Json<No>,
) -> Result<Json<Value>, HttpError> {
    let reason = reason.map(|reason| reason.trim().to_owned()).filter(|reason| !reason.is_empty());
    if reason.as_ref().is_some_and(|reason| reason.chars().count() > MAX_REASON_CHARS) {
        return Err(HttpError::new(
            StatusCode::BAD_REQUEST,
            format!("a reason has at most {MAX_REASON_CHARS} characters"),
        ));
    }
    answer(&site, me, id, Answer::No { reason }).await
}

async fn answer(
    site: &Site,
    me: toolward_policy::UserId,
    id: String,
    answer: Answer,
) -> Result<Json<Value>, HttpError> {
    let answered = site.gate.store().answer(vec![id.clone()], Approver::Proven(me.clone()), answer).await?;
    Ok(in_full(site, me, answered.into_iter().next().ok_or(AnswerError::Unknown(id))?).await)
}

async fn in_full(site: &Site, me: toolward_policy::UserId, approval: Approval) -> Json<Value> {
    let catalog = site.gate.catalog().await;
    let Approval { id, user, tool, risk, session, ask, state, approved_by, denial, created, expires, .. } = &approval;
    let is_open = matches!(state, ApprovalState::Pending | ApprovalState::Approved);
    let state = if is_open && *expires <= Timestamp::now() { json!("expired") } else { json!(state) };
    Json(json!({
        "id": id, "user": user, "tool": tool, "risk": risk, "session": session, "state": state,
        "description": catalog.tools.get(tool.as_str()).map(|tool| tool.description()),
        "arguments": indented(&approval.arguments),
        "reason": ask.reason, "rule": ask.rule, "needs": ask.people(), "for_session": ask.taint_only,
        "approved_by": approved_by, "denial": denial, "created": created, "expires": expires,
        "cannot_approve": approval.may_approve(&Approver::Proven(me), false).err().map(|why| why.to_string()),
    }))
}
