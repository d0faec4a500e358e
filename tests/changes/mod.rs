//! Changes to files.
