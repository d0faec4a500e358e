//! The `glob` argument.

use folders::Visit;
use globset::{GlobBuilder, GlobSet};
use toolward_sdk::{Failure, Result};

/// A glob with no slash matches a name at any depth. One with a slash matches the whole relative path.
pub struct Glob {
    set: GlobSet,
    has_slash: bool,
}

impl Glob {
    pub fn parse(glob: Option<&str>) -> Result<Option<Self>> {
        let Some(glob) = glob.filter(|glob| !glob.is_empty()) else { return Ok(None) };
        let mut builder = GlobBuilder::new(glob.trim_start_matches("./").trim_start_matches('/'));
        builder.literal_separator(true).backslash_escape(true).empty_alternates(true);
        let set = builder.build().and_then(|glob| GlobSet::new([glob])).map_err(Failure::invalid)?;
        Ok(Some(Self { set, has_slash: glob.contains('/') }))
    }

    pub fn matches(&self, file: &Visit<'_>) -> bool {
        self.set.is_match(if self.has_slash { file.relative } else { file.name })
    }
}
