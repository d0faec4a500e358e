//! What a session has done to files.

use std::sync::Arc;

use axum::{Json, extract::State};
use http::StatusCode;
use serde_json::{Map, Value, json};
use toolward_runtime::{
    FilesDescription,
    changes::{ChangeError, ChangeState},
};

use super::parameters::Parameters;
use crate::server::web::{HttpError, Site};

impl From<ChangeError> for HttpError {
    fn from(error: ChangeError) -> Self {
        tracing::warn!("{error}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the changes to files cannot be read; the server's log says why")
    }
}

/// The net changes in each state that has any.
pub async fn of_session(State(site): State<Arc<Site>>, mut parameters: Parameters) -> Result<Json<Value>, HttpError> {
    let session = parameters.text("session").ok_or_else(|| HttpError::bad_request("give a `session`"))?;
    parameters.finish()?;
    let session = session.replace('\0', " ");
    let changes = site.gate.file_changes();
    let catalog = site.gate.catalog().await;
    let mut by_state = Map::new();
    for state in [ChangeState::Staged, ChangeState::Applied, ChangeState::Undone, ChangeState::Discarded] {
        let set = changes.of_session(&session, &[state]).await?;
        if !set.is_empty() {
            let shown = FilesDescription::of_set(&set, &[], changes, Some(&catalog.secrets)).await?;
            by_state.insert(state.to_string(), json!(shown));
        }
    }
    Ok(Json(by_state.into()))
}
