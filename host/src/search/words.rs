//! Turns names, descriptions and queries into the stems that are matched.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

const STOP_WORDS: [&str; 34] = [
    "a", "about", "am", "an", "and", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "has", "have",
    "how", "in", "into", "is", "it", "its", "of", "on", "or", "that", "the", "there", "this", "to", "what", "which",
    "with",
];

/// Words that a request and a tool's description use for the same thing.
const SYNONYMS: [&str; 12] = [
    "create add make new open start post publish",
    "delete remove drop erase clear",
    "list show all every browse",
    "get read fetch show view retrieve download",
    "update edit change modify set rename close",
    "search find query lookup",
    "diff compare",
    "user person people account someone who",
    "my me i mine myself authenticated current",
    "repo repository",
    "org organization organisation",
    "pr pull",
];

/// From here up, scripts such as Chinese put no spaces between words.
const FIRST_UNSPACED: char = '\u{2e80}';

/// Stems text, and each distinct word only once.
pub struct Stems {
    stemmer: Stemmer,
    /// `None` for a stop word.
    known: HashMap<String, Option<String>>,
}

impl Stems {
    pub fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), known: HashMap::new() }
    }

    pub fn of(&mut self, text: &str) -> Vec<String> {
        split_words(text).into_iter().filter_map(|word| self.stem(word)).collect()
    }

    fn stem(&mut self, word: &str) -> Option<String> {
        if let Some(stem) = self.known.get(word) {
            return stem.clone();
        }
        let lowered = word.to_lowercase();
        let stem = (!STOP_WORDS.contains(&lowered.as_str())).then(|| self.stemmer.stem(&lowered).into_owned());
        self.known.insert(word.to_owned(), stem.clone());
        stem
    }

    /// The stems of every group that has `stem`.
    pub fn synonyms(&mut self, stem: &str) -> Vec<String> {
        let groups = SYNONYMS.iter().map(|group| self.of(group));
        groups.filter(|group| group.iter().any(|member| member == stem)).flatten().collect()
    }
}

/// `listHTTPRoutes`, `list_http_routes` and `list HTTP routes` have the same three words.
fn split_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        let mut previous = None::<char>;
        for (at, c) in run.char_indices() {
            if previous.is_some_and(|previous| starts_word(previous, c, run.split_at(at + c.len_utf8()).1)) {
                words.extend(run.get(start..at));
                start = at;
            }
            previous = Some(c);
        }
        words.extend(run.get(start..));
    }
    words
}

fn starts_word(previous: char, c: char, rest: &str) -> bool {
    // The `s` of `URLs` is a plural, and no word of its own.
    let goes_on_in_lower_case = rest.starts_with(char::is_lowercase) && rest != "s";
    previous.max(c) >= FIRST_UNSPACED || (c.is_uppercase() && (!previous.is_uppercase() || goes_on_in_lower_case))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_joining_words_is_taken_apart() {
        assert_eq!(
            split_words("listHTTPRoutes get_URLs v2-Files"),
            "list HTTP Routes get URLs v2 Files".split(' ').collect::<Vec<_>>()
        );
        assert_eq!(split_words("größe 天气API"), ["größe", "天", "气", "API"]);
        assert_eq!(Stems::new().of("Lists the repositories"), Stems::new().of("listRepository"));
    }
}
