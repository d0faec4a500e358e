//! toolward's runtime, for embedders: every call goes through [`Gate::call`].

pub mod capabilities;
mod catalog;
mod federation;
mod gate;
pub mod json;
mod outcome;
pub mod sandbox;
pub mod store;
mod tool;

pub use catalog::{Catalog, Problem, RESERVED_NAMES, Tool, component_files, lint_info};
pub use federation::Federation;
pub use gate::{
    Arguments, Caller, Compensation, Explanation, Gate, JoinError, Options, Permit, Progress, ProgressSink, Request,
    Scope, Via,
};
pub use outcome::{HttpRecord, Limit, MAX_RESULT_BYTES, Outcome, Status, Usage};
pub use store::{Store, StoreError};
pub use tool::{Content, Digest, Failure, FailureKind, Output, ToolInfo};
