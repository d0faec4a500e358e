//! What `#[tool]` and `export!` expand to.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

pub use crate::bindings::exports::toolward::tool::provider::Risk;
use crate::{Context, Failure, Output, bindings::exports::toolward::tool::provider as wit, schema};

pub struct Declaration {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub version: &'static str,
    pub description: &'static str,
    pub risk: Risk,
    pub idempotent: bool,
    pub needs: &'static [&'static str],
    pub output_schema: fn() -> Option<String>,
}

/// A tool's arguments, which know how to run it.
pub trait Tool: DeserializeOwned + JsonSchema {
    const DECLARATION: Declaration;

    fn run(self, context: &Context) -> crate::Result<Output>;
}

pub fn describe<T: Tool>() -> wit::ToolInfo {
    let Declaration { name, title, version, description, risk, idempotent, needs, output_schema } = T::DECLARATION;
    wit::ToolInfo {
        name: name.to_owned(),
        version: version.to_owned(),
        description: schema::unwrap_lines(description),
        input_schema: schema::of_arguments::<T>(),
        output_schema: output_schema(),
        risk,
        idempotent,
        needs: needs.iter().map(|&need| need.to_owned()).collect(),
        extra: title.map(|title| json!({ "title": title }).to_string()),
    }
}

/// What the SDK reads of the call context's `extra`.
#[derive(Deserialize)]
struct Extra {
    time_limit_ms: u64,
}

pub fn call<T: Tool>(arguments: &str, context: wit::CallContext) -> Result<wit::Output, wit::Failure> {
    let extra = context.extra.and_then(|extra| serde_json::from_str::<Extra>(&extra).ok());
    let time_limit = extra.map(|extra| Duration::from_millis(extra.time_limit_ms));
    let context = Context { call_id: context.call_id, user: context.user, session: context.session, time_limit };
    let tool = serde_json::from_str::<T>(arguments).map_err(Failure::invalid);
    match tool.and_then(|tool| tool.run(&context)) {
        Ok(Output { content, structured }) => Ok(wit::Output { content, structured }),
        Err(Failure::InvalidInput(message)) => Err(wit::Failure::InvalidInput(message)),
        Err(Failure::Failed(message)) => Err(wit::Failure::Failed(message)),
        Err(Failure::Retryable(message)) => Err(wit::Failure::Retryable(message)),
        Err(Failure::Fatal(message)) => Err(wit::Failure::Fatal(message)),
    }
}
