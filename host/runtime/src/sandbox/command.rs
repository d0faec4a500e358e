//! The second kind: a WASI command that answers to `describe` and `call NAME`.

use std::mem::take;

use serde::Deserialize;
use serde_json::Value;
use toolward_policy::{Need, Risk, text::without_byte_order_mark};
use wasmtime::{
    Store, bail,
    component::{Component, ComponentExportIndex, InstancePre},
    error::Context,
};
use wasmtime_wasi::I32Exit;

use super::{Guest, guest::Invocation};
use crate::{
    call::{Content, Failure, FailureKind, Output, RunEnding, ToolInfo},
    sandbox::Permit,
};

/// `EX_TEMPFAIL` and `EX_NOPERM` of sysexits.h.
const RETRYABLE: i32 = 75;
const FATAL: i32 = 77;

pub(super) struct Command {
    run: ComponentExportIndex,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    version: Option<String>,
    description: String,
    input_schema: Value,
    output_schema: Option<Value>,
    risk: Risk,
    idempotent: Option<bool>,
    needs: Option<Vec<Need>>,
    #[serde(default)]
    extra: Value,
}

impl Command {
    pub fn find(code: &Component) -> Option<Self> {
        let interface = code.get_export_index(None, "wasi:cli/run@0.2.0")?;
        Some(Self { run: code.get_export_index(Some(&interface), "run")? })
    }

    pub async fn describe(
        &self,
        pre: &InstancePre<Guest>,
        store: &mut Store<Guest>,
    ) -> wasmtime::Result<Vec<ToolInfo>> {
        let printed = match self.run(pre, store, &["tool", "describe"], String::new()).await? {
            Ok(printed) => printed,
            Err(Failure { message, .. }) => {
                bail!("as a WASI command, it must accept the argument `describe`: {message}")
            }
        };
        let tools: Vec<Declared> = serde_json::from_str(without_byte_order_mark(&printed))
            .context("as a WASI command run with `describe`, it must print a JSON array of its tools")?;
        let tool_info = |tool: Declared| ToolInfo {
            name: tool.name,
            version: tool.version.unwrap_or_else(|| "0.0.0".into()),
            description: tool.description,
            input_schema: tool.input_schema,
            output_schema: tool.output_schema,
            risk: tool.risk,
            idempotent: tool.idempotent.unwrap_or_default(),
            needs: Some(tool.needs.unwrap_or_default()),
            extra: tool.extra,
        };
        Ok(tools.into_iter().map(tool_info).collect())
    }

    pub async fn call(
        &self,
        pre: &InstancePre<Guest>,
        store: &mut Store<Guest>,
        permit: &Permit,
        arguments: String,
        structured: bool,
    ) -> wasmtime::Result<RunEnding> {
        Ok(match self.run(pre, store, &[&permit.source, "call", &permit.tool], arguments).await? {
            Ok(text) => RunEnding::Returned(Output {
                structured: structured.then(|| text.clone()),
                content: vec![Content::Text(text)],
            }),
            Err(failure) => RunEnding::Failed(failure),
        })
    }

    /// Runs the command to its end, and returns what it printed without the last line break.
    async fn run(
        &self,
        pre: &InstancePre<Guest>,
        store: &mut Store<Guest>,
        arguments: &[&str],
        stdin: String,
    ) -> wasmtime::Result<Result<String, Failure>> {
        let arguments = arguments.iter().copied().map(str::to_owned).collect();
        store.data_mut().invocation = Some(Invocation { arguments, stdin: stdin.into() });
        let instance = pre.instantiate_async(&mut *store).await?;
        // A module may find its limit by growing until it is refused, as Go's are made to.
        store.data_mut().memory.refused = false;
        let run = instance.get_typed_func::<(), (Result<(), ()>,)>(&mut *store, self.run)?;
        let code = match run.call_async(&mut *store, ()).await {
            Ok((result,)) => i32::from(result.is_err()),
            Err(error) => error.downcast::<I32Exit>()?.0,
        };
        let printed = &mut store.data().call.journal.lock().printed;
        let kind = match code {
            0 => {
                let result = take(&mut printed.result);
                return Ok(Ok(String::from_utf8_lossy(result.strip_suffix(b"\n").unwrap_or(&result)).into_owned()));
            }
            RETRYABLE => FailureKind::Retryable,
            FATAL => FailureKind::Fatal,
            _ => FailureKind::Failed,
        };
        let message = Some(take(&mut printed.stderr).text()).filter(|message| !message.is_empty());
        Ok(Err(Failure { kind, message: message.unwrap_or_else(|| format!("it exited with status {code}")) }))
    }
}
