//! What a session has done to files.

use std::sync::Arc;

use axum::{Json, extract::State};
use http::StatusCode;
use serde_json::{Map, Value, json};
use toolward_runtime::changes::{ChangeError, ChangeState};

use super::parameters::Parameters;
use crate::server::web::{HttpError, Site};

const MAX_DIFF_BYTES: usize = 2 << 20;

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
        if set.is_empty() {
            continue;
        }
        let files = changes.summary(&set).await?;
        let diff = changes.diff(&set, MAX_DIFF_BYTES).await?;
        let folder = set.folder().to_string_lossy();
        let shown = json!({ "folder": folder, "files": files, "diff": catalog.secrets.scrub(&diff) });
        by_state.insert(state.to_string(), shown);
    }
    Ok(Json(by_state.into()))
}
