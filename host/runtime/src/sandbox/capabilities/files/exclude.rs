//! The names in a granted folder that are out of reach.

use globset::{Glob, GlobSet};
use toolward_policy::text::is_invisible;

pub(super) struct Exclude(GlobSet);

impl Exclude {
    pub fn new(globs: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        // A granted folder may hold another workspace, whose store is as private as ours.
        for glob in globs.iter().map(String::as_str).chain([".toolward"]) {
            set.add(Glob::new(&glob.to_lowercase())?);
        }
        set.build().map(Self)
    }

    /// Also covers the spellings that some file system takes for the same name: another letter case,
    /// dots or spaces at the end, and characters of no width.
    pub fn covers(&self, name: &str) -> bool {
        let lower = name.to_lowercase();
        let folded = name.to_uppercase().to_lowercase().replace(is_invisible, "");
        let folded = folded.trim_end_matches(['.', ' ']);
        self.0.is_match(&lower) || (folded != lower && self.0.is_match(folded))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_of_an_excluded_name_are_covered_and_similar_names_are_not() {
        let exclude = Exclude::new(&[".git", ".env.*", "Secrets", "*.PEM"].map(String::from)).unwrap();
        for name in [".git", ".GIT", ".git.", ".git ", ".g\u{200c}it", ".Env.local", "ſecrets", "key.pem", ".toolward"]
        {
            assert!(exclude.covers(name), "{name}");
        }
        for name in [".gitignore", "git", ".environment", "pem"] {
            assert!(!exclude.covers(name), "{name}");
        }
    }
}
