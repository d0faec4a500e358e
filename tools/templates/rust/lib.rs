use toolward_sdk::{Failure, Result, export, tool};

/// Repeats a text, and says how many words it has.
#[tool(name = "{{name}}", risk = "safe", idempotent)]
fn count_words(
    /// The text whose words to count.
    text: String,
) -> Result<String> {
    match text.split_whitespace().count() {
        0 => Err(Failure::invalid("the text has no words")),
        words => Ok(format!("{text} (words: {words})")),
    }
}

export!(count_words);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_counted_and_a_text_without_any_is_refused() {
        assert_eq!(count_words("hello there".into()), Ok("hello there (words: 2)".into()));
        assert!(matches!(count_words(" ".into()), Err(Failure::InvalidInput(_))));
    }
}
