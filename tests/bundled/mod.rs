//! Tests of the bundled.
