//! The form that asks a client's user for a yes, and the answer to it.

use std::collections::BTreeMap;

use rmcp::model::{
    BooleanSchema, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
    Implementation, PrimitiveSchemaDefinition,
};
use toolward_runtime::{Description, store::Answer};

/// A person must see all that they approve, and more than this does not fit a dialog.
const MAX_SHOWN_BYTES: usize = 64 << 10;

/// `None` if it is too long for a dialog. Some clients show only three lines, so the first says what is asked.
pub fn form_for(question: &Description) -> Option<ElicitRequest> {
    let diff = question.files.as_ref().map(|files| format!("\n\n{}", files.diff)).unwrap_or_default();
    let message = format!("Allow {}?\n{}\n\n{}{diff}", question.title, question.why, question.details());
    if message.len() > MAX_SHOWN_BYTES {
        return None;
    }
    let checkbox = |name: &str, title: String, default| {
        (name.to_owned(), PrimitiveSchemaDefinition::Boolean(BooleanSchema::new().title(title).with_default(default)))
    };
    // Never empty: some clients accept a form without fields unseen.
    let mut fields = BTreeMap::from([checkbox("approve", format!("Allow {}", question.title), true)]);
    fields
        .extend(question.allowance.as_ref().map(|what| checkbox("for_session", format!("Always allow {what}"), false)));
    let requested_schema = ElicitationSchema::new(fields);
    Some(ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }))
}

/// Under its `never` policy, Codex declines a dialog without showing it, which is not a person's no.
pub fn declines_unseen(client: &Implementation) -> bool {
    client.name == "codex-mcp-client"
}

/// `None` if the dialog was dismissed, so that the call stays in the queue.
pub fn answer_in(result: &ElicitResult, declines_unseen: bool) -> Option<Answer> {
    let field = |name| result.content.as_ref().and_then(|content| content.get(name)).map(|value| *value == true);
    match result.action {
        ElicitationAction::Accept if field("approve") != Some(false) => {
            Some(Answer::Yes { for_session: field("for_session") == Some(true) })
        }
        ElicitationAction::Decline if declines_unseen => None,
        ElicitationAction::Accept | ElicitationAction::Decline => Some(Answer::No { reason: None }),
        _ => None,
    }
}
