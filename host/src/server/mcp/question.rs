//! The form that asks a client's user about one call, and the answer to it.

use std::collections::BTreeMap;

use rmcp::model::{
    BooleanSchema, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    PrimitiveSchemaDefinition,
};
use serde_json::Value;
use toolward_runtime::store::Approval;

use crate::terminal::visible_json;

/// A person must see all that they approve, and more than this does not fit a dialog.
const MAX_SHOWN_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Yes {
        for_session: bool,
    },
    No,
    /// The question was dismissed, so the call stays in the queue.
    Later,
}

/// `None` if the call is not one for its requester to approve in a dialog.
pub fn question_about(approval: &Approval) -> Option<ElicitRequest> {
    if !approval.ask.quorums.is_empty() || approval.arguments.get().len() > MAX_SHOWN_BYTES {
        return None;
    }
    let Approval { tool, risk, ask, .. } = approval;
    let arguments: Value = serde_json::from_str(approval.arguments.get()).ok()?;
    let message = format!("Run {tool} ({risk} risk)?\n\n{arguments:#}\n\ntoolward asks because {}.", ask.reason);
    let message = visible_json(&message).into_owned();

    let checkbox = |name: &str, title: String, default| {
        (name.to_owned(), PrimitiveSchemaDefinition::Boolean(BooleanSchema::new().title(title).with_default(default)))
    };
    // Never empty: some clients accept a form without fields unseen.
    let mut fields = BTreeMap::from([checkbox("approve", "Run this call".to_owned(), true)]);
    fields
        .extend(ask.taint_only.then(|| checkbox("for_session", format!("Allow {tool} for this whole session"), false)));
    let requested_schema = ElicitationSchema::new(fields);
    Some(ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }))
}

impl From<ElicitResult> for Answer {
    fn from(result: ElicitResult) -> Self {
        let field = |name| result.content.as_ref().and_then(|content| content.get(name)).map(|value| *value == true);
        match result.action {
            ElicitationAction::Accept if field("approve") != Some(false) => {
                Self::Yes { for_session: field("for_session") == Some(true) }
            }
            ElicitationAction::Accept | ElicitationAction::Decline => Self::No,
            _ => Self::Later,
        }
    }
}
