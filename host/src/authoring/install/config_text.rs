//! Edits the text of toolward.toml, and leaves the rest of it as its author wrote it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use anyhow::{Context, Result};
use toml_edit::{
    DocumentMut, InlineTable, Item, Table, TableLike, Value,
    visit_mut::{self, VisitMut},
};
use toolward_policy::text::BYTE_ORDER_MARK;
use toolward_runtime::Digest;

/// The keys of `[components.NAME]` that give a file something.
const GRANT_KEYS: [&str; 5] = ["files", "http", "env", "state", "tools"];

pub struct ConfigText {
    document: DocumentMut,
    has_bom: bool,
    has_crlf: bool,
    /// Later than the position of every table so far.
    end: isize,
}

impl ConfigText {
    pub fn parse(text: &str) -> Result<Self> {
        let document = text
            .trim_start_matches(BYTE_ORDER_MARK)
            .replace("\r\n", "\n")
            .parse()
            .context("toolward.toml is not TOML")?;
        let has_crlf = text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
        Ok(Self { document, has_bom: text.starts_with(BYTE_ORDER_MARK), has_crlf, end: text.len().cast_signed() })
    }

    fn get(&self, section: &str, name: &str, key: &str) -> Option<&Item> {
        self.document.get(section)?.get(name)?.get(key)
    }

    /// The kinds of capability that a component is granted.
    pub fn grants(&self, component: &str) -> Vec<&'static str> {
        GRANT_KEYS.into_iter().filter(|key| self.get("components", component, key).is_some()).collect()
    }

    pub fn component_names(&self) -> impl Iterator<Item = String> {
        let components = self.document.get("components").and_then(Item::as_table_like);
        components.into_iter().flat_map(TableLike::iter).map(|(name, _)| name.to_owned())
    }

    /// A component's `sha256`, for when the whole configuration cannot be read, as before its variables are set.
    pub fn pin(&self, component: &str) -> Result<Option<Digest>> {
        let Some(pin) = self.get("components", component, "sha256") else { return Ok(None) };
        let digest = pin.as_str().and_then(|pin| pin.trim_start_matches("sha256:").parse().ok());
        digest.map(Some).context("its `sha256` in toolward.toml is not a digest")
    }

    /// Removes `[SECTION.NAME]` and the tables under it. Returns whether it was there.
    pub fn remove(&mut self, section: &str, name: &str) -> bool {
        let entries = self.document.get_mut(section).and_then(Item::as_table_like_mut);
        let removed = entries.and_then(|entries| entries.remove(name));
        removed.map(|item| self.keep_comments(item)).is_some()
    }

    /// Removes the rules that are for this one tool. Returns how many there were.
    pub fn remove_rules(&mut self, tool: &str) -> usize {
        let Some(rules) = self.document.get_mut("rules").and_then(Item::as_array_of_tables_mut) else { return 0 };
        let is_its = |rule: &Table| rule.get("tool").and_then(Item::as_str) == Some(tool);
        let removed: toml_edit::ArrayOfTables = rules.iter().filter(|rule| is_its(rule)).cloned().collect();
        rules.retain(|rule| !is_its(rule));
        let count = removed.len();
        self.keep_comments(Item::ArrayOfTables(removed));
        count
    }

    /// The comments above a header belong to it in TOML's tree, but often end the section before. They are handed on
    /// to whatever follows it.
    fn keep_comments(&mut self, mut removed: Item) {
        let mut comments = BTreeMap::new();
        EachHeader(|position, table: &mut Table| drop(comments.insert(position, prefix(table))))
            .visit_item_mut(&mut removed);
        let mut positions = BTreeSet::new();
        EachHeader(|position, _: &mut Table| _ = positions.insert(position)).visit_document_mut(&mut self.document);
        for (position, comment) in comments.into_iter().rev().filter(|(_, comment)| comment.contains('#')) {
            let comment = format!("{}\n", comment.trim_end());
            let Some(&next) = positions.range(position..).next() else {
                let trailing = self.document.trailing().as_str().unwrap_or_default();
                self.document.set_trailing(format!("{comment}{trailing}"));
                continue;
            };
            let hand_on = |position, table: &mut Table| {
                if position == next {
                    let joined = format!("{comment}{}", prefix(table));
                    table.decor_mut().set_prefix(joined);
                }
            };
            EachHeader(hand_on).visit_document_mut(&mut self.document);
        }
    }

    pub fn set_component(&mut self, component: &str, key: &str, value: &str) -> Result<()> {
        self.set("components", component, key, value.into())
    }

    pub fn set_server_pins(&mut self, server: &str, pins: &BTreeMap<String, String>) -> Result<()> {
        let existing =
            self.document.get_mut("servers").and_then(|servers| servers.get_mut(server)?.as_table_like_mut());
        // The author may have spread the pins over lines, with comments.
        if let Some(table) = existing.and_then(|server| server.get_mut("pins")?.as_table_like_mut()) {
            let gone: Vec<String> =
                table.iter().map(|(tool, _)| tool.to_owned()).filter(|tool| !pins.contains_key(tool)).collect();
            gone.iter().for_each(|tool| drop(table.remove(tool)));
            pins.iter().for_each(|(tool, digest)| replace(table, tool, digest.into()));
            return Ok(());
        }
        self.set("servers", server, "pins", pins.iter().collect::<InlineTable>().into())
    }

    fn set(&mut self, section: &str, name: &str, key: &str, value: Value) -> Result<()> {
        let trailing = self.document.trailing().as_str().unwrap_or_default().to_owned();
        let is_blank = self.document.is_empty() && trailing.is_empty();
        let headless = || {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        };
        let entries = self.document.entry(section).or_insert_with(headless);
        let entries = entries.as_table_like_mut().with_context(|| format!("`{section}` is not a table"))?;
        if !entries.contains_key(name) {
            entries.insert(name, headless());
        }
        let entry = entries.get_mut(name).context("the table was not added")?;
        let new_header = entry.as_table_mut().filter(|table| table.is_implicit() && !table.is_dotted());
        let is_appended = new_header.is_some();
        // A new header goes after everything, the last comments too: a setting that is
        // commented out would otherwise come to stand under the wrong header.
        if let Some(table) = new_header {
            self.end += 1;
            table.set_implicit(false);
            table.set_position(Some(self.end));
            let gap = if is_blank {
                ""
            } else if trailing.is_empty() || trailing.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            table.decor_mut().set_prefix(trailing + gap);
        }
        replace(entry.as_table_like_mut().with_context(|| format!("`{section}.{name}` is not a table"))?, key, value);
        if is_appended {
            self.document.set_trailing("");
        }
        Ok(())
    }
}

/// Visits the tables that have a header in the text, each with its place among them.
struct EachHeader<F>(F);

impl<F: FnMut(isize, &mut Table)> VisitMut for EachHeader<F> {
    fn visit_table_mut(&mut self, table: &mut Table) {
        if let Some(position) = table.position().filter(|_| !table.is_implicit() && !table.is_dotted()) {
            (self.0)(position, table);
        }
        visit_mut::visit_table_mut(self, table);
    }
}

fn prefix(table: &Table) -> String {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned()
}

/// Keeps the comments above and beside a value.
fn replace(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) if old.is_str() && old.as_str() == value.as_str() => {}
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

impl fmt::Display for ConfigText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.document.to_string();
        f.write_str(if self.has_bom { BYTE_ORDER_MARK } else { "" })?;
        f.write_str(&if self.has_crlf { text.replace('\n', "\r\n") } else { text })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pinned(text: &str) -> String {
        let mut config = ConfigText::parse(text).unwrap();
        config.set_component("new", "sha256", "ab").unwrap();
        config.to_string()
    }

    #[test]
    fn a_new_section_follows_every_existing_line() {
        for text in [
            "# only a comment\n",
            "[components.old]\n# state = \"shared\"\n",
            "[components.old]\n# state = \"shared\"\n\n[limits]\ntime = \"1s\"\n",
            "[[components.new.http]]\nurl = \"https://example.com/*\"\n",
            "components.old.state = \"shared\"\n",
        ] {
            assert_eq!(pinned(text), format!("{text}\n[components.new]\nsha256 = \"ab\"\n"));
        }
        assert_eq!(pinned("# no line end"), "# no line end\n\n[components.new]\nsha256 = \"ab\"\n");
    }

    #[test]
    fn every_way_of_writing_a_table_can_be_pinned() {
        for text in [
            "components = {}",
            "components = { new = { state = \"shared\" } }",
            "components.new.state = \"shared\"",
            "[components]\nnew = { sha256 = \"00\" }",
            "[components]\nnew.state = \"shared\"",
        ] {
            let table: toml::Table = pinned(text).parse().unwrap();
            assert_eq!(table["components"]["new"]["sha256"].as_str(), Some("ab"), "{text}");
        }
    }
}
