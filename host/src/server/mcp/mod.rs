//! Offers the gate's tools to MCP clients, on stdio and over HTTP.

mod approval;
mod call;
mod envelope;
mod handler;
pub mod http;
mod limits;
mod listing;
mod progress;
mod question;
mod refusal_rate;
mod registry;
mod results;
mod server;
pub mod stdio;

pub use handler::Handler;
pub use server::McpServer;
