//! The agent loop.
//!
//! `work.rs` is the loop, and `calls.rs` takes a reply's calls through the gate. Both act only by
//! adding entries to the transcript, from which `session.rs` derives all state, live or resumed.
//! Nothing here reads or draws on a terminal: that is the work of a [`frontend::Frontend`].

pub mod budget;
mod calls;
mod conversation;
pub mod frontend;
pub mod model;
mod question;
mod recovery;
pub mod report;
mod search;
pub mod session;
pub mod settings;
mod staged;
mod start;
mod step;
mod system_prompt;
pub mod totals;
pub mod transcript;
pub mod work;
