//! Drives the real binary, with components built from source and servers on loopback.
#![allow(
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod agent;
mod apis;
mod authoring;
mod bundled;
mod changes;
mod console;
mod gate;
mod javascript;
mod mcp;
mod programs;
mod python;
mod sandbox;
mod store;
mod support;
