//! The agent loop.
//!
//! `work.rs` is the loop, and `calls.rs` takes a reply's calls through the gate. Both act only by
//! adding entries to the transcript, from which `session.rs` derives all state, live or resumed.

mod calls;
mod conversation;
mod healing;
pub mod model;
pub mod person;
mod progress;
pub mod report;
mod screen;
pub mod session;
pub mod settings;
mod start;
pub mod transcript;
pub mod work;
