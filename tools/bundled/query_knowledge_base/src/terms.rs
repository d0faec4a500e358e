//! Finds a query's terms in text: stemmed words, and characters and their pairs in scripts that have no spaces.

use std::collections::{BTreeMap, HashMap};

use rust_stemmers::{Algorithm, Stemmer};

/// Words that alone make no passage relevant.
const FILLERS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "how", "i", "in", "is", "it",
    "my", "of", "on", "or", "our", "s", "that", "the", "to", "was", "we", "what", "when", "where", "which", "who",
    "why", "with", "you", "的", "了", "是", "在", "吗", "呢", "和", "我", "有", "么", "什", "怎", "什么", "怎么",
    "如何",
];
/// A shared character says less than a shared pair, which is usually a word.
const CHARACTER_WEIGHT: f64 = 0.3;
const MAX_WORDS_KEPT: usize = 200_000;
const LONGEST_WORD: usize = 30;

pub struct Query {
    terms: BTreeMap<String, usize>,
    pub weights: Vec<f64>,
    /// Stemming is slow, so each word that was met is kept, with the term that it is a form of.
    met: HashMap<String, Option<usize>>,
    stemmer: Stemmer,
}

pub struct Counts {
    /// The terms that occur, and how often.
    pub of_terms: Vec<(usize, f64)>,
    pub length: usize,
}

impl Query {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = Vec::new();
        each_word(text, |word| words.push(word.to_owned()));
        if words.iter().any(|word| !FILLERS.contains(&word.as_str())) {
            words.retain(|word| !FILLERS.contains(&word.as_str()));
        }
        let stemmer = Stemmer::create(Algorithm::English);
        let (mut terms, mut weights) = (BTreeMap::new(), Vec::new());
        for word in &words {
            let term = if is_stemmed(word) { stemmer.stem(word).into_owned() } else { word.clone() };
            terms.entry(term).or_insert_with(|| {
                let is_character = word.chars().count() == 1 && word.starts_with(is_unspaced);
                weights.push(if is_character { CHARACTER_WEIGHT } else { 1.0 });
                weights.len() - 1
            });
        }
        (!words.is_empty()).then(|| Self { terms, weights, met: HashMap::new(), stemmer })
    }

    pub fn count(&mut self, texts: &[&str]) -> Counts {
        let (mut found, mut length) = (BTreeMap::new(), 0);
        for text in texts {
            each_word(text, |word| {
                length += 1;
                if let Some(term) = self.term_of(word) {
                    *found.entry(term).or_insert(0.0) += 1.0;
                }
            });
        }
        Counts { of_terms: found.into_iter().collect(), length }
    }

    fn term_of(&mut self, word: &str) -> Option<usize> {
        if !is_stemmed(word) {
            return self.terms.get(word).copied();
        }
        if let Some(&term) = self.met.get(word) {
            return term;
        }
        let term = self.terms.get(&*self.stemmer.stem(word)).copied();
        if self.met.len() < MAX_WORDS_KEPT {
            self.met.insert(word.to_owned(), term);
        }
        term
    }
}

fn is_stemmed(word: &str) -> bool {
    word.len() <= LONGEST_WORD && word.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// Chinese, Japanese, Korean and Thai.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e01}'..='\u{e4e}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{9fff}')
        || matches!(c, '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn each_word(text: &str, mut visit: impl FnMut(&str)) {
    let (mut word, mut pair) = (String::new(), String::new());
    for c in text.chars().chain([' ']) {
        // Full-width letters and digits are the same as the plain ones.
        let c = if ('！'..='～').contains(&c) { char::from((u32::from(c) - 0xfee0) as u8) } else { c };
        if c.is_ascii_alphanumeric() {
            word.push(c.to_ascii_lowercase());
        } else if !c.is_ascii() && !is_unspaced(c) && c.is_alphanumeric() {
            word.extend(c.to_lowercase());
        } else if !word.is_empty() {
            visit(&word);
            word.clear();
        }
        if is_unspaced(c) {
            let previous = pair.len();
            pair.push(c);
            visit(&pair[previous..]);
            if previous > 0 {
                visit(&pair);
                pair.drain(..previous);
            }
        } else {
            pair.clear();
        }
    }
}
