//! Confined servers and commands.
