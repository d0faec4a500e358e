//! Keeping the store.
