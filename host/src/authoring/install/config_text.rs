//! Edits the text of toolward.toml, and leaves the rest of it as its author wrote it.

use std::{collections::BTreeMap, fmt};

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};
use toolward_policy::text::BYTE_ORDER_MARK;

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
