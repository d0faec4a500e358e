//! Making, checking and installing tools.

pub mod inspect;
pub mod install;
pub mod project;
