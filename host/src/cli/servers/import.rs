//! `toolward import`.

use std::{collections::BTreeMap, fs, io::Write, os::unix::fs::OpenOptionsExt, path::PathBuf};

use anyhow::Context;
use serde_json::json;
use toolward_policy::{Config, UrlPattern, text::without_byte_order_mark};

use crate::{
    federation::import::{Choices, ClientFile, ImportedServer, Importer, usual_files},
    programs::check_confinement,
    terminal::{self, one_line, prompt, shell_word, usage},
    workspace::{CONFIG_FILE, ENV_FILE, Workspace},
};

#[derive(clap::Args)]
pub struct Args {
    /// The client's JSON file [default: the one that is found in the clients' usual places]
    file: Option<PathBuf>,
}

pub async fn run(workspace: &Workspace, args: Args) -> anyhow::Result<()> {
    let path = args.file.map_or_else(only_usual_file, Ok)?;
    let file = ClientFile::read(&path)?;
    let mut importer = Importer::new(workspace, &file);
    let cannot_confine = check_confinement().await.err();
    let mut sections = Vec::new();
    for (name, entry) in &file.servers {
        let secrets_before = importer.secrets.clone();
        let imported = importer.import(name, entry).map_err(anyhow::Error::from).and_then(|server| {
            check(&server.section(&Choices::default()), workspace, &importer.secrets)?;
            Ok(server)
        });
        match imported {
            Ok(server) => {
                show(&server);
                let choices = if terminal::is_interactive() {
                    ask(&server, cannot_confine.is_none())
                } else {
                    Choices::default()
                };
                sections.push(server.section(&choices));
            }
            Err(why) => {
                importer.secrets = secrets_before;
                terminal::warn(&format!("{} is left out: {why}", one_line(name, 80)));
            }
        }
    }
    save(workspace, &sections, &importer.secrets)?;
    cannot_confine.iter().for_each(|why| terminal::warn(&format!("a server that is a program will not start: {why}")));
    terminal::say_plain(&format!(
        "\n{} of {} servers are now in {}. None has been started: `toolward tools` does that.\nIn {}, this entry replaces them:",
        sections.len(),
        file.servers.len(),
        workspace.dir.join(CONFIG_FILE).display(),
        path.display(),
    ));
    // A desktop client starts its servers with a PATH that may lack npx and uvx.
    let env = json!({ "PATH": std::env::var("PATH").unwrap_or_default() });
    let entry = json!({ "command": std::env::current_exe()?, "args": ["serve", "--dir", workspace.dir], "env": env });
    Ok(terminal::print(&terminal::visible_json(&format!("{:#}", json!({ file.key: { "toolward": entry } }))))?)
}

fn only_usual_file() -> anyhow::Result<PathBuf> {
    match usual_files().as_slice() {
        [] => Err(usage("no client's file with servers was found; name one: toolward import FILE")),
        [only] => Ok(only.clone()),
        several => {
            let line = |file: &PathBuf| format!("\n  toolward import {}", shell_word(&file.to_string_lossy()));
            Err(usage(format!(
                "several clients have servers; choose one:{}",
                several.iter().map(line).collect::<String>()
            )))
        }
    }
}

fn show(server: &ImportedServer) {
    let words: Vec<_> = server.command.iter().chain(&server.url).map(|word| shell_word(word)).collect();
    terminal::say(&format!("\n{}: {}", one_line(&server.name, 80), one_line(&words.join(" "), 2000)));
    server.notes.iter().for_each(|note| terminal::say(&format!("  {}", one_line(note, 2000))));
}

fn ask(server: &ImportedServer, can_confine: bool) -> Choices {
    let confirms = |question: &str| prompt::is_yes(&prompt::read_answer(&format!("  {question} [y/N] ")));
    let mut choices = Choices::default();
    if let Some(program) = server.command.first() {
        // A container engine is reached through a socket, and has the machine's rights itself.
        let is_container = ["docker", "podman"].iter().any(|engine| program.rsplit('/').next() == Some(engine));
        if is_container || !can_confine {
            choices.unconfined = confirms("It cannot be confined here. Run it with all your rights?");
        } else {
            choices.write = !server.folders.is_empty() && confirms("May it also write there? That cannot be undone.");
            choices.urls = ask_for_hosts();
            choices.sends_changes =
                !choices.urls.is_empty() && confirms("May it do more there than read, such as POST?");
        }
    }
    if server.url.is_some() || choices.unconfined || choices.write || choices.sends_changes {
        choices.hints = confirms("Believe it about which of its tools only read, so that those ask nothing?");
    }
    choices
}

fn ask_for_hosts() -> Vec<String> {
    loop {
        let answer = prompt::read_answer("  Which hosts may it reach? Names with spaces between, * for any, or none: ");
        let hosts = answer.split([' ', ',']).filter(|host| !["", "n", "no", "none"].contains(host));
        let pattern = |host: &str| match host.trim_end_matches(['/', '*']) {
            "" => "https://*".to_owned(),
            host if host.contains("://") => format!("{host}/*"),
            host => format!("https://{host}/*"),
        };
        let urls: Vec<String> = hosts.map(pattern).collect();
        match urls.iter().find_map(|url| url.parse::<UrlPattern>().err()) {
            Some(why) => terminal::say_plain(&format!("  {why}")),
            None => return urls,
        }
    }
}

fn check(text: &str, workspace: &Workspace, secrets: &BTreeMap<String, String>) -> anyhow::Result<()> {
    let variable = |name: &str| secrets.get(name).cloned().or_else(|| workspace.variable(name));
    Config::parse(without_byte_order_mark(text), &variable).map(drop).map_err(|error| anyhow::anyhow!(error.message))
}

/// What must be added to `text` so that it ends in these lines, with the line endings that it has.
fn continuation(text: &str, lines: &str) -> String {
    let lines = if text.is_empty() || text.ends_with('\n') { lines.to_owned() } else { format!("\n{lines}") };
    if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines }
}

/// Both files are checked before either is changed, and both are only added to.
fn save(workspace: &Workspace, sections: &[String], secrets: &BTreeMap<String, String>) -> anyhow::Result<()> {
    if sections.is_empty() {
        return Ok(());
    }
    let was_trusted = workspace.home.untrusted_files(&workspace.dir).is_empty();
    let read = |name: &str| fs::read_to_string(workspace.dir.join(name)).unwrap_or_default();
    let config = read(CONFIG_FILE);
    let more_config = continuation(&config, &sections.iter().map(|section| format!("\n{section}")).collect::<String>());
    check(&format!("{config}{more_config}"), workspace, secrets)
        .context("the servers cannot be added to toolward.toml")?;
    let new_secrets = secrets.iter().filter(|(name, _)| workspace.variable(name).is_none());
    let lines: String =
        new_secrets.map(|(name, value)| format!("{name}='{}'\n", value.replace('\'', r"'\''"))).collect();
    let more_env = if lines.is_empty() { lines } else { continuation(&read(ENV_FILE), &lines) };
    for (name, more, mode) in [(ENV_FILE, more_env, 0o600), (CONFIG_FILE, more_config, 0o644)] {
        let path = workspace.dir.join(name);
        if !more.is_empty() {
            let file = fs::OpenOptions::new().append(true).create(true).mode(mode).open(&path);
            file.and_then(|mut file| file.write_all(more.as_bytes()))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    if was_trusted { workspace.home.trust(&workspace.dir) } else { Ok(()) }
}
