//! Approving and denying, and the allowances that a yes can leave behind.

use std::{path::PathBuf, sync::Arc};

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use http::StatusCode;
use serde::Deserialize;
use toolward_policy::UserId;
use toolward_runtime::store::{Allowance, Answer, AnswerError, Approver};

use super::{
    request::{InFull, Standing},
    session::Viewer,
};
use crate::server::web::{HttpError, Site};

const MAX_REASON_CHARS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Yes {
    #[serde(default)]
    for_session: bool,
    /// The paths of the files that the yes is to, if not to all.
    files: Option<Vec<PathBuf>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct No {
    reason: Option<String>,
}

/// One answer to several requests, which all take it or none does.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToSeveral {
    ids: Vec<String>,
    approve: Option<Yes>,
    deny: Option<No>,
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

impl Yes {
    fn into_answer(self) -> Result<Answer, HttpError> {
        match self.files {
            None => Ok(Answer::Yes { for_session: self.for_session }),
            Some(files) if !files.is_empty() && !self.for_session => Ok(Answer::OnlyFiles(files)),
            Some(_) => Err(HttpError::bad_request("`files` names at least one file, and is not for the session")),
        }
    }
}

impl No {
    fn into_answer(self) -> Result<Answer, HttpError> {
        let reason = self.reason.map(|reason| reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        if reason.as_ref().is_some_and(|reason| reason.chars().count() > MAX_REASON_CHARS) {
            return Err(HttpError::bad_request(format!("a reason has at most {MAX_REASON_CHARS} characters")));
        }
        Ok(Answer::No { reason })
    }
}

async fn answer_one(site: &Site, viewer: UserId, id: String, answer: Answer) -> Result<Json<InFull>, HttpError> {
    let answered = site.gate.store().answer(vec![id.clone()], Approver::Proven(viewer.clone()), answer).await?;
    InFull::of(site, &viewer, answered.into_iter().next().ok_or(AnswerError::Unknown(id))?).await.map(Json)
}

pub async fn approve(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    Path(id): Path<String>,
    Json(yes): Json<Yes>,
) -> Result<Json<InFull>, HttpError> {
    answer_one(&site, viewer, id, yes.into_answer()?).await
}

pub async fn deny(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    Path(id): Path<String>,
    Json(no): Json<No>,
) -> Result<Json<InFull>, HttpError> {
    answer_one(&site, viewer, id, no.into_answer()?).await
}

pub async fn answer_several(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    Json(ToSeveral { ids, approve, deny }): Json<ToSeveral>,
) -> Result<Json<Vec<Standing>>, HttpError> {
    let answer = match (approve, deny) {
        (Some(yes), None) => yes.into_answer()?,
        (None, Some(no)) => no.into_answer()?,
        _ => return Err(HttpError::bad_request("give either `approve` or `deny`")),
    };
    let mut standings = Vec::new();
    for approval in site.gate.store().answer(ids, Approver::Proven(viewer.clone()), answer).await? {
        standings.push(Standing::of(&site, &viewer, &approval).await?);
    }
    Ok(Json(standings))
}

pub async fn allowances(State(site): State<Arc<Site>>) -> Result<Json<Vec<Allowance>>, HttpError> {
    Ok(Json(site.gate.store().allowances().await?))
}

pub async fn end_allowance(
    State(site): State<Arc<Site>>,
    Extension(Viewer(viewer)): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result<Json<Allowance>, HttpError> {
    let none = || HttpError::new(StatusCode::NOT_FOUND, format!("there is no allowance {id:.80?} in force"));
    site.gate.store().end_allowance(&id, viewer).await?.map(Json).ok_or_else(none)
}
