//! Who calls, and by which way in.

use std::sync::Arc;

use globset::GlobSet;
use jiff::Timestamp;
use toolward_policy::{Autonomy, Config, UserId};

use super::random_id;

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

/// What the operator says for one job. It narrows what the configuration allows, and beats no rule.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub autonomy: Option<Autonomy>,
    pub tools: Option<GlobSet>,
    /// Denies a call that would wait for a person.
    pub deny_asks: bool,
    /// A yes in advance to what risk and taint would ask about these tools, as they were when the gate first loaded.
    pub allowed: Option<GlobSet>,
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
    /// Set for a session that all of a user's clients share until then.
    pub session_ends: Option<Timestamp>,
    /// Tells the turns of a chat apart, for `max_calls`.
    pub task: u64,
    /// Numbers the model's reply that holds this call. The model chose all the calls of one reply before it saw
    /// any of their results, so those results taint only later replies.
    pub reply: Option<u64>,
    pub via: Via,
    pub scope: Arc<Scope>,
    /// Someone is asked on the spot, so the webhook stays quiet unless a rule names approvers.
    pub attended: bool,
}

impl Caller {
    /// A caller in a new session.
    pub fn new(user: UserId, via: Via) -> Self {
        let session = random_id("s-", 12).into();
        Self {
            user,
            groups: Vec::new(),
            session,
            session_ends: None,
            task: 0,
            reply: None,
            via,
            scope: Arc::default(),
            attended: false,
        }
    }

    pub(crate) fn all_groups(&self, config: &Config) -> Vec<String> {
        self.groups.iter().chain(config.groups_of(&self.user)).cloned().collect()
    }
}
