//! Other names for the tools and arguments whose own a provider would refuse.

use std::collections::HashSet;

use serde_json::{Map, Value};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Copy)]
pub struct NameRules {
    /// Every name starts with a letter or `_`.
    pub starts_with_letter: bool,
    /// What an argument's name may hold besides ASCII letters and digits. `None` if it may be anything.
    pub argument_punctuation: Option<&'static str>,
}

impl NameRules {
    pub const ANY: Self = Self { starts_with_letter: false, argument_punctuation: None };
    /// For a gateway, which may pass the request on to any provider.
    pub const STRICTEST: Self = Self { starts_with_letter: true, argument_punctuation: Some("_") };

    pub fn for_tools<'a>(self, names: impl Iterator<Item = &'a str> + Clone) -> Aliases {
        self.aliases(names, "_-")
    }

    pub fn for_arguments<'a>(self, names: impl Iterator<Item = &'a str> + Clone) -> Aliases {
        self.argument_punctuation.map(|punctuation| self.aliases(names, punctuation)).unwrap_or_default()
    }

    fn aliases<'a>(self, names: impl Iterator<Item = &'a str> + Clone, punctuation: &str) -> Aliases {
        let mut taken: HashSet<String> = names.clone().map(str::to_owned).collect();
        let mut pairs = Vec::new();
        for name in names {
            let legal = self.legal_form(name, punctuation);
            if legal == name {
                continue;
            }
            let numbered = (pairs.len() + 2..).map(|number| format!("{legal:.56}_{number}"));
            let alias = [legal.clone()].into_iter().chain(numbered).find(|alias| taken.insert(alias.clone()));
            pairs.extend(alias.map(|alias| (name.to_owned(), alias)));
        }
        Aliases(pairs)
    }

    fn legal_form(self, name: &str, punctuation: &str) -> String {
        let chars = name.chars().map(|c| if c.is_ascii_alphanumeric() || punctuation.contains(c) { c } else { '_' });
        let mut chars = chars.peekable();
        let starts_well = chars.peek().is_some_and(|c| !self.starts_with_letter || c.is_alphabetic() || *c == '_');
        (!starts_well).then_some('_').into_iter().chain(chars).take(MAX_NAME_CHARS).collect()
    }
}

/// Pairs of a real name and the name that is sent. Most names need none.
#[derive(Default)]
pub struct Aliases(Vec<(String, String)>);

impl Aliases {
    pub fn sent<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.iter().find(|(real, _)| real == name).map_or(name, |(_, sent)| sent)
    }

    pub fn real<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.iter().find(|(_, sent)| sent == name).map_or(name, |(real, _)| real)
    }

    pub fn with_sent_keys(&self, fields: Map<String, Value>) -> Map<String, Value> {
        fields.into_iter().map(|(key, value)| (self.sent(&key).to_owned(), value)).collect()
    }

    /// `None` if an argument is given under both of its names.
    pub fn with_real_keys(&self, fields: &Map<String, Value>) -> Option<Map<String, Value>> {
        let real: Map<_, _> = fields.iter().map(|(key, value)| (self.real(key).to_owned(), value.clone())).collect();
        (real.len() == fields.len()).then_some(real)
    }
}
