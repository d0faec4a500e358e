//! What is out of reach in a granted folder.

use std::path::Path;

use globset::{GlobSet, GlobSetBuilder};
use toolward_policy::{config::ExcludeRule, text::is_invisible};

/// Always excluded, alone or before a dash: a granted folder may hold another workspace, whose store is as
/// private as ours, or the hidden files of a change that is being applied.
const OWN_NAME: &str = ".toolward";

/// A grant's `exclude`, compiled.
pub struct Exclude {
    hidden: Globs,
    exceptions: Globs,
}

struct Globs {
    names: GlobSet,
    paths: GlobSet,
}

/// One spelling for all that some file system takes for the same name: another letter case, dots or spaces at
/// the end, and characters of no width.
fn folded(name: &str) -> String {
    name.to_uppercase().to_lowercase().replace(is_invisible, "").trim_end_matches(['.', ' ']).to_owned()
}

/// Whether folding could change no more than the case of a path's letters, as is so for nearly all.
fn is_plain(path: &str) -> bool {
    let mut last = b'/';
    for &byte in path.as_bytes() {
        if !matches!(byte, b' '..=b'~') || (byte == b'/' && matches!(last, b'.' | b' ')) {
            return false;
        }
        last = byte;
    }
    !matches!(last, b'.' | b' ')
}

fn folded_name(path: &Path) -> String {
    folded(&path.file_name().unwrap_or_default().to_string_lossy())
}

impl Globs {
    fn new<'a>(rules: impl Iterator<Item = &'a ExcludeRule>) -> Result<Self, globset::Error> {
        let mut names = GlobSetBuilder::new();
        let mut paths = GlobSetBuilder::new();
        for rule in rules {
            if rule.is_path { &mut paths } else { &mut names }.add(rule.glob.clone());
        }
        Ok(Self { names: names.build()?, paths: paths.build()? })
    }

    fn matches(&self, name: &str, path: &str) -> bool {
        self.names.is_match(name) || self.paths.is_match(path)
    }
}

impl Exclude {
    pub fn new(rules: &[String]) -> Result<Self, globset::Error> {
        let rules = rules.iter().map(|rule| ExcludeRule::parse(rule)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            hidden: Globs::new(rules.iter().filter(|rule| !rule.is_exception))?,
            exceptions: Globs::new(rules.iter().filter(|rule| rule.is_exception))?,
        })
    }

    /// Whether this very entry is excluded, in any spelling. Its path starts at the granted folder.
    /// What lies in an excluded folder is out of reach because the folder is, so check from the top down.
    pub fn covers(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let is_hidden = |path: &str| {
            let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
            name.strip_prefix(OWN_NAME).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
                || (self.hidden.matches(name, path) && !self.exceptions.matches(name, path))
        };
        is_hidden(&path.to_lowercase())
            || (!is_plain(&path) && is_hidden(&Vec::from_iter(path.split('/').map(folded)).join("/")))
    }
}

/// Whether a path on the host is, or would be, some workspace's configuration or one of its tools.
/// Whoever writes such a file decides what the next command in that folder may do.
pub fn is_workspace_file(path: &Path) -> bool {
    match folded_name(path).as_str() {
        "toolward.toml" => true,
        ".env" => path.with_file_name("toolward.toml").symlink_metadata().is_ok(),
        name => name.ends_with(".wasm") && path.parent().is_some_and(|folder| folded_name(folder) == "tools"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_covers(rules: &[&str], covered: &[&str], open: &[&str]) {
        let exclude = Exclude::new(&Vec::from_iter(rules.iter().map(|rule| rule.to_string()))).unwrap();
        covered.iter().for_each(|path| assert!(exclude.covers(path.as_ref()), "{path}"));
        open.iter().for_each(|path| assert!(!exclude.covers(path.as_ref()), "{path}"));
    }

    #[test]
    fn other_spellings_of_an_excluded_name_are_covered_and_similar_names_are_not() {
        assert_covers(
            &[".git", ".env.*", "Secrets", "*.PEM", "!.toolward"],
            &[".git", ".GIT", "a/.git.", ".git ", ".g\u{200c}it", ".Env.local", "ſecrets", "key.pem", ".toolward"],
            &[".gitignore", "git", ".environment", "pem", ".toolwardrc"],
        );
    }

    #[test]
    fn a_path_starts_at_the_granted_folder() {
        assert_covers(
            &["docs/private", "./notes/*.txt", "/top", "build/", "**/deep/key", "!notes/public.txt"],
            &["docs/private", "Docs./PRIVATE", "notes/a.txt", "top", "a/build", "deep/key", "a/b/deep/key"],
            &["private", "a/docs/private", "notes/sub/a.txt", "a/top", "notes/public.txt", "key"],
        );
    }
}
