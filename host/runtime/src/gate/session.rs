//! Sessions: joining one by name, and tainting it.

use toolward_policy::UserId;

use super::Gate;
use crate::{
    call::{Caller, Via},
    store::{StoreError, Taint},
};

#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("{0:?} is not a session id: use 1 to 200 characters, with no control characters")]
    BadId(String),
    #[error("the session {0} belongs to another user; choose another id, or act as that user")]
    NotYours(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Gate {
    /// A caller in the named session. A new session becomes this user's.
    pub async fn caller(&self, user: UserId, session: &str, via: Via) -> Result<Caller, JoinError> {
        if !(1..=200).contains(&session.len()) || session.contains(char::is_control) {
            return Err(JoinError::BadId(format!("{session:.200}")));
        }
        let owner = self.store().join_session(session, user.as_str()).await?;
        if owner != user.as_str() {
            return Err(JoinError::NotYours(session.to_owned()));
        }
        Ok(Caller { session: session.into(), ..Caller::new(user, via) })
    }

    /// Notes that the session's model is shown untrusted text which did not come through the gate.
    ///
    /// The results of calls need no such note: the gate keeps and reads their taint itself.
    pub async fn taint(&self, caller: &Caller) -> Result<(), StoreError> {
        self.store().taint(Taint { reply: None, ..Taint::of(caller) }).await
    }
}
