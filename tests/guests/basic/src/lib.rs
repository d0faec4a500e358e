//! The smallest useful tool, for tests and benchmarks of everything around it.

use toolward_sdk::{export, tool};

/// Returns the text it is given.
#[tool(risk = "safe", idempotent)]
fn echo(text: String) -> String {
    text
}

export!(echo);
