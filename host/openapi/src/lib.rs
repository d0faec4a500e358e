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
mod request;
mod response;
mod schema;
mod style;

pub use document::Document;
pub use error::{ArgumentError, DocumentError, OperationError, SchemaObjection};
pub use operation::{Operation, OperationOptions, SkippedOperation};
pub use request::{Endpoint, is_below};
pub use response::ResponseBody;
