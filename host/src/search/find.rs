//! Answers `find_tools`.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::{Value, json};
use toolward_policy::text::{clip, start_of};
use toolward_runtime::{Catalog, Outcome, Status, Tool};

use super::{CALL_TOOL, FIND_TOOLS, index::SearchIndex, outline::outline_within};

const USUAL_RESULTS: usize = 5;
pub(super) const MAX_RESULTS: usize = 20;
const MAX_QUERY_BYTES: usize = 1000;

/// How much is shown of one tool.
struct Room {
    description_bytes: usize,
    schema_bytes: usize,
}

const AMONG_OTHERS: Room = Room { description_bytes: 500, schema_bytes: 2500 };
const ALONE: Room = Room { description_bytes: usize::MAX, schema_bytes: 40_000 };

/// Keeps the index of the last catalog that was searched. Most sessions never search, so it is built at first use.
#[derive(Default)]
pub struct ToolFinder(Mutex<Option<(Weak<Catalog>, Arc<SearchIndex>)>>);

impl ToolFinder {
    /// Only the tools that `is_offered` are found. It must be false for every tool that is hidden from the caller.
    pub fn find(&self, catalog: &Arc<Catalog>, is_offered: impl Fn(&Tool) -> bool, arguments: &Value) -> Outcome {
        let query = arguments.get("query").and_then(Value::as_str).map(str::trim).filter(|query| !query.is_empty());
        let Some(query) = query else {
            return Outcome::ended(Status::Invalid, format!("{FIND_TOOLS} needs `query`, a few words for one action"));
        };
        let limit = arguments.get("limit").and_then(Value::as_u64);
        let limit = limit.map_or(USUAL_RESULTS, |limit| limit.clamp(1, MAX_RESULTS as u64) as usize);
        let is_offered = |tool: &&Arc<Tool>| is_offered(tool);

        let named = catalog.tools.get(query).filter(is_offered);
        let index = self.index_of(catalog);
        // A name such as `search` is also a word, so others may follow the tool that has it.
        let is_also_a_word = query.chars().all(char::is_lowercase);
        let ranked = index.rank(start_of(query, MAX_QUERY_BYTES)).filter(is_offered);
        let others = ranked.filter(|tool| named.is_none() || (is_also_a_word && *tool.name != *query));
        let described = named.map(|tool| describe(tool, &ALONE)).into_iter();
        let tools: Vec<_> = described.chain(others.map(|tool| describe(tool, &AMONG_OTHERS))).take(limit).collect();

        let next = match tools.is_empty() {
            true => "No tool matches. Try other words.".to_owned(),
            false => format!(
                "Run one with {CALL_TOOL}. For all about one that is shortened, give {FIND_TOOLS} its exact name. \
                 If none fits, try other words."
            ),
        };
        let found = json!({ "tools": tools, "next": next });
        let outcome = Outcome::saying(Status::Ok, found.to_string());
        Outcome { structured: Some(found), ..outcome }
    }

    fn index_of(&self, catalog: &Arc<Catalog>) -> Arc<SearchIndex> {
        let mut kept = self.0.lock();
        if let Some((_, index)) = kept.as_ref().filter(|(indexed, _)| indexed.as_ptr() == Arc::as_ptr(catalog)) {
            return index.clone();
        }
        let index = Arc::new(SearchIndex::new(catalog.tools.values().filter(|tool| tool.policy.exposed)));
        *kept = Some((Arc::downgrade(catalog), index.clone()));
        index
    }
}

fn describe(tool: &Tool, room: &Room) -> Value {
    let outline = outline_within(tool.input_schema(), room.schema_bytes);
    json!({
        "name": &*tool.name,
        "description": clip(tool.description(), room.description_bytes),
        "input_schema": outline.as_ref().unwrap_or(tool.input_schema()),
        "shortened": outline.is_some() || tool.description().len() > room.description_bytes,
    })
}
