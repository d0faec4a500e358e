//! One entry of `files`: a folder that a tool may use.

use serde::{Deserialize, Serialize};

use super::{
    error::{At, Mistake, require},
    variables::Variables,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileGrant {
    /// The folder on the host: relative to the workspace, and perhaps with `{user}`.
    pub path: String,
    /// Where the tool sees it. The default is `/` and the folder's name.
    #[serde(default)]
    pub at: String,
    #[serde(default)]
    pub write: bool,
    /// Globs of names that are out of reach at any depth.
    #[serde(default = "FileGrant::default_exclude")]
    pub exclude: Vec<String>,
}

impl FileGrant {
    pub fn default_exclude() -> Vec<String> {
        [".git", ".env", ".env.*"].map(String::from).into()
    }

    pub(super) fn finish(&mut self, variables: &Variables<'_>) -> Result<(), Mistake> {
        variables.expand(&mut self.path).at(&["path"])?;
        require(!self.path.is_empty(), "path", "name a folder")?;
        require(!self.path.starts_with('~'), "path", "`~` is not expanded: write ${HOME} instead")?;
        if self.at.is_empty() {
            let name = self.path.rsplit('/').find(|name| !["", ".", "..", "{user}"].contains(name));
            self.at = format!("/{}", name.unwrap_or_default());
        }
        for name in &self.exclude {
            require(!name.contains('/'), "exclude", "`exclude` takes names, which apply at any depth: leave out `/`")?;
            globset::Glob::new(name).map_err(|error| error.to_string()).at(&["exclude"])?;
        }
        Ok(())
    }
}
