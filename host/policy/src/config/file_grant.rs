//! One entry of `files`: a folder that a tool may use.

use globset::{Glob, GlobBuilder};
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
    /// What is out of reach. See [`ExcludeRule`].
    #[serde(default = "FileGrant::default_exclude")]
    pub exclude: Vec<String>,
}

/// `.git`, and the files in which credentials are usually kept.
#[rustfmt::skip]
const DEFAULT_EXCLUDE: &[&str] = &[
    ".git",
    ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", ".envrc",
    ".ssh", ".gnupg", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p12", "*.pfx",
    ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".vault-token", "*.tfstate", "*.tfstate.backup",
    ".aws", ".azure", ".kube", "**/.config/gcloud", "**/.config/gh", "**/.docker/config.json",
    "**/.cargo/credentials", "**/.cargo/credentials.toml",
];

/// One entry of `exclude`, read much as a line of `.gitignore` is.
pub struct ExcludeRule {
    /// In lower case.
    pub glob: Glob,
    /// Whether it is a path from the granted folder. Otherwise it is a name, at any depth.
    pub is_path: bool,
    /// It starts with `!`, and lets through what another entry would hide.
    pub is_exception: bool,
}

impl ExcludeRule {
    pub fn parse(text: &str) -> Result<Self, globset::Error> {
        let glob = text.strip_prefix('!').unwrap_or(text).trim_end_matches('/').to_lowercase();
        let names = Vec::from_iter(glob.split('/').filter(|name| !matches!(*name, "" | ".")));
        Ok(Self {
            glob: GlobBuilder::new(&names.join("/")).literal_separator(glob.contains('/')).build()?,
            is_path: glob.contains('/'),
            is_exception: text.starts_with('!'),
        })
    }
}

impl FileGrant {
    pub fn default_exclude() -> Vec<String> {
        DEFAULT_EXCLUDE.iter().map(|rule| (*rule).to_owned()).collect()
    }

    pub(super) fn finish(&mut self, variables: &Variables<'_>) -> Result<(), Mistake> {
        variables.expand(&mut self.path).at(&["path"])?;
        require(!self.path.is_empty(), "path", "name a folder")?;
        require(!self.path.starts_with('~'), "path", "`~` is not expanded: write ${HOME} instead")?;
        if self.at.is_empty() {
            let name = self.path.rsplit('/').find(|name| !["", ".", "..", "{user}"].contains(name));
            self.at = format!("/{}", name.unwrap_or_default());
        }
        for rule in &self.exclude {
            // Such a rule would match nothing, and so hide nothing.
            let leads_out = rule.split('/').any(|name| name == ".." || name == "~");
            require(!leads_out, "exclude", "a path in `exclude` starts at the granted folder, and stays in it")?;
            ExcludeRule::parse(rule).map_err(|error| error.to_string()).at(&["exclude"])?;
        }
        Ok(())
    }
}
