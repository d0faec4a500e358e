//! toolward's runtime, for embedders: every call goes through [`Gate::call`].

mod call;
mod catalog;
pub mod changes;
mod fair_share;
mod gate;
pub mod sandbox;
pub mod store;

pub use call::*;
pub use catalog::{Catalog, GateOptions, Problem, SourceKind, SourceListing, Tool, ToolProvider, component_files};
pub use fair_share::{FairShare, Portion};
pub use gate::*;
pub use sandbox::Permit;
pub use store::{Store, StoreError};
