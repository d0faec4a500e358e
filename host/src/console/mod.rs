//! The approval console.
