//! Stands in for `linux` on systems where no program can be confined.

use super::{
    StartError,
    launch::SandboxPlan,
    process::{Process, Sockets},
};

pub fn enter_if_asked() {}

pub(super) fn find_bubblewrap() -> Result<std::path::PathBuf, StartError> {
    Err(StartError::CannotConfine("this system is not Linux".to_owned()))
}

pub(super) async fn spawn(_: &SandboxPlan) -> Result<(Process, Option<Sockets>), StartError> {
    Err(StartError::CannotConfine("this system is not Linux".to_owned()))
}
