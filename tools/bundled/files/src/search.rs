use std::ops::ControlFlow;

use folders::{Folders, glob_matches};
use regex::Regex;
use toolward_sdk::{Failure, Result, tool};

use crate::MAX_RESULT_BYTES;

const MAX_MATCHES: usize = 200;
/// Of a longer line, only this much around the match is shown.
const MAX_LINE_BYTES: usize = 300;

/// Finds the lines in files that match a regular expression.
#[tool(risk = "safe", idempotent, needs = ["files:read"])]
pub fn search_files(
    /// Start it with (?i) to ignore case.
    #[schemars(length(min = 1, max = 2000))]
    pattern: String,
    path: Option<String>,
    /// Only files such as *.rs.
    glob: Option<String>,
) -> Result<String> {
    let regex = Regex::new(&pattern).map_err(|error| {
        Failure::invalid(format!("{error}\nTo match a symbol as it is, put a backslash before it."))
    })?;
    let folders = Folders::granted()?;
    let glob = glob.filter(|glob| !glob.is_empty());
    let (mut found, mut count) = (String::new(), 0);

    let skipped = folders.walk(&folders.resolve_or_all(path.as_deref())?, |path, relative, skipped| {
        let is_wanted = glob.as_ref().is_none_or(|glob| glob_matches(glob, relative));
        let text = is_wanted.then(|| skipped.read(&folders, path)).flatten().unwrap_or_default();
        for (index, line) in text.lines().enumerate() {
            let Some(hit) = regex.find(line) else { continue };
            if count == MAX_MATCHES || found.len() > MAX_RESULT_BYTES {
                found.push_str("[There are more. Narrow the pattern, the path or the glob.]");
                return ControlFlow::Break(());
            }
            count += 1;
            found.push_str(&format!("{}:{}: {}\n", folders.show(path), index + 1, excerpt(line, hit.start())));
        }
        ControlFlow::Continue(())
    })?;
    let found = if count == 0 { "No matches, outside what .gitignore names." } else { found.trim_end() };
    Ok(format!("{found}{}", skipped.note()))
}

fn excerpt(line: &str, at: usize) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let start = line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 3));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    format!("{}{}{}", if start > 0 { "…" } else { "" }, &line[start..end], if end < line.len() { "…" } else { "" })
}
