//! What a walk did not read, so that an empty result is never mistaken for a complete one.

use std::collections::BTreeMap;

const NAMES_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Binary,
    Unreadable,
    TooLarge,
    NotUtf8,
    /// The walk ended at this file.
    OutOfTime,
}

#[derive(Default)]
struct Names {
    first: Vec<String>,
    count: usize,
}

#[derive(Default)]
pub struct Skipped(BTreeMap<Reason, Names>);

impl Skipped {
    pub fn add(&mut self, reason: Reason, name: impl FnOnce() -> String) {
        let names = self.0.entry(reason).or_default();
        names.count += 1;
        if names.count <= NAMES_SHOWN {
            names.first.push(name());
        }
    }

    pub fn has(&self, reason: Reason) -> bool {
        self.0.contains_key(&reason)
    }

    /// Closing lines for the result, or nothing.
    pub fn note(&self) -> String {
        let mut note = String::new();
        for (reason, Names { first, count }) in &self.0 {
            let what = match reason {
                Reason::Binary => "Skipped as binary",
                Reason::Unreadable => "Skipped as unreadable",
                Reason::TooLarge => "Skipped as too large",
                Reason::NotUtf8 => "Not UTF-8, so only ASCII text was understood",
                Reason::OutOfTime => "Incomplete: time ran out. Files are taken in order of name, and the last was",
            };
            let more = if *count > NAMES_SHOWN { format!(" and {} more", count - NAMES_SHOWN) } else { String::new() };
            note.push_str(&format!("\n[{what}: {}{more}]", first.join(", ")));
        }
        note
    }
}
