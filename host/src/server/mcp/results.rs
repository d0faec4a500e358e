//! Outcomes as MCP results.

use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::model::{CallToolResult, ContentBlock, MetaObject, ProtocolVersion, ResourceContents};
use serde::Deserialize;
use serde_json::json;
use toolward_runtime::{Content, Outcome, Status};

pub fn result_of(
    outcome: Outcome,
    version: &ProtocolVersion,
    has_output_schema: impl FnOnce() -> bool,
) -> CallToolResult {
    let Outcome { call_id, status, content, structured, limit, approval, .. } = outcome;
    let blocks = content.into_iter().map(|content| block_of(content, &call_id, version)).collect();
    let mut result = CallToolResult::success(blocks);
    let is_success = matches!(status, Status::Ok | Status::DryRun);
    // Clients throw away a success that lacks the structured content which its tool promises.
    let is_error = !is_success || (structured.is_none() && has_output_schema());
    // An older client refuses the whole result if this is not an object, as a list from an API is not.
    match structured {
        Some(value) if value.is_object() || *version >= ProtocolVersion::V_2026_07_28 => {
            result.structured_content = Some(value);
        }
        Some(value) if result.content.is_empty() => result.content.push(ContentBlock::text(value.to_string())),
        _ => {}
    }
    if status == Status::Ok && is_error {
        let note =
            "The call succeeded, and only its structured result was too large to pass on. Do not repeat a change.";
        result.content.push(ContentBlock::text(note));
    }
    if status != Status::Ok || is_error {
        result.is_error = Some(is_error);
        let details = [("status", json!(status)), ("limit", json!(limit)), ("approval", json!(approval))];
        let known = details.into_iter().filter(|(_, value)| !value.is_null());
        result.meta = Some(MetaObject(known.map(|(key, value)| (format!("toolward/{key}"), value)).collect()));
    }
    result
}

/// A client refuses a whole result for one block that its version lacks, so such a block takes a plainer form.
fn block_of(content: Content, call_id: &str, version: &ProtocolVersion) -> ContentBlock {
    let has_audio = *version >= ProtocolVersion::V_2025_03_26;
    match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Blob { mime_type, data } => {
            let data = BASE64_STANDARD.encode(data);
            match mime_type.split_once('/') {
                Some(("image", _)) => ContentBlock::image(data, mime_type),
                Some(("audio", _)) if has_audio => ContentBlock::audio(data, mime_type),
                _ => {
                    let resource = ResourceContents::blob(data, format!("toolward://call/{call_id}"));
                    ContentBlock::resource(resource.with_mime_type(mime_type))
                }
            }
        }
        Content::Other(block) => {
            let is_known = |block: &ContentBlock| match block {
                ContentBlock::Audio(_) => has_audio,
                ContentBlock::ResourceLink(_) => *version >= ProtocolVersion::V_2025_06_18,
                _ => true,
            };
            let known = ContentBlock::deserialize(&block).ok().filter(is_known);
            known.unwrap_or_else(|| ContentBlock::text(block.to_string()))
        }
    }
}
