//! Ranks the passages of the granted folders by BM25. There is no index to go stale: each call reads the files.

mod passages;
mod terms;

use std::{io::BufRead, ops::ControlFlow};

use encoding_rs::{Encoding, UTF_8};
use folders::{Deadline, Folders, Reason, Visit};
use terms::{Counts, Query};
use toolward_sdk::{Context, Failure, Result, tool};

const MAX_TEXT_MIB: usize = 24;
const MAX_FILE_BYTES: usize = 32 << 20;
/// How soon a repeated term stops adding to a score, and how much a long passage is discounted.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

struct Candidate {
    /// Its source, then its text.
    entry: String,
    counts: Counts,
}

/// Finds passages in the local documents, with their sources.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
fn query_knowledge_base(
    #[schemars(length(min = 1, max = 2000))] query: String,
    #[schemars(range(min = 1, max = 20))] limit: Option<usize>,
    context: &Context,
) -> Result<String> {
    let folders = Folders::granted()?;
    let mut query = Query::parse(&query).ok_or_else(|| Failure::invalid("the query has no words to look for"))?;
    let (mut candidates, mut passage_count, mut total_length, mut bytes) = (Vec::new(), 0, 0, 0);

    let skipped = folders.walk(&folders.resolve_or_all(None)?, &Deadline::of(context), |file, skipped| {
        let path = file.path;
        let mut report = |reason| skipped.add(reason, || folders.show(path));
        let content = read(file).map_err(&mut report).unwrap_or_default();
        let (text, _, has_errors) = UTF_8.decode(&content);
        if has_errors {
            report(Reason::NotUtf8);
        }
        bytes += text.len();
        if bytes > MAX_TEXT_MIB << 20 {
            return ControlFlow::Break(());
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        for passage in passages::split(&text) {
            let counts = query.count(&[&name, passage.heading, &passage.text]);
            passage_count += 1;
            total_length += counts.length;
            if !counts.of_terms.is_empty() {
                let heading =
                    if passage.heading.is_empty() { String::new() } else { format!(" ({})", passage.heading) };
                let (first, last) = passage.lines;
                let entry = format!("{}:{first}-{last}{heading}\n{}", folders.show(path), passage.text.trim());
                candidates.push(Candidate { entry, counts });
            }
        }
        ControlFlow::Continue(())
    })?;
    if bytes > MAX_TEXT_MIB << 20 {
        return Err(Failure::fatal(format!(
            "the knowledge base has over {MAX_TEXT_MIB} MiB of text: grant less of it"
        )));
    }

    let ranked = rank(&query, &candidates, passage_count as f64, total_length as f64);
    let entries = ranked.iter().take(limit.unwrap_or(5)).zip(1..).map(|(entry, place)| format!("[{place}] {entry}"));
    let found = entries.collect::<Vec<_>>().join("\n\n");
    Ok(format!("{}{}", if found.is_empty() { "No passage matches. Try other words." } else { &found }, skipped.note()))
}

fn read(file: &Visit<'_>) -> Result<Vec<u8>, Reason> {
    let mut file = file.open().map_err(|_| Reason::Unreadable)?;
    let start = file.fill_buf().map_err(|_| Reason::Unreadable)?;
    if Encoding::for_bom(start).is_none() && folders::is_binary(start) {
        return Err(Reason::Binary);
    }
    let mut bytes = Vec::new();
    let is_whole = file.read_up_to(MAX_FILE_BYTES, &mut bytes).map_err(|_| Reason::Unreadable)?;
    if is_whole { Ok(bytes) } else { Err(Reason::TooLarge) }
}

fn rank<'a>(query: &Query, candidates: &'a [Candidate], passage_count: f64, total_length: f64) -> Vec<&'a str> {
    let mut passages_with = vec![0.0_f64; query.weights.len()];
    for &(term, _) in candidates.iter().flat_map(|candidate| &candidate.counts.of_terms) {
        passages_with[term] += 1.0;
    }
    let score = |counts: &Counts| -> f64 {
        let relative_length = counts.length as f64 * passage_count / total_length;
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_length);
        let of_term = |&(term, count): &(usize, f64)| {
            let rarity = ((passage_count - passages_with[term] + 0.5) / (passages_with[term] + 0.5)).ln_1p();
            query.weights[term] * rarity * count / (count + damping)
        };
        counts.of_terms.iter().map(of_term).sum()
    };
    let mut scored: Vec<_> = candidates.iter().map(|candidate| (score(&candidate.counts), &*candidate.entry)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, entry)| entry).collect()
}

toolward_sdk::export!(query_knowledge_base);
