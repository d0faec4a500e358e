//! Ranks tools for a query, by BM25 over their names and descriptions.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use toolward_runtime::Tool;

use super::words::Stems;

/// What a word counts for in the source's and the tool's name, in the description's first line, and in the rest.
const FIELD_WEIGHTS: [f64; 3] = [2.0, 2.0, 0.5];
/// BM25's usual `k1` and `b`.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// What a synonym of a query's word counts for, or a longer word such as `reviewer` for `review`.
const RELATED_WEIGHT: f64 = 0.7;
const MIN_PREFIX_BYTES: usize = 4;
/// An API has many operations on one thing. The one that is meant has little in its first line that the query lacks.
const COVERED_HEADING_BONUS: f64 = 2.0;

pub struct SearchIndex {
    tools: Vec<IndexedTool>,
    /// For each stem, the position of each tool that has it, and how much of it that tool has.
    postings: BTreeMap<String, Vec<(usize, f64)>>,
}

struct IndexedTool {
    tool: Arc<Tool>,
    heading: Vec<String>,
}

fn fields_of(tool: &Tool, stems: &mut Stems) -> [Vec<String>; 3] {
    let description = tool.description().trim_start();
    let (heading, rest) = description.split_once('\n').unwrap_or((description, ""));
    [stems.of(&format!("{} {}", tool.source, tool.name)), stems.of(heading), stems.of(rest)]
}

impl SearchIndex {
    pub fn new<'a>(tools: impl Iterator<Item = &'a Arc<Tool>>) -> Self {
        let mut stems = Stems::new();
        let all: Vec<_> = tools.map(|tool| (tool, fields_of(tool, &mut stems))).collect();
        let mut mean_lengths = [0.0; 3];
        for (_, fields) in &all {
            for (mean, field) in mean_lengths.iter_mut().zip(fields) {
                *mean += field.len() as f64 / all.len() as f64;
            }
        }
        let mut index = Self { tools: Vec::new(), postings: BTreeMap::new() };
        for (position, (tool, fields)) in all.into_iter().enumerate() {
            let mut amounts = HashMap::<&String, f64>::new();
            for ((field, weight), mean) in fields.iter().zip(FIELD_WEIGHTS).zip(mean_lengths) {
                let each = weight / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * field.len() as f64 / mean);
                field.iter().for_each(|stem| *amounts.entry(stem).or_default() += each);
            }
            for (stem, amount) in amounts {
                index.postings.entry(stem.clone()).or_default().push((position, amount));
            }
            let [_, heading, _] = fields;
            index.tools.push(IndexedTool { tool: tool.clone(), heading });
        }
        index
    }

    /// Every tool that matches some word of the query, best first.
    pub fn rank(&self, query: &str) -> impl Iterator<Item = &Arc<Tool>> {
        let mut stems = Stems::new();
        let mut scores = BTreeMap::<usize, f64>::new();
        let mut asked_for = BTreeSet::new();
        for stem in BTreeSet::from_iter(stems.of(query)) {
            let mut forms = stems.synonyms(&stem);
            forms.extend(self.longer_forms(&stem).cloned());
            forms.push(stem.clone());
            for (position, score) in self.best_matches(&stem, &forms) {
                *scores.entry(position).or_default() += score;
            }
            asked_for.extend(forms);
        }
        let scored = scores.into_iter().filter_map(|(position, score)| {
            let IndexedTool { tool, heading } = self.tools.get(position)?;
            Some((tool, score * (1.0 + COVERED_HEADING_BONUS * self.covered_share(heading, &asked_for))))
        });
        let mut ranked: Vec<_> = scored.collect();
        ranked.sort_by(|(_, first), (_, second)| second.total_cmp(first));
        ranked.into_iter().map(|(tool, _)| tool)
    }

    fn longer_forms<'a>(&'a self, stem: &'a str) -> impl Iterator<Item = &'a String> {
        let following = self.postings.range(stem.to_owned()..).map(|(form, _)| form);
        following.take_while(move |form| stem.len() >= MIN_PREFIX_BYTES && form.starts_with(stem))
    }

    /// Each tool's score for one word of the query, by the best of the forms that the tool has.
    fn best_matches(&self, stem: &str, forms: &[String]) -> HashMap<usize, f64> {
        let mut best = HashMap::<usize, f64>::new();
        for form in forms {
            // A rare stand-in says no more than the word that was asked for.
            let rarity = self.rarity(form).min(self.rarity(stem));
            let weight = if form == stem { rarity } else { rarity * RELATED_WEIGHT };
            for (position, amount) in self.postings.get(form).into_iter().flatten() {
                let score = best.entry(*position).or_default();
                *score = score.max(weight * amount / (SATURATION + amount));
            }
        }
        best
    }

    fn covered_share(&self, heading: &[String], asked_for: &BTreeSet<String>) -> f64 {
        let whole: f64 = heading.iter().map(|stem| self.rarity(stem)).sum();
        let covered: f64 = heading.iter().filter(|stem| asked_for.contains(*stem)).map(|stem| self.rarity(stem)).sum();
        if heading.is_empty() { 0.0 } else { covered / whole }
    }

    /// BM25's inverse document frequency, which is always above zero.
    fn rarity(&self, stem: &str) -> f64 {
        let having = self.postings.get(stem).map_or(0, Vec::len) as f64;
        (1.0 + (self.tools.len() as f64 - having + 0.5) / (having + 0.5)).ln()
    }
}
