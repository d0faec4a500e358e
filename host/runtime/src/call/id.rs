//! Random ids.

/// `prefix` and `digits` random hexadecimal digits, up to 32.
pub fn random_id(prefix: &str, digits: usize) -> String {
    let mut id = format!("{prefix}{:032x}", rand::random::<u128>());
    id.truncate(prefix.len() + digits);
    id
}
