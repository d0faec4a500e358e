//! Staged and applied changes to files.
