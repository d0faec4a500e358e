//! Joins a named session.

use toolward_policy::UserId;

use super::Gate;
use crate::{
    call::{Caller, Via},
    store::StoreError,
};

#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("{0:?} is not a session id: use 1 to 200 characters, with no control characters")]
    BadId(String),
    #[error("the session {0} belongs to another user; choose another id, or give its user with --user")]
    NotYours(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Gate {
    /// A caller in the named session, with its present taint. A new session becomes this user's.
    pub async fn caller(&self, user: UserId, session: &str, via: Via) -> Result<Caller, JoinError> {
        if !(1..=200).contains(&session.len()) || session.contains(char::is_control) {
            return Err(JoinError::BadId(format!("{session:.200}")));
        }
        let (owner, tainted) = self.store().join_session(session, &user).await?;
        if owner != user.as_str() {
            return Err(JoinError::NotYours(session.to_owned()));
        }
        Ok(Caller { session: session.into(), tainted, ..Caller::new(user, via) })
    }
}
