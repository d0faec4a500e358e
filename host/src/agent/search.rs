//! Tool search, in the loop's own types.

use std::borrow::Cow;

use super::model::{ModelCall, OfferedTool};
use crate::search::{CALL_TOOL, SearchTool, real_call};

/// The call that a `call_tool` stands for, or else the call itself.
///
/// The transcript keeps what the model wrote, since a provider is sent that again. All else goes by the real call.
pub(super) fn unwrapped(call: &ModelCall) -> Cow<'_, ModelCall> {
    if call.tool != CALL_TOOL || call.flaw.is_some() {
        return Cow::Borrowed(call);
    }
    Cow::Owned(match real_call(&call.arguments) {
        Ok(real) => ModelCall { tool: real.tool, arguments: real.arguments, flaw: None },
        Err(error) => ModelCall { flaw: Some(error.to_string()), ..call.clone() },
    })
}

pub(super) fn offer(tool: &SearchTool) -> OfferedTool<'_> {
    OfferedTool { name: tool.name, description: &tool.description, schema: &tool.schema }
}
