//! Globs, and the rules of `.gitignore` files.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// A glob with no slash matches a name at any depth. One with a slash matches the whole relative path.
pub fn glob_matches(glob: &str, relative: &Path) -> bool {
    let subject = if glob.contains('/') { relative.as_os_str() } else { relative.file_name().unwrap_or_default() };
    fast_glob::glob_match(glob.trim_start_matches("./").trim_start_matches('/'), subject.as_encoded_bytes())
}

pub struct Rule {
    folder: PathBuf,
    glob: String,
    ignores: bool,
    folders_only: bool,
}

pub fn rules_of(folder: &Path) -> Vec<Rule> {
    let text = fs::read_to_string(folder.join(".gitignore")).unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    let rule = |line: &str| Rule {
        folder: folder.to_owned(),
        glob: line.trim_start_matches('!').trim_end_matches('/').to_owned(),
        ignores: !line.starts_with('!'),
        folders_only: line.ends_with('/'),
    };
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(rule).collect()
}

/// The last rule that matches decides.
pub fn is_ignored(rules: &[Rule], path: &Path, is_folder: bool) -> bool {
    let matches = |rule: &&Rule| {
        (is_folder || !rule.folders_only)
            && path.strip_prefix(&rule.folder).is_ok_and(|relative| glob_matches(&rule.glob, relative))
    };
    rules.iter().rev().find(matches).is_some_and(|rule| rule.ignores)
}
