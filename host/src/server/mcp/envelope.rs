//! A look at a message's outermost fields, which builds nothing of the rest.

use rmcp::model::RequestId;
use serde::Deserialize;

#[derive(Default, Deserialize)]
pub struct Envelope {
    pub id: Option<RequestId>,
    pub method: Option<String>,
}

impl Envelope {
    /// Empty if the message is malformed.
    pub fn of(message: &[u8]) -> Self {
        serde_json::from_slice(message).unwrap_or_default()
    }
}
