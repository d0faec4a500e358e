//! REST APIs as tools, and finding tools.
