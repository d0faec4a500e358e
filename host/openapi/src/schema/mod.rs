//! Makes one self-contained JSON Schema of an operation's arguments.

mod convert;
mod survey;

use std::sync::LazyLock;

use serde_json::{Value, json};
pub(crate) use survey::file_fields;

use self::convert::Converter;
use crate::{Document, OperationError, SchemaObjection};

pub(crate) static ANYTHING: LazyLock<Value> = LazyLock::new(|| json!({}));
pub(crate) static ANY_TEXT: LazyLock<Value> = LazyLock::new(|| json!({ "type": "string" }));
pub(crate) static ANY_FILE: LazyLock<Value> = LazyLock::new(|| json!({ "type": "string", "format": "binary" }));

/// One argument of a tool, with its schema as the document has it.
pub(crate) struct Argument<'a> {
    pub name: String,
    pub schema: &'a Value,
    pub description: Option<&'a str>,
    pub is_required: bool,
}

/// How much of the document's schemas is carried over. What is left out, the server still checks.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    /// References are followed, nearest first, until they have brought in this many schemas.
    pub referenced_parts: usize,
    pub keeps_patterns: bool,
    /// Whether `format: binary` means a file, as it does in a multipart or a binary body.
    pub takes_files: bool,
}

/// The most detailed schema that `check` accepts.
///
/// In a large API, every type may lead to every other. And its patterns may be in the dialect of the server's language.
pub(crate) fn input_schema(
    document: &Document,
    arguments: &[Argument<'_>],
    mut detail: Detail,
    check: &dyn Fn(&Value) -> Result<(), SchemaObjection>,
) -> Result<Value, OperationError> {
    loop {
        let converted = Converter::new(document, arguments, detail).convert_arguments(arguments);
        match converted.and_then(|schema| Ok(check(&schema).map(|()| schema)?)) {
            Err(OperationError::Schema(SchemaObjection::TooLarge)) if detail.referenced_parts > 0 => {
                detail.referenced_parts /= 4;
            }
            Err(OperationError::Schema(SchemaObjection::Invalid(_))) if detail.keeps_patterns => {
                detail.keeps_patterns = false;
            }
            settled => return settled,
        }
    }
}

/// What a model gives for a file. JSON cannot hold bytes.
pub(crate) fn file_schema() -> Value {
    let text = &*ANY_TEXT;
    json!({ "anyOf": [
        { "type": "string", "description": "The file's text, not its path." },
        {
            "type": "object",
            "description": "The file's contents, as either `text` or `base64`.",
            "properties": { "filename": text, "content_type": text, "text": text, "base64": text },
            "additionalProperties": false,
        },
    ] })
}
