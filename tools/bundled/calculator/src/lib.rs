//! Arithmetic that is exact where it can be, and says so where it is not.

mod decimal;
mod functions;
mod number;
mod parser;
mod tokens;

use toolward_sdk::{Failure, Result, export, tool};

/// Evaluates an arithmetic expression.
#[tool(risk = "safe", idempotent)]
fn calculator(
    /// Such as (2 + 3) * 4 ^ 2 or sqrt(2).
    #[schemars(length(max = 50_000))]
    expression: String,
) -> Result<String> {
    parser::evaluate(&expression).and_then(|number| decimal::write(&number)).map_err(Failure::invalid)
}

export!(calculator);
