//! Sessions, for the protocol versions that have them.
//!
//! The id itself says all that there is to know, so any replica can serve it and none keeps anything. It carries no
//! authority, which comes from each request's token.

use std::sync::Arc;

use toolward_policy::UserId;
use toolward_runtime::Digest;

/// What a client does with a question for its user. Its letter starts the session's id.
#[derive(Clone, Copy)]
pub enum Dialogs {
    None,
    Shown,
    MayDeclineUnseen,
}

impl Dialogs {
    fn letter(self) -> char {
        match self {
            Self::None => 'p',
            Self::Shown => 'e',
            Self::MayDeclineUnseen => 'u',
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HttpSession(Arc<str>);

impl HttpSession {
    pub fn begin(user: &UserId, dialogs: Dialogs) -> Self {
        let facts = format!("{}{:032x}", dialogs.letter(), rand::random::<u128>());
        Self(format!("{facts}.{}", owner(user, &facts)).into())
    }

    /// `None` if the session is not this user's.
    pub fn resume(user: &UserId, id: &str) -> Option<Self> {
        let (facts, digest) = id.split_once('.')?;
        (digest.parse() == Ok(owner(user, facts))).then(|| Self(id.into()))
    }

    pub fn id(&self) -> &str {
        &self.0
    }

    /// Whether the client said that it can put a question to its user.
    pub fn elicits(&self) -> bool {
        !self.0.starts_with(Dialogs::None.letter())
    }

    pub fn declines_unseen(&self) -> bool {
        self.0.starts_with(Dialogs::MayDeclineUnseen.letter())
    }
}

fn owner(user: &UserId, facts: &str) -> Digest {
    Digest::of_parts(&[&user.as_str(), &facts])
}
