//! Names for tools and arguments that every model provider takes.

use sha2::{Digest, Sha256};
use toolward_policy::text::{is_name_char, start_of};

pub(crate) const MAX_NAME_BYTES: usize = 64;
const DIGEST_DIGITS: usize = 6;

/// The name of an operation's tool, of at most `max_bytes`. With no id, `GET /pets/{id}` is `get_pets_by_id`.
pub(crate) fn tool_name(id: Option<&str>, method: &str, path: &str, max_bytes: usize) -> String {
    let from_id = id.map(|id| replace_others(id, is_name_char)).filter(|name| !name.is_empty());
    let from_path = || replace_others(&format!("{method}/{}", path.replace('{', "/by/")), is_name_char);
    shorten(from_id.unwrap_or_else(from_path), max_bytes)
}

/// The name of a parameter's argument: `filter[state]` is `filter_state`.
pub(crate) fn argument_name(parameter: &str) -> String {
    shorten(replace_others(parameter, |c| is_name_char(c) || c == '.'), MAX_NAME_BYTES)
}

/// Puts one `_` for each run of other characters, and none at either end.
fn replace_others(text: &str, is_kept: fn(char) -> bool) -> String {
    text.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// A name that is cut ends in a digest of the whole, so it stays its own whatever else the document holds.
fn shorten(name: String, max_bytes: usize) -> String {
    if name.len() <= max_bytes {
        return name;
    }
    let digest = hex::encode(Sha256::digest(&name));
    format!("{}_{digest:.DIGEST_DIGITS$}", start_of(&name, max_bytes.saturating_sub(DIGEST_DIGITS + 1)))
}
