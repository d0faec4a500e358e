//! Python tools, and `run_python`.
