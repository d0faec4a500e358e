//! Tests of the authoring.
