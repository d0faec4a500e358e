//! Finds what a path that does not exist may have meant.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::Folders;

const MAX_SUGGESTIONS: usize = 3;

impl Folders {
    /// A closing line that names near paths, or nothing. The same path in another granted folder is near too.
    pub(crate) fn suggestion(&self, missing: &Path) -> String {
        let Some(relative) = self.granted.iter().find_map(|folder| missing.strip_prefix(folder).ok()) else {
            return String::new();
        };
        let mut found: Vec<PathBuf> = self.granted.clone();
        for name in relative {
            let name = name.to_string_lossy();
            found = found.iter().flat_map(|folder| self.nearest(folder, &name)).collect();
            found.truncate(MAX_SUGGESTIONS * self.granted.len());
        }
        // Quoting spells out the characters that look like others, such as a narrow space.
        let quoted: Vec<String> = found.iter().take(MAX_SUGGESTIONS).map(|path| quote(&self.show(path))).collect();
        if quoted.is_empty() { String::new() } else { format!("\nDid you mean {}?", quoted.join(" or ")) }
    }

    /// The entries of `folder` that are nearest to `name`, if any is near.
    fn nearest(&self, folder: &Path, name: &str) -> Vec<PathBuf> {
        let wanted = folded(name);
        let entries = self.open_folder(folder).and_then(|folder| folder.entries()).unwrap_or_default();
        let distance = |candidate: &str| {
            let candidate = folded(candidate);
            let lacks_extension = candidate.rsplit_once('.').is_some_and(|(stem, _)| stem == wanted);
            if lacks_extension { 1 } else { strsim::osa_distance(&candidate, &wanted) }
        };
        let distances: Vec<usize> = entries.iter().map(|entry| distance(&entry.name)).collect();
        let limit = (wanted.chars().count() / 4).clamp(1, 3);
        let least = distances.iter().copied().min().filter(|least| *least <= limit);
        let nearest = entries.iter().zip(distances).filter(|(_, distance)| Some(*distance) == least);
        nearest.map(|(entry, _)| folder.join(&entry.name)).collect()
    }
}

/// Evens out letter case, the ways to write an accent, and the kinds of space.
fn folded(name: &str) -> String {
    name.nfkd().flat_map(char::to_lowercase).collect()
}

/// As a JSON string, which a model can copy into its next call.
fn quote(path: &str) -> String {
    let spelt = |c: char| match c {
        c if c.is_whitespace() && c != ' ' => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    toolward_sdk::Value::from(path).to_string().chars().map(spelt).collect()
}
