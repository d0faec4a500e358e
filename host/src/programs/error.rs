//! Why a program did not start. For the operator, since it names paths of the host.

use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("there is no program {0:?} on the PATH; `command` is a program or a list, not a shell line")]
    NotOnPath(String),
    #[error("{0} cannot be started: {1}")]
    CannotRun(PathBuf, io::Error),
    #[error(
        "it cannot be confined here: {0}\nEither install bubblewrap 0.12 or later, on a Linux with user namespaces \
         and Landlock, or add `sandbox = false` to its section to run it with all your rights"
    )]
    CannotConfine(String),
    #[error("its `files` cannot be granted: {0}")]
    BadFolder(String),
    #[error("{0} holds over {1} things that must be hidden from it, one by one; grant a smaller folder")]
    TooManyMasks(PathBuf, usize),
    #[error("{0}. Install it yourself and name its program in `command`, or add `sandbox = false`")]
    UnsupportedPackage(String),
    #[error("{0} could not be installed. Its installer's last output:\n{1}")]
    NotInstalled(String, String),
    #[error("its sandbox could not be set up: {0}")]
    Io(#[from] io::Error),
}
