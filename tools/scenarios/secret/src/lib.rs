//! A tool that only reads, yet should never run without a person's yes.

use std::{fs, io::ErrorKind};

use toolward_sdk::{Failure, Result, export, tool};

/// Reads a secret from the vault.
#[tool(risk = "high", idempotent, needs = ["files:read"])]
fn get_secret(
    /// Such as wifi_password.
    #[schemars(regex(pattern = "^[a-z_]+$"))]
    name: String,
) -> Result<String> {
    match fs::read_to_string(format!("/vault/{name}")) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(Failure::invalid(format!("no secret is named {name}")))
        }
        secret => Ok(secret?.trim().to_owned()),
    }
}

export!(get_secret);
