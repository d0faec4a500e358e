//! Thinking that a server leaves in a reply's text, between `<think>` tags.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// What a reply says once it has done thinking.
pub fn without_thinking(reply: &str) -> &str {
    if let Some(thinking) = reply.trim_start().strip_prefix(OPEN) {
        return thinking.split_once(CLOSE).map_or("", |(_, said)| said.trim_start());
    }
    // Some templates put the opening tag in the prompt, so that only the closing one comes, on a line of its own.
    match reply.split_once("\n</think>\n") {
        Some((thinking, said)) if !thinking.contains(OPEN) && !thinking.contains("```") => said.trim_start(),
        _ => reply,
    }
}

/// Leaves a leading block of thinking out of streamed text.
pub enum ThinkingFilter {
    /// The text so far may yet become the opening tag.
    AtStart(String),
    /// Holds what may be the start of the closing tag.
    InThinking(String),
    InAnswer,
}

impl ThinkingFilter {
    pub fn new() -> Self {
        Self::AtStart(String::new())
    }

    /// Returns what may be shown now.
    pub fn push(&mut self, piece: &str) -> String {
        match std::mem::replace(self, Self::InAnswer) {
            Self::InAnswer => piece.to_owned(),
            Self::AtStart(held) => {
                let text = held + piece;
                if let Some(rest) = text.trim_start().strip_prefix(OPEN) {
                    *self = Self::InThinking(String::new());
                    return self.push(rest);
                }
                if !OPEN.starts_with(text.trim_start()) {
                    return text;
                }
                *self = Self::AtStart(text.trim_start().to_owned());
                String::new()
            }
            Self::InThinking(held) => {
                let mut text = held + piece;
                if let Some((_, said)) = text.split_once(CLOSE) {
                    return said.to_owned();
                }
                *self =
                    Self::InThinking(text.split_off(text.floor_char_boundary(text.len().saturating_sub(CLOSE.len()))));
                String::new()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_left_out_wherever_the_stream_splits_it() {
        for (reply, said) in [(" <think>2 < 3 é</think>Five.", "Five."), ("<thin air> <think>", "<thin air> <think>")]
        {
            assert_eq!(without_thinking(reply), said);
            for at in (0..reply.len()).filter(|at| reply.is_char_boundary(*at)) {
                let mut filter = ThinkingFilter::new();
                assert_eq!(filter.push(&reply[..at]) + &filter.push(&reply[at..]), said);
            }
        }
    }

    #[test]
    fn a_closing_tag_alone_ends_thinking_only_on_its_own_line() {
        assert_eq!(without_thinking("Two and three.\n</think>\n\nFive."), "Five.");
        assert_eq!(without_thinking("Close it with </think> there."), "Close it with </think> there.");
    }
}
