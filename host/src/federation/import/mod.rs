//! Turns the servers of another MCP client into `[servers]` sections.
//!
//! The file may be a stranger's. Nothing in it is started, and all that it could reach is listed for the person.

mod client_file;
mod section;
mod values;

pub use client_file::{ClientFile, usual_files};
pub use section::{Choices, ImportedServer, Importer};
