//! What is known of a model from its name: its limits, and what its cached tokens cost.

use rig_core::{
    catalog::{Catalog, ModelSpec},
    completion::Usage,
};

/// The context window assumed of a model of no known family.
pub const DEFAULT_WINDOW: u64 = 128_000;
/// What most providers charge for a cached token, as a share of a fresh one.
const DEFAULT_CACHE_READ_COST: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelFamily {
    Claude,
    Gpt,
    Gemini,
}

impl ModelFamily {
    /// Its maker's name in the library's catalog.
    fn vendor(self) -> &'static str {
        match self {
            Self::Claude => "anthropic",
            Self::Gpt => "openai",
            Self::Gemini => "gcp.gemini",
        }
    }
}

#[derive(Debug)]
pub struct ModelFacts {
    pub family: Option<ModelFamily>,
    /// False if the facts are borrowed from the newest of its family, or are defaults.
    pub is_listed: bool,
    pub window: u64,
    pub max_reply: Option<u64>,
    pub reads_images: bool,
    cache_read_cost: f64,
    cache_write_cost: f64,
}

impl ModelFacts {
    pub fn of(model: &str) -> Self {
        let name = ModelName::parse(model);
        let nearest = name.as_ref().and_then(ModelName::nearest_listed);
        let own = Catalog::builtin().resolve(&format!("openai/{model}"));
        let spec = own.or(nearest.as_ref().map(|(spec, _)| *spec));
        let prices = spec.and_then(|spec| spec.pricing).filter(|prices| prices.input > 0.0);
        Self {
            family: name.as_ref().map(|name| name.family),
            is_listed: own.is_some() || nearest.is_some_and(|(_, listed)| Some(listed) == name),
            window: spec.and_then(|spec| spec.context_window).map_or(DEFAULT_WINDOW, u64::from),
            max_reply: spec.and_then(|spec| spec.max_output_tokens).map(u64::from),
            reads_images: spec.is_none_or(|spec| spec.input.image),
            cache_read_cost: prices.and_then(|p| Some(p.cache_read? / p.input)).unwrap_or(DEFAULT_CACHE_READ_COST),
            cache_write_cost: prices.and_then(|p| Some(p.cache_write? / p.input)).unwrap_or(1.0),
        }
    }

    /// The tokens of a request and its reply, with cached ones at their cost.
    pub fn charge(&self, usage: &Usage) -> u64 {
        let read = usage.cached_input_tokens.unwrap_or(0);
        let written = usage.cache_creation_input_tokens.unwrap_or(0);
        let fresh = usage.input_tokens.unwrap_or(0).saturating_sub(read).saturating_sub(written);
        let cached = (read as f64 * self.cache_read_cost + written as f64 * self.cache_write_cost).round() as u64;
        fresh.saturating_add(cached).saturating_add(usage.output_tokens.unwrap_or(0))
    }
}

/// A name in parts, however a gateway spells it: `anthropic/claude-opus-5.5` is Claude, `opus`, 5.5.
#[derive(PartialEq)]
struct ModelName {
    family: ModelFamily,
    words: Vec<String>,
    version: Vec<u8>,
}

impl ModelName {
    fn parse(model: &str) -> Option<Self> {
        let model = model.to_lowercase();
        let mut parts = model.split(|c: char| !c.is_ascii_alphanumeric());
        let family = parts.find_map(|part| match part {
            "claude" => Some(ModelFamily::Claude),
            "gpt" => Some(ModelFamily::Gpt),
            "gemini" => Some(ModelFamily::Gemini),
            _ => None,
        })?;
        let mut name = Self { family, words: Vec::new(), version: Vec::new() };
        let is_date = |part: &&str| part.len() >= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
        for part in parts.take_while(|part| !is_date(part)) {
            match part.parse() {
                Ok(number) => name.version.push(number),
                Err(_) => name.words.push(part.to_owned()),
            }
        }
        // These are open models, which share only the name.
        (name.words.first().is_none_or(|word| word != "oss")).then_some(name)
    }

    /// This very model; or else the newest of its line, such as `opus`; or else the newest of its family.
    fn nearest_listed(&self) -> Option<(&'static ModelSpec, Self)> {
        let specs =
            Catalog::builtin().iter().filter(|spec| spec.provider.vendor() == self.family.vendor() && spec.tools);
        let listed = specs.filter_map(|spec| Some((spec, Self::parse(&spec.id)?)));
        listed.max_by_key(|(spec, name)| {
            let is_same_line = !self.words.is_empty() && name.words == self.words;
            (name == self, is_same_line, name.version.clone(), spec.context_window)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_is_taken_for_the_newest_of_its_family() {
        for name in ["claude-sonnet-9", "anthropic/claude-saga-9.1", "gpt-9-sol", "gpt-9", "models/gemini-9-xenon"] {
            let facts = ModelFacts::of(name);
            assert!(!facts.is_listed && facts.window >= 1_000_000 && facts.max_reply >= Some(64_000), "{name}");
        }
    }

    #[test]
    fn a_listed_model_has_its_own_limits_under_any_spelling() {
        for name in ["claude-haiku-4-5", "anthropic/claude-haiku-4.5", "claude-haiku-4-5-20251001", "o3"] {
            let facts = ModelFacts::of(name);
            assert!(facts.is_listed && facts.window == 200_000, "{name}: {facts:?}");
        }
        assert_eq!(ModelFacts::of("gpt-oss:20b").window, DEFAULT_WINDOW);
    }

    #[test]
    fn cached_tokens_count_at_their_price() {
        let usage = Usage::new().input_tokens(1110).cached_input_tokens(1000).cache_creation_input_tokens(100);
        assert_eq!(ModelFacts::of("claude-sonnet-5").charge(&usage.output_tokens(7)), 10 + 100 + 125 + 7);
    }
}
