//! Turns an OpenAPI document into tools, their arguments into requests, and responses into results.
//!
//! Nothing here reads a file or opens a connection, so no `$ref` is ever fetched.

mod body;
mod document;
mod error;
mod multipart;
mod names;
mod operation;
mod parameter;
mod path;
mod request;
mod response;
mod routes;
mod schema;
mod style;

pub use document::Document;
pub use error::{ArgumentError, DocumentError, OperationError, SchemaObjection};
pub use operation::{DerivedOperations, Operation, OperationOptions, SkippedOperation};
pub use request::Endpoint;
pub use response::ResponseBody;
pub use routes::{Routes, is_below};
