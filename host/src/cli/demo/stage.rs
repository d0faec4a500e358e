//! The temporary workspace of a demo, and the commands that run in it.

use std::{
    io,
    os::fd::AsFd,
    path::PathBuf,
    process::{Output, Stdio},
};

use anyhow::{Context, bail, ensure};
use console::style;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;
use toolward_runtime::{Status, store::audit::AuditStatus};

use crate::{
    cli::exit,
    terminal,
    terminal::cancel_on_signal,
    workspace::{CONFIG_FILE, bundled::Bundled, starter::write_atomically},
};

const SCRIPT_FILE: &str = "script.json";

pub struct Stage {
    /// Holds the workspace, and the trust records and compiled code too, so that nothing is left behind.
    root: TempDir,
    is_scripted: bool,
    model_flags: Vec<String>,
    interrupted: CancellationToken,
}

/// What every story begins with.
pub struct Setting<'a> {
    pub title: &'a str,
    pub premise: &'a str,
    pub tools: &'a [Bundled],
    pub config: &'a str,
    pub script: &'a str,
    pub files: &'a [(&'a str, &'a str)],
}

/// One run of this binary.
pub struct DemoStep<'a> {
    stage: &'a Stage,
    command: Command,
    /// As a person would type it.
    line: String,
}

impl Stage {
    pub fn new(model: Option<String>, base_url: Option<String>) -> anyhow::Result<Self> {
        let is_scripted = model.is_none();
        let model = match model {
            None => format!("script:{SCRIPT_FILE}"),
            // The commands run in the temporary folder, where a relative path would not be found.
            Some(model) => match model.strip_prefix("script:") {
                Some(file) => format!("script:{}", std::path::absolute(file)?.display()),
                None => model,
            },
        };
        let mut model_flags = vec!["--model".to_owned(), model];
        model_flags.extend(base_url.into_iter().flat_map(|url| ["--base-url".to_owned(), url]));
        let interrupted = cancel_on_signal()?;
        let root = tempfile::Builder::new().prefix("toolward-demo-").tempdir().context("no temporary folder")?;
        Ok(Self { root, is_scripted, model_flags, interrupted })
    }

    fn workspace(&self) -> PathBuf {
        self.root.path().join("workspace")
    }

    pub fn set(&self, setting: &Setting<'_>) -> anyhow::Result<()> {
        for tool in setting.tools {
            write_atomically(&self.workspace().join(format!("tools/{}.wasm", tool.name)), tool.wasm)?;
        }
        for (path, text) in [(CONFIG_FILE, setting.config), (SCRIPT_FILE, setting.script)].iter().chain(setting.files) {
            write_atomically(&self.workspace().join(path), text.as_bytes())?;
        }
        terminal::print(&style(setting.title).bold().to_string())?;
        self.tell(setting.premise)?;
        if self.is_scripted {
            self.tell("The model is scripted. The loop, the gate, the sandboxes and the tools are real.")?;
        }
        self.heading(&format!("The policy, in {CONFIG_FILE}"))?;
        let lines: Vec<_> = setting.config.lines().map(|line| format!("    {line}").trim_end().to_owned()).collect();
        self.tell(&lines.join("\n"))
    }

    pub fn heading(&self, text: &str) -> anyhow::Result<()> {
        Ok(terminal::print(&format!("\n{}", style(format!("── {text} ──")).bold()))?)
    }

    pub fn tell(&self, text: &str) -> anyhow::Result<()> {
        Ok(terminal::print(&format!("\n{text}"))?)
    }

    pub fn step(&self, arguments: &[&str]) -> anyhow::Result<DemoStep<'_>> {
        let mut command = Command::new(std::env::current_exe()?);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TOOLWARD_")) {
            command.env_remove(name);
        }
        command.current_dir(self.workspace()).env("TOOLWARD_DIR", self.workspace()).env("TOOLWARD_USER", "alice");
        command.env("XDG_CONFIG_HOME", self.root.path().join("config"));
        command.env("XDG_CACHE_HOME", self.root.path().join("cache"));
        command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
        let words: Vec<_> = arguments.iter().map(|argument| terminal::shell_word(argument)).collect();
        Ok(DemoStep { stage: self, command, line: format!("toolward {}", words.join(" ")) })
    }

    /// `toolward run`, with the demo's model.
    pub fn agent(&self, arguments: &[&str]) -> anyhow::Result<DemoStep<'_>> {
        let model = self.model_flags.iter().map(String::as_str);
        self.step(&["run"].into_iter().chain(arguments.iter().copied()).chain(model).collect::<Vec<_>>())
    }

    /// Shows how each call ended, and checks the chain.
    pub async fn audit(&self) -> anyhow::Result<()> {
        self.heading("How each call ended, from the audit")?;
        let mut rows = vec![["USER", "TOOL", "ARGUMENTS", "OUTCOME"].map(String::from).to_vec()];
        let records = self.step(&["audit", "--json"])?.quietly().await?;
        for record in serde_json::Deserializer::from_slice(&records).into_iter() {
            rows.extend(audit_row(&record?));
        }
        terminal::print("")?;
        terminal::print_table(&rows)?;
        self.step(&["audit", "verify"])?.show(&[0]).await.map(drop)
    }
}

impl DemoStep<'_> {
    /// Lets the person at the terminal answer the command's questions.
    pub fn attended(mut self) -> Self {
        self.command.stdin(Stdio::inherit());
        self
    }

    pub fn with_token(mut self, owner: &str, token: &str) -> Self {
        self.command.env("TOOLWARD_TOKEN", token);
        self.line = format!("TOOLWARD_TOKEN=${}_TOKEN {}", owner.to_uppercase(), self.line);
        self
    }

    /// Shows the command and all that it prints. Returns its exit code, which must be one of `expected`.
    pub async fn show(mut self, expected: &[u8]) -> anyhow::Result<u8> {
        terminal::print(&format!("\n{}", style(format!("$ {}", terminal::plain(&self.line))).cyan()))?;
        // The story is the demo's result, so all of it goes to stdout; but a question must reach the terminal.
        if !terminal::is_interactive() {
            self.command.stderr(io::stdout().as_fd().try_clone_to_owned()?);
        }
        match self.finish().await?.status.code().and_then(|code| u8::try_from(code).ok()) {
            Some(code) if expected.contains(&code) => Ok(code),
            Some(exit::USAGE) => Err(terminal::usage("the demo stopped at that command")),
            _ => bail!("the demo stopped at that command"),
        }
    }

    /// Runs the command off stage, and returns its stdout.
    pub async fn quietly(mut self) -> anyhow::Result<Vec<u8>> {
        self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let Output { status, stdout, stderr } = self.finish().await?;
        ensure!(status.success(), "`{}` failed: {}", self.line, String::from_utf8_lossy(&stderr).trim());
        Ok(stdout)
    }

    async fn finish(&mut self) -> anyhow::Result<Output> {
        let child = self.command.spawn()?;
        let output = self.stage.interrupted.run_until_cancelled(child.wait_with_output()).await;
        Ok(output.context("the demo was interrupted")??)
    }
}

fn audit_row(record: &Value) -> Option<Vec<String>> {
    let field = |key: &str| record.get(key).map(in_words).unwrap_or_default();
    let status = field("status");
    let approvers = field("approvers");
    let outcome = match AuditStatus::deserialize(record.get("status")?).ok()? {
        AuditStatus::Started | AuditStatus::Created => return None,
        AuditStatus::Ended(Status::Ok) | AuditStatus::Approved if !approvers.is_empty() => {
            format!("{status}: a yes from {approvers}")
        }
        _ if !field("rule").is_empty() => format!("{status}: rule {}", field("rule")),
        AuditStatus::Ended(Status::Ok) => status,
        _ => field("result"),
    };
    let cells = [(field("user"), 20), (field("tool"), 20), (field("arguments"), 33), (outcome, 58)];
    Some(cells.iter().map(|(text, width)| terminal::one_line(text, *width)).collect())
}

/// A value without JSON's punctuation, to fit a table.
fn in_words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Object(fields) => fields.values().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
