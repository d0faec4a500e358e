//! Keeps text from a tool or a model from acting on a terminal or a shell.

use std::borrow::Cow;

use toolward_policy::text::{escape, is_display_control, is_invisible, is_name_char};

/// Untrusted text with its control and bidirectional characters made visible. Lines and tabs stay.
pub fn plain(text: &str) -> Cow<'_, str> {
    escape(text, is_display_control)
}

/// The same JSON value, with every character that could hide or mislead written as an escape.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    escape(json, |c| c >= '\x7f' && is_invisible(c))
}

/// Untrusted text on one line, of at most `width` characters.
pub fn one_line(text: &str, width: usize) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = chars.by_ref().take(width).collect();
    format!("{}{}", plain(&start), if chars.next().is_some() { "…" } else { "" })
}

/// `word` as it must be typed in a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_bare = !word.is_empty() && word.chars().all(|c| is_name_char(c) || c.is_alphanumeric() || ":./".contains(c));
    if is_bare { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")).into() }
}
