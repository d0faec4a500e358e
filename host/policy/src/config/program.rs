//! What servers and commands share: a program, and what it is granted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    FileGrant, Grants, HttpGrant, Secret, StateScope,
    error::{At, Mistake, require},
    variables::Variables,
};
use crate::{Capabilities, Risk};

/// Folders and locales are passed on the same way as keys, and must not be scrubbed from results.
const PLAIN_VARIABLES: [&str; 6] = ["PATH", "HOME", "LANG", "TZ", "TMPDIR", "USER"];
const ONE_FOR_ALL: &str = "a program is the same for all users, so its grants cannot depend on the user";

/// One entry of a program's `files`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProgramFolder {
    pub path: String,
    /// Where the program sees it, if not at its own path.
    pub at: Option<String>,
    #[serde(default)]
    pub write: bool,
    /// It may write, but only to a layer that is thrown away.
    #[serde(default)]
    pub scratch: bool,
    /// As in a component's grant, except that the default leaves `.git` visible.
    exclude: Option<Vec<String>>,
    #[serde(default)]
    pub git: GitAccess,
}

/// Whatever is written in `.git` can run outside the sandbox, at the next use of git.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GitAccess {
    #[default]
    Read,
    Write,
}

impl ProgramFolder {
    pub fn read_only(path: String) -> Self {
        Self { path, at: None, write: false, scratch: false, exclude: None, git: GitAccess::Read }
    }

    pub fn grant(&self) -> FileGrant {
        let default = || FileGrant::default_exclude().into_iter().filter(|name| name != ".git").collect();
        FileGrant {
            path: self.path.clone(),
            at: self.at.clone().unwrap_or_else(|| self.path.clone()),
            write: self.write,
            exclude: self.exclude.clone().unwrap_or_else(default),
        }
    }

    fn finish(&mut self, variables: &Variables<'_>) -> Result<(), Mistake> {
        let mut grant = self.grant();
        grant.finish(variables)?;
        self.path = grant.path;
        require(!self.path.contains("{user}"), "path", ONE_FOR_ALL)?;
        require(!(self.write && self.scratch), "scratch", "choose `write`, which lasts, or `scratch`, which does not")?;
        require(self.write || self.git == GitAccess::Read, "git", "`git = \"write\"` needs `write = true`")?;
        let is_place = |at: &String| at.starts_with('/') && at.len() > 1 && !at.contains("..");
        require(self.at.iter().all(is_place), "at", "`at` is an absolute path below `/`, such as \"/data\"")
    }
}

/// A program as it is to be run. Two that are equal can share one process.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The program and its fixed arguments, with variables expanded.
    pub command: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub folders: Vec<ProgramFolder>,
    pub is_confined: bool,
    /// Its home folder lasts from one start to the next.
    pub keeps_home: bool,
    pub capabilities: Capabilities,
    http: Vec<HttpGrant>,
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        self.command == other.command
            && self.env == other.env
            && self.folders == other.folders
            && self.is_confined == other.is_confined
            && self.keeps_home == other.keeps_home
            && self.http == other.http
    }
}

/// The keys of a section that grant its program something.
pub(super) struct ProgramKeys {
    pub env: BTreeMap<String, Secret>,
    pub files: Vec<ProgramFolder>,
    pub http: Vec<HttpGrant>,
    pub state: Option<StateScope>,
    pub sandbox: Option<bool>,
}

impl ProgramKeys {
    pub fn grants_nothing(&self) -> bool {
        self.files.is_empty() && self.http.is_empty() && self.state.is_none()
    }

    pub fn finish(mut self, command: Vec<String>, variables: &mut Variables<'_>) -> Result<Program, Mistake> {
        let is_confined = self.sandbox.unwrap_or(true);
        let pointless = "with `sandbox = false` it has all your rights, and `files`, `http` and `state` limit nothing";
        require(is_confined || self.grants_nothing(), "sandbox", pointless)?;
        require(self.state != Some(StateScope::PerUser), "state", &format!("{ONE_FOR_ALL}: write \"shared\""))?;
        require(!command.iter().any(|word| word.contains('\0')), "command", "a word cannot hold a NUL character")?;
        for (name, value) in &mut self.env {
            if PLAIN_VARIABLES.contains(&name.as_str()) {
                variables.expand(&mut value.0).at(&["env", name])?;
            } else {
                variables.expand_secret(value).at(&["env", name])?;
            }
            let is_usable = !name.is_empty() && !name.contains(['=', '\0']) && !value.0.contains('\0');
            require(is_usable, "env", "a variable's name holds no `=`, and neither it nor its value holds a NUL")?;
        }
        for (index, folder) in self.files.iter_mut().enumerate() {
            folder.finish(variables).at(&["files", &index.to_string()])?;
        }
        for (index, grant) in self.http.iter_mut().enumerate() {
            grant.finish(variables).at(&["http", &index.to_string()])?;
            require(!grant.url.contains("{user}"), "url", ONE_FOR_ALL).at(&["http", &index.to_string()])?;
        }
        let grants = Grants {
            files: self.files.iter().map(ProgramFolder::grant).collect(),
            http: self.http.clone(),
            state: self.state,
            ..Grants::default()
        };
        Ok(Program {
            command,
            env: self.env,
            folders: self.files,
            is_confined,
            keeps_home: self.state.is_some(),
            capabilities: Capabilities::new(None, &grants),
            http: self.http,
        })
    }
}

impl Program {
    /// What its grants imply. Its writes to a folder are direct and cannot be undone, so they weigh more than a
    /// component's.
    pub fn risk(&self) -> Risk {
        if !self.is_confined || self.folders.iter().any(|folder| folder.write) {
            return Risk::High;
        }
        self.capabilities.implied_risk()
    }

    /// The risk of a tool that is believed only to read. A URL can carry data to whichever host it names.
    pub fn risk_of_reading(&self) -> Risk {
        let reaches_any_host = self.capabilities.http.iter().any(|access| !access.url.host.is_exact());
        if reaches_any_host { Risk::Low } else { Risk::Safe }
    }

    /// The ports that its grants name, beside those of HTTP and HTTPS.
    pub fn ports(&self) -> impl Iterator<Item = u16> {
        self.capabilities.http.iter().filter_map(|access| access.url.port())
    }
}
