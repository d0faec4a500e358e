//! Who calls, and what they ask for.

use std::sync::Arc;

use globset::GlobSet;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use toolward_policy::{Autonomy, Config, UserId};

use super::Gate;
use crate::{StoreError, store::random_id};

/// The way in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Command,
    /// The agent loop, where `max_calls` and `retries` have defaults.
    Agent,
    /// An MCP client, which is always tainted.
    Mcp,
    Undo,
}

/// How a command line narrows what the configuration allows. It can never widen it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub autonomy: Option<Autonomy>,
    pub tools: Option<GlobSet>,
    /// Denies a call that would wait for a person.
    pub deny_asks: bool,
}

impl Scope {
    pub fn autonomy(&self, config: &Config) -> Autonomy {
        self.autonomy.map_or(config.autonomy, |narrower| narrower.min(config.autonomy))
    }
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub user: UserId,
    /// From sign-in. The configuration's `[groups]` are added to these.
    pub groups: Vec<String>,
    pub session: Arc<str>,
    /// Tells the turns of a chat apart, for `max_calls`.
    pub task: u64,
    pub tainted: bool,
    pub via: Via,
    pub scope: Arc<Scope>,
    /// Someone is asked on the spot, so the webhook stays quiet unless a rule names approvers.
    pub attended: bool,
}

impl Caller {
    /// A caller in a new session.
    pub fn new(user: UserId, via: Via) -> Self {
        let (session, tainted) = (random_id("s-", 12).into(), via == Via::Mcp);
        Self { user, groups: Vec::new(), session, task: 0, tainted, via, scope: Arc::default(), attended: false }
    }

    pub(super) fn is_tainted(&self) -> bool {
        self.tainted || self.via == Via::Mcp
    }

    pub(super) fn all_groups(&self, config: &Config) -> Vec<String> {
        self.groups.iter().chain(config.groups_of(&self.user)).cloned().collect()
    }
}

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

#[derive(Clone, Debug)]
pub enum Arguments {
    /// As a model or a person wrote them.
    Text(String),
    Json(Value),
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

pub type ProgressSink = Arc<dyn Fn(Progress) + Send + Sync>;

#[derive(Clone)]
pub struct Request {
    pub tool: String,
    pub arguments: Arguments,
    /// Names the call within its session. A call that can change something starts at most once
    /// under one key: a repeat gets the first outcome, or `unknown`.
    pub key: Option<String>,
    /// The approval that this call resumes. It runs on that approval, or not at all.
    pub approval: Option<String>,
    pub cancel: CancellationToken,
    pub progress: Option<ProgressSink>,
}

impl Request {
    pub fn new(tool: impl Into<String>, arguments: Arguments) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            key: None,
            approval: None,
            cancel: CancellationToken::new(),
            progress: None,
        }
    }
}
