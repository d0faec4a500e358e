//! `[commands]`: each call is a fresh process in a fresh sandbox.

use std::sync::Arc;

use futures::future::{BoxFuture, join_all};
use serde_json::{Value, json};
use toolward_policy::{Config, Risk, config::Command};
use toolward_runtime::{
    Content, Failure, FailureKind, Output, Permit, Run, RunEnding, SourceKind, SourceListing, ToolInfo, ToolProvider,
    sandbox::capabilities::{HttpGateway, HttpRights},
};

use super::{
    HostFolders, Launcher, StartError,
    output::{self, Finished},
};

/// Of the `output` limit, for the words that are added to what the program printed.
const ROOM_FOR_NOTES: usize = 512;

pub struct Commands(pub HostFolders);

impl ToolProvider for Commands {
    fn list<'a>(&'a self, config: &'a Arc<Config>) -> BoxFuture<'a, Vec<SourceListing>> {
        Box::pin(join_all(config.commands.iter().map(|(name, command)| self.listing(name, command))))
    }

    fn call<'a>(&'a self, config: &'a Config, _: &'a ToolInfo, permit: Permit) -> BoxFuture<'a, Run> {
        Box::pin(async move {
            let Some(command) = config.commands.get(&*permit.source) else {
                return RunEnding::Crashed("the command is no longer configured".to_owned()).into();
            };
            let given = serde_json::from_str(&permit.arguments).unwrap_or_default();
            let words = match command.words_for(&given) {
                Ok(words) => words,
                Err(error) => return failed(FailureKind::InvalidInput, error.to_string()).into(),
            };
            let gateway = HttpGateway::for_call(&permit, SourceKind::Command.section());
            match self.run(command, words, &permit, gateway.clone()).await {
                Ok(finished) => gateway.conclude(&permit.tool, ending_of(finished, command)),
                Err(error) => {
                    let ending = RunEnding::Crashed("the command could not be started".to_owned());
                    Run { hints: vec![format!("command {}: {error}", permit.source)], ..ending.into() }
                }
            }
        })
    }
}

impl Commands {
    async fn listing(&self, name: &str, command: &Command) -> SourceListing {
        let launcher = Launcher::prepare(&self.0, SourceKind::Command, name, &command.program).await;
        let version = launcher.map(|launcher| launcher.package_version().unwrap_or_default().to_owned());
        Self::listing_at(name, command, version.map_err(|error| error.to_string()))
    }

    /// A command whose package has this version, or with the reason why it cannot be started.
    pub fn listing_at(name: &str, command: &Command, version: Result<String, String>) -> SourceListing {
        let tool = |version: &String| ToolInfo {
            name: name.to_owned(),
            version: version.clone(),
            description: command.description.clone(),
            input_schema: command.input_schema(),
            output_schema: None,
            risk: command.program.risk(),
            idempotent: false,
            needs: Some(Vec::new()),
            extra: Value::Null,
        };
        SourceListing {
            kind: SourceKind::Command,
            name: name.to_owned(),
            capabilities: Arc::new(command.program.capabilities.clone()),
            is_sandboxed: command.program.is_confined,
            destination: json!([command.template(), command.program.is_confined]),
            tools: version.iter().map(tool).collect(),
            unavailable: version.err(),
            ..SourceListing::default()
        }
    }

    async fn run(
        &self,
        command: &Command,
        words: Vec<String>,
        permit: &Permit,
        gateway: HttpGateway,
    ) -> Result<Finished, StartError> {
        let launcher = Launcher::prepare(&self.0, SourceKind::Command, &permit.source, &command.program).await?;
        let fixed = command.later_fixed_words().map(str::to_owned).collect();
        let process = Arc::new(launcher).start(words, fixed, Arc::new(move || gateway.clone())).await?;
        let secrets = HttpRights::of(permit, SourceKind::Command.section()).secrets;
        let limit = permit.limits.output.bytes();
        Ok(output::finish(process, &secrets, limit - ROOM_FOR_NOTES.min(limit / 2)).await?)
    }
}

fn failed(kind: FailureKind, message: String) -> RunEnding {
    RunEnding::Failed(Failure { kind, message })
}

fn ending_of(Finished { status, stdout, stderr }: Finished, command: &Command) -> RunEnding {
    let printed = match (stdout.is_empty(), stderr.is_empty()) {
        (_, true) => stdout,
        (true, false) => format!("stderr:\n{stderr}"),
        (false, false) => format!("{}\nstderr:\n{stderr}", stdout.trim_end()),
    };
    if status.success() {
        let text = if printed.is_empty() { "The command succeeded, and printed nothing.".to_owned() } else { printed };
        return RunEnding::Returned(Output { content: vec![Content::Text(text)], structured: None });
    }
    let message = format!("the command ended with {status}\n{printed}");
    // An exit code does not say that nothing was changed, as a tool's own failure does.
    if command.program.risk() == Risk::High {
        RunEnding::Crashed(message)
    } else {
        failed(FailureKind::Failed, message)
    }
}
