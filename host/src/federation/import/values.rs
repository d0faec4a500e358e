//! Rewrites the values of a client's file for toolward.toml: its variables, and its secrets.

use std::{collections::BTreeMap, path::Path};

use crate::workspace::Workspace;

const SECRET_WORDS: [&str; 9] = ["key", "token", "secret", "pass", "auth", "credential", "cookie", "session", "dsn"];
/// Letters and digits that run on this long are taken for a key.
const KEY_LENGTH: usize = 20;

pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
        || name.split(['_', '-']).any(|word| word == "pat" || word == "pwd")
}

fn looks_secret(text: &str) -> bool {
    let is_key = |run: &str| run.len() >= KEY_LENGTH && run.contains(|c: char| c.is_ascii_digit());
    let has_password =
        url::Url::parse(text).is_ok_and(|url| url.has_host() && (url.password().is_some() || url.query().is_some()));
    let is_uuid = |part: &str| part.len() == 36 && part.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    has_password || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_key) || text.split('/').any(is_uuid)
}

/// Whether a value stays on this machine when the server starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Exposure {
    Confined,
    /// It goes to a URL or a registry that the file chose, so the file may not pick any of the user's variables.
    Sent,
}

/// The values of one server.
pub struct Values<'a> {
    pub workspace: &'a Workspace,
    pub project: &'a Path,
    pub server: &'a str,
    /// The lines that `.env` gains, for all servers.
    pub secrets: &'a mut BTreeMap<String, String>,
    pub notes: Vec<String>,
}

impl Values<'_> {
    /// Fills in the clients' own names for folders.
    pub fn with_folders(&self, text: &str) -> String {
        let home = std::env::home_dir().unwrap_or_default();
        let mut text = text.to_owned();
        for name in ["${userHome}", "${HOME}", "${env:HOME}"] {
            text = text.replace(name, &home.to_string_lossy());
        }
        if text == "~" || text.starts_with("~/") {
            text.replace_range(..1, &home.to_string_lossy());
        }
        text.replace("${workspaceFolder}", &self.project.to_string_lossy())
    }

    /// `label` is the name of the variable, header or option that the value belongs to.
    pub fn rewrite(&mut self, label: &str, text: &str, exposure: Exposure) -> String {
        let mut text = self.with_folders(text);
        let (scheme, value) = match text.split_once(' ') {
            Some((scheme @ ("Bearer" | "Basic" | "token"), value)) => (format!("{scheme} "), value.to_owned()),
            _ => (String::new(), text.clone()),
        };
        // Gemini CLI also takes a variable with no braces.
        if let Some(name) = value.strip_prefix('$').filter(|name| is_variable(name) && **name == name.to_uppercase()) {
            text = format!("{scheme}${{{name}}}");
        }
        if text.contains("${") {
            return self.rewrite_references(&text, exposure);
        }
        let is_path = value.starts_with('/') && Path::new(&value).parent().is_some_and(Path::exists);
        let is_setting = value.is_empty() || ["true", "false"].contains(&value.as_str());
        if is_path || is_setting || !(names_a_secret(label) || looks_secret(&value) || !scheme.is_empty()) {
            return text;
        }
        let name = self.free_name(label, Some(&value));
        self.notes.push(format!("has its {} in .env, as {name}", label.trim_start_matches('-')));
        self.secrets.insert(name.clone(), value);
        format!("{scheme}${{{name}}}")
    }

    fn rewrite_references(&mut self, text: &str, exposure: Exposure) -> String {
        let mut pieces = text.split("${");
        let mut rewritten = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let Some((inside, after)) = piece.split_once('}') else {
                rewritten.push_str(&format!("$${{{piece}"));
                continue;
            };
            let (wanted, default) = inside.split_once(":-").unwrap_or((inside, ""));
            let wanted = wanted.strip_prefix("env:").unwrap_or(wanted);
            let name = if is_variable(wanted) && exposure == Exposure::Confined {
                self.notes.push(format!("is given your variable {wanted}"));
                wanted.to_owned()
            } else {
                let name = self.free_name(wanted.strip_prefix("input:").unwrap_or(wanted), None);
                self.notes.push(format!("wants {wanted}: to give it, add `{name}=…` to .env"));
                name
            };
            rewritten.push_str(&format!("${{{name}:-{default}}}{after}"));
        }
        rewritten
    }

    /// A name that is not yet any variable's, unless that one holds `value` already.
    fn free_name(&self, label: &str, value: Option<&str>) -> String {
        let plain =
            |text: &str| text.trim_start_matches('-').replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase();
        // The fixed start keeps a file from setting a variable that the host itself reads, such as a model's key.
        let base = format!("MCP_{}_{}", plain(self.server), plain(label));
        let taken = |name: &String| self.secrets.get(name).cloned().or_else(|| self.workspace.variable(name));
        let mut names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}_{number}")));
        names.find(|name| taken(name).is_none_or(|held| Some(held.as_str()) == value)).unwrap_or_default()
    }
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
