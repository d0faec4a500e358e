//! Sessions, for the protocol versions that have them.
//!
//! The id itself says all that there is to know, so any replica can serve it and none keeps anything. It carries no
//! authority, which comes from each request's token.

use std::sync::Arc;

use toolward_policy::UserId;
use toolward_runtime::Digest;

const ELICITS: &str = "e";
const PLAIN: &str = "p";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HttpSession(Arc<str>);

impl HttpSession {
    pub fn begin(user: &UserId, elicits: bool) -> Self {
        let facts = format!("{}{:032x}", if elicits { ELICITS } else { PLAIN }, rand::random::<u128>());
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
        self.0.starts_with(ELICITS)
    }
}

fn owner(user: &UserId, facts: &str) -> Digest {
    Digest::of_parts(&[&user.as_str(), &facts])
}
