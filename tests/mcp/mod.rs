//! Tests of the mcp.
