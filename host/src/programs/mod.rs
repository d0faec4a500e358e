//! Runs ordinary programs with only what they were granted.
