//! Slows a user whose calls keep being refused.
//!
//! Each such call is recorded and costs its sender nothing, so a client in a loop could fill the store's disk. Past
//! this rate a user's calls do not reach the gate, and so leave no record.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rmcp::{ErrorData, model::CallToolResponse};
use serde::Deserialize;
use toolward_policy::UserId;
use toolward_runtime::Status;

const AT_ONCE: u32 = 2000;
const THEN_ONE_IN: Duration = Duration::from_secs(1);

/// For each user who was lately refused: when their refusals will all have been paid off, at the steady rate.
#[derive(Default)]
pub struct RefusalRate(Mutex<HashMap<UserId, Instant>>);

impl RefusalRate {
    pub fn check(&self, user: &UserId) -> Result<(), ErrorData> {
        let owed = self.0.lock().get(user).map(|paid_off| paid_off.saturating_duration_since(Instant::now()));
        let Some(wait) = owed.and_then(|owed| owed.checked_sub(THEN_ONE_IN * AT_ONCE)) else { return Ok(()) };
        let why = format!(
            "over {AT_ONCE} calls by {user} were refused or left waiting in a short time; stop repeating them, and try \
             again in {} s",
            wait.as_secs() + 1
        );
        Err(ErrorData::invalid_request(why, None))
    }

    pub fn count(&self, user: &UserId, response: &CallToolResponse) {
        if has_run(response) {
            return;
        }
        let now = Instant::now();
        let mut users = self.0.lock();
        users.retain(|_, paid_off| *paid_off > now);
        *users.entry(user.clone()).or_insert(now) += THEN_ONE_IN;
    }
}

fn has_run(response: &CallToolResponse) -> bool {
    let CallToolResponse::Complete(result) = response else { return false };
    let status = result.meta.as_ref().and_then(|meta| Status::deserialize(meta.0.get("toolward/status")?).ok());
    !matches!(status, Some(Status::Denied | Status::Invalid | Status::Pending))
}
