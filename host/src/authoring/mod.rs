//! Making, checking, testing and installing tools.

pub mod inspect;
pub mod install;
pub mod project;
pub mod testing;
