//! Keeps text from a tool or a model from acting on a terminal or a shell.

use std::{borrow::Cow, fmt::Write};

use toolward_policy::text::{is_display_control, is_invisible, is_name_char};

/// Writes each `unsafe_char` as JSON would escape it. `\r\n` is only a line's end, and stays.
fn escape(text: &str, unsafe_char: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&unsafe_char) {
        return text.into();
    }
    let (mut escaped, mut chars) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(c) = chars.next() {
        if !unsafe_char(c) || (c == '\r' && chars.peek() == Some(&'\n')) {
            escaped.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
    }
    escaped.into()
}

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
