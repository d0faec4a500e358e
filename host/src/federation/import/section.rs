//! One server of a client's file, as a section of toolward.toml.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;
use toml_edit::{Array, InlineTable, Key};
use toolward_policy::{config::ProgramFolder, text::is_name_char};
use toolward_runtime::component_files;

use super::{
    ClientFile,
    client_file::ClientEntry,
    values::{Exposure, Values},
};
use crate::{
    programs::{HostFolders, holds_credentials},
    workspace::Workspace,
};

/// The host runs these programs' installers, so they must be the user's own and not files that the entry points to.
const PACKAGE_RUNNERS: [&str; 3] = ["npx", "uvx", "uv"];

#[derive(Debug, thiserror::Error)]
pub enum Skipped {
    #[error("it is disabled")]
    Disabled,
    #[error("it is toolward itself")]
    Toolward,
    #[error("toolward.toml already has a server of this name")]
    Present,
    #[error("it has neither a `command` nor a `url`")]
    Nowhere,
    #[error("it cannot be read: {0}")]
    Malformed(#[from] serde_json::Error),
}

/// What a person adds to a server's section. The default adds nothing.
#[derive(Default)]
pub struct Choices {
    pub write: bool,
    /// Patterns of URLs.
    pub urls: Vec<String>,
    pub sends_changes: bool,
    pub hints: bool,
    pub unconfined: bool,
}

#[derive(Default)]
pub struct ImportedServer {
    pub name: String,
    /// As toolward.toml will have it, without secrets.
    pub command: Vec<String>,
    pub url: Option<String>,
    pub folders: Vec<String>,
    /// Each completes a sentence that starts with the server's name.
    pub notes: Vec<String>,
    env: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
    prefix: String,
    expose: Option<Vec<String>>,
}

pub struct Importer<'a> {
    workspace: &'a Workspace,
    file: &'a ClientFile,
    /// The variables that `.env` must gain.
    pub secrets: BTreeMap<String, String>,
    /// What each server so far runs, without its arguments.
    programs: Vec<String>,
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn command_of(entry: &ClientEntry) -> Vec<String> {
    let Some(program) = entry.command.as_deref().map(str::trim).filter(|program| !program.is_empty()) else {
        return Vec::new();
    };
    // Cursor also takes a whole line here. Spaces in a path, or inside quotes, do not part words.
    let is_line = !program.contains(['"', '\'']) && !program.starts_with(['/', '.', '~', '$']);
    let mut words =
        if is_line { program.split_whitespace().map(str::to_owned).collect() } else { vec![program.to_owned()] };
    words.extend(entry.args.iter().flatten().map(text_of));
    words
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// The position of the word that says which server a command runs: a package, a script, or the program itself.
fn naming_word(command: &[String]) -> usize {
    let is_runner = |first: &String| ["npx", "uvx", "node", "python", "python3"].contains(&file_name(first));
    let after_options = command.iter().skip(1).position(|word| !word.starts_with('-'));
    after_options.filter(|_| command.first().is_some_and(is_runner)).map_or(0, |position| position + 1)
}

impl<'a> Importer<'a> {
    pub fn new(workspace: &'a Workspace, file: &'a ClientFile) -> Self {
        let identity = |server: &toolward_policy::config::Server| match &server.program {
            Some(program) => program.command.get(naming_word(&program.command)).cloned(),
            None => server.url.clone(),
        };
        let programs = workspace.config.servers.values().filter_map(identity).collect();
        Self { workspace, file, secrets: BTreeMap::new(), programs }
    }

    pub fn import(&mut self, name: &str, entry: &Value) -> Result<ImportedServer, Skipped> {
        let mut entry = ClientEntry::deserialize(entry)?;
        let command = command_of(&entry);
        match command.first() {
            _ if entry.disabled => return Err(Skipped::Disabled),
            _ if self.workspace.config.servers.contains_key(name) => return Err(Skipped::Present),
            Some(program) if file_name(program) == "toolward" => return Err(Skipped::Toolward),
            None if entry.url.is_none() => return Err(Skipped::Nowhere),
            _ => {}
        }
        let identity = command.get(naming_word(&command)).or(entry.url.as_ref()).cloned().unwrap_or_default();
        let mut server = ImportedServer { name: name.to_owned(), ..ImportedServer::default() };
        if self.may_clash(name, &identity) {
            server.prefix = format!("{}_", name.replace(|c| !is_name_char(c), "_"));
            server.notes.push(format!("has the prefix {}, since its tools' names may be taken", server.prefix));
        }
        self.programs.push(identity);
        server.expose = entry.include_tools.take().map(|tools| {
            let offered = tools.into_iter().filter(|tool| !entry.exclude_tools.contains(tool));
            offered.map(|tool| format!("{}{tool}", server.prefix)).collect()
        });
        if server.expose.is_none() && !entry.exclude_tools.is_empty() {
            server.notes.push("had `excludeTools`, which is not imported: list the others under `expose`".to_owned());
        }
        if entry.env_file.is_some() {
            server.notes.push("had an `envFile`, which is not read: add its variables under `env`".to_owned());
        }
        let (workspace, project) = (self.workspace, &self.file.project);
        let mut values = Values { workspace, project, server: name, secrets: &mut self.secrets, notes: Vec::new() };
        match entry.url.as_ref().filter(|_| command.is_empty()) {
            Some(url) => server.take_remote(url, &entry, &mut values),
            None => server.take_program(command, &entry, &mut values),
        }
        server.notes.append(&mut values.notes);
        Ok(server)
    }

    /// No server is started, so its tools are not known. One that runs twice is sure to clash, and one that is named
    /// like a component, as `server-filesystem` is like `files`, does the same job under much the same names.
    fn may_clash(&self, name: &str, identity: &str) -> bool {
        let components = component_files(&self.workspace.dir.join("tools")).unwrap_or_default();
        let is_named_like = |component: &String| name.contains(component) || file_name(identity).contains(component);
        self.programs.iter().any(|other| other == identity) || components.keys().any(is_named_like)
    }
}

impl ImportedServer {
    fn take_remote(&mut self, url: &str, entry: &ClientEntry, values: &mut Values<'_>) {
        self.url = Some(values.rewrite("url", url, Exposure::Sent));
        for (name, value) in entry.headers.iter().flatten() {
            self.headers.insert(name.clone(), values.rewrite(name, &text_of(value), Exposure::Sent));
        }
    }

    fn take_program(&mut self, command: Vec<String>, entry: &ClientEntry, values: &mut Values<'_>) {
        let start = values.project.join(values.with_folders(entry.cwd.as_deref().unwrap_or_default()));
        let runner = command.first().map(|first| file_name(first)).filter(|name| PACKAGE_RUNNERS.contains(name));
        let package = runner.map(|_| naming_word(&command));
        let mut label = "argument";
        for (position, word) in command.iter().enumerate() {
            let (option, value) = match word.split_once('=').filter(|(option, _)| option.starts_with('-')) {
                Some((option, value)) => (format!("{option}="), value),
                None => (String::new(), word.as_str()),
            };
            let path = start.join(values.with_folders(value));
            let names_a_path =
                !value.is_empty() && (value.contains('/') || (position > 0 && Some(position) != package));
            let rewritten = match runner.filter(|_| position == 0) {
                Some(runner) => runner.to_owned(),
                None if names_a_path && path.exists() => self.take_path(&path, position > 0, values.workspace),
                None if value.starts_with('-') && !value.contains('$') => value.to_owned(),
                None => values.rewrite(option.strip_suffix('=').unwrap_or(label), value, Exposure::Sent),
            };
            self.command.push(format!("{option}{rewritten}"));
            label = if word.starts_with('-') && option.is_empty() { word } else { "argument" };
        }
        for (name, value) in entry.env.iter().flatten().filter(|(name, value)| *name != "PATH" && !value.is_null()) {
            let is_for_installer = ["NPM_", "UV_"].iter().any(|start| name.to_uppercase().starts_with(start));
            let exposure = if is_for_installer { Exposure::Sent } else { Exposure::Confined };
            self.env.insert(name.clone(), values.rewrite(name, &text_of(value), exposure));
        }
    }

    /// Returns the word for a path that exists. As an argument, it is something that the server will read.
    fn take_path(&mut self, path: &Path, is_argument: bool, workspace: &Workspace) -> String {
        let plain = |path: &Path| path.to_string_lossy().replace("${", "$${");
        let word = plain(&path.components().collect::<PathBuf>());
        let Some(real) = path.canonicalize().ok().filter(|_| is_argument) else { return word };
        let grant = ProgramFolder::read_only(real.to_string_lossy().into_owned()).grant();
        let shown = real.display();
        if holds_credentials(&real) || grant.path.contains("{user}") {
            self.notes.push(format!("may not read {shown}, which may hold credentials"));
        } else if !real.is_dir() {
            self.notes.push(format!("may read the file {shown}"));
        } else if let Err(why) = HostFolders::of(workspace).boundaries().check(&grant) {
            self.notes.push(format!("may not read its folder: {why}"));
        } else if !self.folders.contains(&plain(&real)) {
            self.notes.push(format!("may read {shown}"));
            self.folders.push(plain(&real));
            return plain(&real);
        }
        word
    }

    pub fn section(&self, choices: &Choices) -> String {
        let list = |words: &[String]| Array::from_iter(words).to_string();
        let table = |pairs: &BTreeMap<String, String>| InlineTable::from_iter(pairs).to_string();
        let text = |text: &str| toml_edit::Value::from(text).to_string();
        let folder =
            |path: &String| format!("{{ path = {}{} }}", text(path), if choices.write { ", write = true" } else { "" });
        let methods = r#", methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]"#;
        let grant =
            |url: &String| format!("{{ url = {}{} }}", text(url), if choices.sends_changes { methods } else { "" });
        let grants =
            |each: Vec<String>| (!each.is_empty() && !choices.unconfined).then(|| format!("[{}]", each.join(", ")));
        let mut env = self.env.clone();
        if choices.unconfined {
            env.extend(["PATH", "HOME"].map(|name| (name.to_owned(), format!("${{{name}}}"))));
        }
        let keys = [
            ("command", (!self.command.is_empty()).then(|| list(&self.command))),
            ("url", self.url.as_deref().map(text)),
            ("headers", (!self.headers.is_empty()).then(|| table(&self.headers))),
            ("env", (!env.is_empty()).then(|| table(&env))),
            ("files", grants(self.folders.iter().map(folder).collect())),
            ("http", grants(choices.urls.iter().map(grant).collect())),
            ("prefix", (!self.prefix.is_empty()).then(|| text(&self.prefix))),
            ("expose", self.expose.as_deref().map(list)),
            ("hints", choices.hints.then(|| "true".to_owned())),
            ("sandbox", choices.unconfined.then(|| "false".to_owned())),
        ];
        let lines = keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
        format!("[servers.{}]\n{}", Key::new(&self.name), lines.collect::<String>())
    }
}
