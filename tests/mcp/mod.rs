//! MCP both ways: `serve` on stdio and HTTP, and other servers behind the gate.

pub mod serving;
mod stdio;
