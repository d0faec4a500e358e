//! What a tool declares and returns, whatever kind of file or server it comes from.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolward_policy::{Need, Risk};

/// A tool as it describes itself. Nothing in it is trusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolInfo {
    pub name: String,
    pub version: String,
    pub description: String,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub risk: Risk,
    pub idempotent: bool,
    /// `None` when the tool cannot declare needs, and so gets whatever its component is granted.
    pub needs: Option<Vec<Need>>,
    /// An object of optional details, such as `title`, or null.
    pub extra: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    Blob {
        mime_type: String,
        #[serde(with = "as_base64")]
        data: Vec<u8>,
    },
    /// Any other MCP content block.
    Other(Value),
}

impl Content {
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Blob { mime_type, data } => mime_type.len() + data.len(),
            Self::Other(block) => block.to_string().len(),
        }
    }

    /// As plain text. What is binary is only named.
    pub fn text(&self) -> String {
        let block = match self {
            Self::Text(text) => return text.clone(),
            Self::Blob { mime_type, data } => return format!("[{mime_type:.200}, {} bytes]", data.len()),
            Self::Other(block) => block,
        };
        let field = |name| block.get("resource").and_then(|resource| resource.get(name)?.as_str());
        match (field("text"), field("blob")) {
            (Some(text), _) => text.to_owned(),
            (None, Some(base64)) => {
                let (uri, mime_type) = (field("uri").unwrap_or_default(), field("mimeType").unwrap_or("binary"));
                format!("[{uri:.200}: {mime_type:.200}, {} bytes]", base64.trim_end_matches('=').len() * 3 / 4)
            }
            (None, None) => block.to_string(),
        }
    }
}

mod as_base64 {
    use base64::{Engine, prelude::BASE64_STANDARD};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub content: Vec<Content>,
    /// JSON text, which the gate parses and checks.
    pub structured: Option<String>,
}

/// A tool's own word that a call did not succeed.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    InvalidInput,
    Failed,
    Retryable,
    Fatal,
}
