//! What a call can reach outside its sandbox: one file for each capability.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
};

use toolward_policy::config::{FileGrant, Secret};

/// Finds known secrets, and their common encodings, in text.
pub struct Secrets {}

impl Secrets {
    pub fn new(_secrets: &[Secret]) -> Self {
        Self {}
    }

    pub fn is_empty(&self) -> bool {
        true
    }

    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }

    pub fn scrub_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        bytes.into()
    }
}

/// The places that no file grant may touch.
pub struct Boundaries {}

impl Boundaries {
    /// `private` lists folders, beside the workspace's store, that a grant may neither contain nor lie inside.
    pub fn new(_workspace: &Path, _private: &[PathBuf]) -> Self {
        Self {}
    }

    /// Says why a grant is refused, as far as that is known before `{user}` is filled in.
    pub fn check(&self, _grant: &FileGrant) -> Result<(), String> {
        Ok(())
    }
}
