//! Stores on the PostgreSQL server that `TOOLWARD_TEST_POSTGRES` names.

use std::process::Command;

/// The URL of a new, empty schema.
pub fn fresh_store() -> String {
    let server = std::env::var("TOOLWARD_TEST_POSTGRES").expect("TOOLWARD_TEST_POSTGRES should be a postgres:// URL");
    let schema = format!("test_{:x}", rand::random::<u64>());
    let created = Command::new("psql").args([&server, "-qc", &format!("CREATE SCHEMA {schema}")]).status();
    assert!(created.expect("psql should be installed").success());
    format!("{server}?options=-csearch_path%3D{schema}")
}
