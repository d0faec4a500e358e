//! Puts a call's arguments into a command's words, so that a value is never an option or another word.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::variables::Variables;

/// Programs read a word that starts with `-` as an option, and many read `@FILE` as a file of options.
const OPTION_STARTS: [char; 2] = ['-', '@'];

#[derive(Debug, PartialEq)]
pub enum ArgumentError {
    LooksLikeOption(String),
    NotAWord(String),
}

impl fmt::Display for ArgumentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LooksLikeOption(name) => {
                write!(f, "`{name}` may not start with `-` or `@`, which the program would read as an option")
            }
            Self::NotAWord(name) => write!(f, "`{name}` must be text without NUL, a number, or true or false"),
        }
    }
}

impl std::error::Error for ArgumentError {}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Word(Vec<WordPart>);

#[derive(Clone, Debug, Serialize)]
enum WordPart {
    Text(String),
    Argument(String),
}

/// The name in `{name}` at the start of `text`, and what follows it.
fn placeholder(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.strip_prefix('{')?.split_once('}')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(crate::text::is_name_char);
    is_name.then_some((name, rest))
}

impl Word {
    /// Variables are expanded last, so braces in their values mean nothing.
    pub fn parse(written: &str, variables: &mut Variables<'_>) -> Result<Self, String> {
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut rest = written;
        while let Some(next) = rest.chars().next() {
            let escaped = rest.strip_prefix('{').and_then(placeholder);
            if let Some((name, after)) = escaped.and_then(|(name, after)| Some((name, after.strip_prefix('}')?))) {
                text.push_str(&format!("{{{name}}}"));
                rest = after;
            } else if let Some((name, after)) = placeholder(rest).filter(|_| !text.ends_with('$')) {
                parts.push(WordPart::Text(std::mem::take(&mut text)));
                parts.push(WordPart::Argument(name.to_owned()));
                rest = after;
            } else {
                text.push(next);
                rest = rest.split_at(next.len_utf8()).1;
            }
        }
        parts.push(WordPart::Text(text));
        for part in &mut parts {
            if let WordPart::Text(text) = part {
                variables.expand_argument(text)?;
            }
        }
        Ok(Self(parts))
    }

    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            WordPart::Argument(name) => Some(name.as_str()),
            WordPart::Text(_) => None,
        })
    }

    pub fn fixed(&self) -> Option<&str> {
        match self.0.as_slice() {
            [WordPart::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn is_one_argument(&self) -> bool {
        matches!(self.0.as_slice(), [WordPart::Text(before), _, WordPart::Text(after)] if before.is_empty() && after.is_empty())
    }

    /// One word, or one for each item of an array.
    pub fn fill<'a>(
        &self,
        value_of: &impl Fn(&str) -> Option<&'a Value>,
        may_be_option: &impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, ArgumentError> {
        match self.arguments().next().and_then(value_of) {
            Some(Value::Array(items)) => {
                items.iter().map(|item| self.join(&|_: &str| Some(item), may_be_option)).collect()
            }
            _ => Ok(vec![self.join(value_of, may_be_option)?]),
        }
    }

    fn join<'a>(
        &self,
        value_of: &impl Fn(&str) -> Option<&'a Value>,
        may_be_option: &impl Fn(&str) -> bool,
    ) -> Result<String, ArgumentError> {
        let mut word = String::new();
        // The argument that has a say in whether this word is an option, and in which one.
        let mut leader = None;
        for part in &self.0 {
            match part {
                WordPart::Text(text) => word.push_str(text),
                WordPart::Argument(name) => {
                    let text = match value_of(name) {
                        Some(Value::String(text)) if !text.contains('\0') => text.clone(),
                        Some(value @ (Value::Number(_) | Value::Bool(_))) => value.to_string(),
                        _ => return Err(ArgumentError::NotAWord(name.clone())),
                    };
                    let is_count = word == "-" && value_of(name).is_some_and(Value::is_u64);
                    if is_open(&word) && !is_count && !may_be_option(name) {
                        leader = leader.or(Some(name));
                    }
                    word.push_str(&text);
                }
            }
        }
        match leader {
            Some(name) if word.starts_with(OPTION_STARTS) => Err(ArgumentError::LooksLikeOption(name.clone())),
            _ => Ok(word),
        }
    }
}

/// Whether what follows `start` could still name an option. After `--name=` or `-n`, only a value can follow.
fn is_open(start: &str) -> bool {
    matches!(start, "" | "-") || (start.starts_with("--") && !start.contains('='))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::Config;

    fn words(command: &str, arguments: &str, given: &Value) -> Result<Vec<String>, String> {
        let text = format!("[commands.c]\ndescription = \"d\"\ncommand = {command}\narguments = {{ {arguments} }}");
        let config = Config::parse(&text, &|_| Some("{a}".into())).map_err(|error| error.message)?;
        let command = &config.commands["c"];
        let rest = command.words_for(given.as_object().unwrap()).map_err(|error| error.to_string())?;
        Ok([command.program.command.clone(), rest].concat())
    }

    #[test]
    fn absent_arguments_take_their_default_or_their_group_away() {
        let command = r#"["p", ["-k", "{a}"], "-{n}", "{b}", "${V}", "{{a}}", "HEAD@{1}"]"#;
        let arguments = r#"a = { type = "string", optional = true }, n = { type = "integer", default = 5 }, b = { type = "array" }"#;
        assert_eq!(words(command, arguments, &json!({ "b": [] })).unwrap(), ["p", "-5", "{a}", "{a}", "HEAD@{1}"]);
        let all = words(command, arguments, &json!({ "a": "x y", "n": 7, "b": ["1", "2 3"] })).unwrap();
        assert_eq!(all[..6], ["p", "-k", "x y", "-7", "1", "2 3"]);
        assert!(words(command, arguments, &json!({ "b": ["1", "-2"] })).unwrap_err().contains("may not start"));
    }

    #[test]
    fn only_a_value_that_the_operator_wrote_may_be_an_option() {
        let arguments = r#"a = { type = "string", enum = ["--stat"] }"#;
        assert_eq!(words(r#"["p", "{a}"]"#, arguments, &json!({ "a": "--stat" })).unwrap(), ["p", "--stat"]);
    }

    #[test]
    fn a_command_that_cannot_be_safe_is_refused() {
        for (command, cause) in [
            (r#"["{a}"]"#, "the first word"),
            (r#"["/bin/bash", "-lc", "echo {a}"]"#, "shell code"),
            (r#"["p", "{aa}"]"#, "not in `arguments`"),
            (r#"["p"]"#, "no word"),
        ] {
            let error = words(command, r#"a = { type = "string" }"#, &json!({})).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_value_is_never_an_option_or_another_word(
            word in prop::sample::select(vec!["{a}{b}", "{a}-{b}", "-{a}{b}", "--{a}={b}", "--x={a}{b}", "x{a}{b}"]),
            a in "[-@ a\n{}]{0,3}",
            b in "[-@ a\n{}]{0,3}",
        ) {
            let arguments = r#"a = { type = "string" }, b = { type = "string" }"#;
            let filled = words(&format!("[\"p\", \"{word}\"]"), arguments, &json!({ "a": a, "b": b }));
            if word.starts_with("--x=") || word.starts_with('x') {
                prop_assert_eq!(filled.unwrap(), ["p".to_owned(), format!("{}{a}{b}", word.split('{').next().unwrap())]);
            } else if let Ok(filled) = filled {
                prop_assert!(filled.len() == 2 && !filled[1].starts_with(['-', '@']), "{filled:?}");
            }
        }
    }
}
