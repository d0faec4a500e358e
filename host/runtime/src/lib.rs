//! toolward's runtime, for embedders: every call goes through [`Gate::call`].

mod call;
mod catalog;
pub mod changes;
mod gate;
pub mod sandbox;
pub mod store;

pub use call::*;
pub use catalog::{Catalog, Federation, GateOptions, Problem, Tool, component_files};
pub use gate::*;
pub use sandbox::Permit;
pub use store::{Store, StoreError};
