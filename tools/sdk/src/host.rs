//! The host's own imports.

use std::path::PathBuf;

use wasip2::filesystem::{preopens, types::Descriptor};

/// The folders that this call was granted, in the order of the grants. Needs `files:read` or `files:write`.
pub fn folders() -> Vec<PathBuf> {
    // The host also lists a root that has no rights, and only leads to the grants.
    let is_grant = |folder: &Descriptor| folder.get_flags().is_ok_and(|flags| !flags.is_empty());
    preopens::get_directories().into_iter().filter(|(folder, _)| is_grant(folder)).map(|(_, at)| at.into()).collect()
}

/// Tells clients that show it how far a long call has come.
pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    crate::bindings::toolward::tool::progress::report(done, total, message);
}

/// A key-value store that outlives the call. Needs `state:read` or `state:write`.
///
/// A call sees its own writes. They are kept only if it succeeds.
pub mod state {
    use serde::{Serialize, de::DeserializeOwned};

    use crate::{Failure, Result, bindings::toolward::tool::state as wit};

    /// Reads a value that [`set`] stored as JSON.
    pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
        Ok(get_bytes(key)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    pub fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result<()> {
        set_bytes(key, &serde_json::to_vec(value)?)
    }

    pub fn get_bytes(key: &str) -> Result<Option<Vec<u8>>> {
        wit::get(key).map_err(failure)
    }

    pub fn set_bytes(key: &str, value: &[u8]) -> Result<()> {
        wit::set(key, value).map_err(failure)
    }

    pub fn delete(key: &str) -> Result<()> {
        wit::delete(key).map_err(failure)
    }

    /// The keys that start with `prefix`, in byte order.
    pub fn keys(prefix: &str) -> Result<Vec<String>> {
        wit::keys(prefix).map_err(failure)
    }

    fn failure(error: wit::Error) -> Failure {
        match error {
            wit::Error::NotPermitted(message) | wit::Error::Quota(message) => Failure::Failed(message),
            wit::Error::Unavailable(message) => Failure::Retryable(message),
        }
    }
}

/// Calls to other tools, through the gate and as the same user. Needs `tool:NAME`.
pub mod tools {
    use std::fmt;

    use serde_json::Value;

    use crate::bindings::toolward::tool::tools as wit;

    #[derive(Clone, Debug)]
    pub struct Reply {
        pub text: String,
        pub structured: Option<Value>,
    }

    #[derive(Clone, Debug)]
    pub struct Error {
        /// The inner call's status, such as `denied`, `invalid` or `failed`.
        pub status: String,
        pub message: String,
    }

    impl fmt::Display for Error {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{}: {}", self.status, self.message)
        }
    }

    impl std::error::Error for Error {}

    pub fn call(name: &str, arguments: &Value) -> Result<Reply, Error> {
        let wit::Reply { text, structured } = wit::call(name, &arguments.to_string())
            .map_err(|wit::Error { status, message }| Error { status, message })?;
        let structured = structured.map(|json| serde_json::from_str(&json)).transpose();
        let structured = structured.map_err(|error| Error { status: "failed".into(), message: error.to_string() })?;
        Ok(Reply { text, structured })
    }
}

/// Messages for the operator. The model never sees them.
pub mod log {
    use crate::bindings::toolward::tool::log::{Level, log};

    pub fn debug(message: impl AsRef<str>) {
        log(Level::Debug, message.as_ref());
    }

    pub fn info(message: impl AsRef<str>) {
        log(Level::Info, message.as_ref());
    }

    pub fn warn(message: impl AsRef<str>) {
        log(Level::Warn, message.as_ref());
    }

    pub fn error(message: impl AsRef<str>) {
        log(Level::Error, message.as_ref());
    }
}
