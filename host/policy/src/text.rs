//! The few facts about characters that the whole host shares.

use std::{borrow::Cow, fmt::Write};

/// What some editors put at the start of a UTF-8 file.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn without_byte_order_mark(text: &str) -> &str {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// The characters that every model provider takes in a tool's name, and that TOML takes in a bare key.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub fn is_tool_name(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(is_name_char)
}

/// Characters that command a terminal, or reorder the text round them.
pub fn is_display_control(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t'))
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Characters of no width that scripts and emoji need, to join letters or to choose their shapes.
pub fn is_shaping(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{34f}' | '\u{180e}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
}

/// Every character that a program reads and a person does not see.
pub fn is_invisible(c: char) -> bool {
    is_display_control(c)
        || is_shaping(c)
        || matches!(c, '\u{115f}' | '\u{1160}' | '\u{200b}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}')
        || matches!(c, '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}')
}

/// As much of the start of `text` as fits in `max_bytes`.
pub fn start_of(text: &str, max_bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(max_bytes)).0
}

/// The start of `text`, with an ellipsis if there was more.
pub fn clip(text: &str, max_bytes: usize) -> String {
    let start = start_of(text, max_bytes);
    if start.len() == text.len() { start.to_owned() } else { format!("{start}…") }
}

/// Writes each `unsafe_char` as JSON would escape it. `\r\n` is only a line's end, and stays.
pub fn escape(text: &str, unsafe_char: impl Fn(char) -> bool) -> Cow<'_, str> {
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
