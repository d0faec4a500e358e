//! The types that describe a call, which every other folder shares.

mod caller;
mod declared;
mod digest;
mod id;
pub mod json;
mod lint;
mod outcome;
mod progress;
mod readings;
mod run;
pub(crate) mod schema;
mod sealed;
mod secrets;

pub use caller::{Caller, Scope, Via};
pub use declared::{Content, Failure, FailureKind, Output, ToolInfo};
pub use digest::Digest;
pub use id::random_id;
pub use lint::{RESERVED_NAMES, lint_info};
pub(crate) use lint::{check_declaration, compile_schemas};
pub(crate) use outcome::{Exceeded, Interruption};
pub use outcome::{HttpRecord, Limit, MAX_RESULT_BYTES, Outcome, Status, Usage};
pub use progress::{Progress, ProgressSink};
pub(crate) use readings::Readings;
pub use run::{Run, RunEnding};
pub use schema::{SchemaError, check_schema, resolve as resolve_schema_reference};
pub(crate) use sealed::Sealed;
pub use secrets::{Secrets, StreamScrubber};
