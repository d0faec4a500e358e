//! The name of the person on whose behalf a call is made.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 200;

/// A user's name. It is always usable as one segment of a path, so `{user}` cannot lead elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct UserId(Arc<str>);

impl UserId {
    /// For what is done outside any call.
    pub fn nobody() -> Self {
        Self("nobody".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for UserId {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_alphanumeric() || "._-@+|:=' ".contains(c);
        let edges_are_plain = !name.starts_with(['.', ' ']) && !name.ends_with(['.', ' ']);
        if (1..=MAX_BYTES).contains(&name.len()) && name.chars().all(allowed) && edges_are_plain {
            return Ok(Self(name.into()));
        }
        Err(format!(
            "{name:?} is not a user name: use up to {MAX_BYTES} bytes of letters, digits, spaces and . _ - @ + | : = ', \
             with no dot or space at either end"
        ))
    }
}

impl TryFrom<String> for UserId {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
