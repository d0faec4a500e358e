//! The native kind: a component that exports `toolward:tool/provider`.

use serde_json::Value;
use toolward_policy::Risk;
use wasmtime::{
    Store, bail,
    component::{Component, ComponentExportIndex, InstancePre},
    error::Context,
};

use super::{Guest, wit::provider as wit};
use crate::{
    call::{Content, Failure, FailureKind, Output, RunEnding, ToolInfo, json},
    sandbox::Permit,
};

const INTERFACE: &str = "toolward:tool/provider";
const MISMATCH: &str = "its provider does not match toolward's WIT: rebuild it against wit/tool.wit";

type Answer = Result<wit::Output, wit::Failure>;

pub(super) struct Provider {
    describe: ComponentExportIndex,
    call: ComponentExportIndex,
}

impl Provider {
    pub fn find(code: &Component) -> Result<Option<Self>, String> {
        let Some(interface) = code.get_export_index(None, format!("{INTERFACE}@1.0.0")) else {
            let ty = code.component_type();
            return match ty.exports(code.engine()).find(|(name, _)| name.starts_with(INTERFACE)) {
                Some((name, _)) => Err(format!("it exports {name}, and this toolward knows only version 1")),
                None => Ok(None),
            };
        };
        let function = |name| code.get_export_index(Some(&interface), name).ok_or(MISMATCH);
        Ok(Some(Self { describe: function("describe")?, call: function("call")? }))
    }

    pub async fn describe(
        &self,
        pre: &InstancePre<Guest>,
        store: &mut Store<Guest>,
    ) -> wasmtime::Result<Vec<ToolInfo>> {
        let instance = pre.instantiate_async(&mut *store).await?;
        instance
            .get_typed_func::<(&str, &str, &wit::CallContext), (Answer,)>(&mut *store, self.call)
            .context(MISMATCH)?;
        let describe =
            instance.get_typed_func::<(), (Vec<wit::ToolInfo>,)>(&mut *store, self.describe).context(MISMATCH)?;
        let (tools,) = describe.call_async(store, ()).await?;
        tools.into_iter().map(tool_info).collect()
    }

    pub async fn call(
        &self,
        pre: &InstancePre<Guest>,
        store: &mut Store<Guest>,
        permit: &Permit,
        arguments: String,
    ) -> wasmtime::Result<RunEnding> {
        let instance = pre.instantiate_async(&mut *store).await?;
        let (user, session) = (permit.user.as_str().to_owned(), (*permit.session).to_owned());
        let extra = Some(format!(r#"{{"time_limit_ms":{}}}"#, permit.limits.time.as_millis()));
        let context = wit::CallContext { call_id: permit.call_id.clone(), user, session, extra };
        let call = instance.get_typed_func::<_, (Answer,)>(&mut *store, self.call)?;
        match call.call_async(store, (&*permit.tool, arguments.as_str(), &context)).await?.0 {
            Ok(output) => returned(output),
            Err(failure) => Ok(RunEnding::Failed(failed(failure))),
        }
    }
}

fn tool_info(tool: wit::ToolInfo) -> wasmtime::Result<ToolInfo> {
    let parse = |field: &str, text: &str| {
        json::parse(text).with_context(|| format!("the {field} of {:?} is not JSON", tool.name))
    };
    let needs: Result<_, String> = tool.needs.iter().map(|need| need.parse()).collect();
    Ok(ToolInfo {
        input_schema: parse("input schema", &tool.input_schema)?,
        output_schema: tool.output_schema.as_deref().map(|schema| parse("output schema", schema)).transpose()?,
        extra: tool.extra.as_deref().map_or(Ok(Value::Null), |extra| parse("`extra`", extra))?,
        needs: Some(needs.map_err(|why| wasmtime::format_err!("in {:?}, {why}", tool.name))?),
        risk: match tool.risk {
            wit::Risk::Safe => Risk::Safe,
            wit::Risk::Low => Risk::Low,
            wit::Risk::High => Risk::High,
            wit::Risk::Forbidden => Risk::Forbidden,
        },
        name: tool.name,
        version: tool.version,
        description: tool.description,
        idempotent: tool.idempotent,
    })
}

fn returned(output: wit::Output) -> wasmtime::Result<RunEnding> {
    let content = |content| match content {
        wit::Content::Text(text) => Ok(Content::Text(text)),
        wit::Content::Blob(wit::Blob { mime_type, data }) => Ok(Content::Blob { mime_type, data }),
        wit::Content::Other(block) => match json::parse(&block) {
            Ok(block @ Value::Object(_)) => Ok(Content::Other(block)),
            _ => bail!("it returned a content block that is not a JSON object"),
        },
    };
    let content = output.content.into_iter().map(content).collect::<wasmtime::Result<_>>()?;
    Ok(RunEnding::Returned(Output { content, structured: output.structured }))
}

fn failed(failure: wit::Failure) -> Failure {
    let (kind, message) = match failure {
        wit::Failure::InvalidInput(message) => (FailureKind::InvalidInput, message),
        wit::Failure::Failed(message) => (FailureKind::Failed, message),
        wit::Failure::Retryable(message) => (FailureKind::Retryable, message),
        wit::Failure::Fatal(message) => (FailureKind::Fatal, message),
    };
    Failure { kind, message }
}
