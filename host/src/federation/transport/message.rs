//! Reads one message from a server, in bounded memory, and so that one quirk costs no more than it must.

use std::borrow::Cow;

use rmcp::{
    ErrorData,
    model::{ContentBlock, ErrorCode, JsonRpcMessage, RequestId, ServerJsonRpcMessage, Tool},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json, value::RawValue};
use toolward_policy::text::without_byte_order_mark;
use toolward_runtime::json::check_value_count;

/// Of the error that stands in for an answer which could not be read. No server has a use for this code.
pub const UNREADABLE: ErrorCode = ErrorCode(i32::MIN);
/// A server's own requests and notifications are of no use to the host when they are large.
const MAX_UNASKED_BYTES: usize = 64 << 10;
const MAX_TOOLS: usize = 5000;

/// Reading this builds nothing, however large the message is.
#[derive(Deserialize)]
struct MessageHead<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<IgnoredAny>,
}

/// `None` for what is not a message, such as a banner, and for one that can only be ignored.
///
/// A result's `structuredContent` comes out as a string that holds its JSON.
pub fn read(text: &str) -> Option<ServerJsonRpcMessage> {
    let text = without_lone_surrogates(without_byte_order_mark(text));
    let head: MessageHead<'_> = serde_json::from_str(&text).ok()?;
    if head.method.is_some() {
        return (text.len() <= MAX_UNASKED_BYTES).then(|| serde_json::from_str(&text).ok())?;
    }
    read_answer(&text).map(Some).unwrap_or_else(|error| {
        let id = head.id?.get().trim_matches('"').parse().ok()?;
        Some(unreadable(RequestId::Number(id), &error.to_string()))
    })
}

fn unreadable(id: RequestId, why: &str) -> ServerJsonRpcMessage {
    let error = ErrorData::new(UNREADABLE, format!("sent an answer that cannot be read: {why}"), None);
    JsonRpcMessage::error(error, Some(id))
}

fn read_answer(text: &str) -> serde_json::Result<ServerJsonRpcMessage> {
    check_value_count(text.as_bytes()).map_err(serde::de::Error::custom)?;
    let mut message: Value = serde_json::from_str(text)?;
    if let Some(result) = message.get_mut("result").and_then(Value::as_object_mut) {
        mend_result(result)?;
    }
    serde_json::from_value(message)
}

fn mend_result(result: &mut Map<String, Value>) -> serde_json::Result<()> {
    // rmcp copies a value several times, and the gate wants this one as text in any case.
    if let Some(structured) = result.get_mut("structuredContent").filter(|value| !value.is_null()) {
        *structured = structured.to_string().into();
    }
    if let Some(Value::Array(blocks)) = result.get_mut("content") {
        let unknown = blocks.extract_if(.., |block| ContentBlock::deserialize(&*block).is_err());
        let text: String = unknown.map(|block| format!("{block}\n")).collect();
        blocks.extend((!text.is_empty()).then(|| json!({ "type": "text", "text": text })));
    } else if let Some(Value::Array(tools)) = result.get_mut("tools") {
        if tools.len() > MAX_TOOLS {
            return Err(serde::de::Error::custom(format!("it lists over {MAX_TOOLS} tools at once")));
        }
        tools.retain_mut(mend_tool);
        result.retain(|key, value| key != "nextCursor" || value.as_str().is_some_and(|cursor| !cursor.is_empty()));
    }
    Ok(())
}

/// False for an entry that is not a tool at all.
fn mend_tool(entry: &mut Value) -> bool {
    let Some(tool) = entry.as_object_mut() else { return false };
    if !tool.get("inputSchema").is_some_and(Value::is_object) {
        tool.insert("inputSchema".to_owned(), json!({ "type": "object" }));
    }
    if Tool::deserialize(&*entry).is_ok() {
        return true;
    }
    // Some optional part is malformed, and the tool can do without it.
    if let Some(tool) = entry.as_object_mut() {
        tool.retain(|key, value| {
            key == "inputSchema" || (value.is_string() && (key == "name" || key == "description"))
        });
    }
    Tool::deserialize(&*entry).is_ok()
}

/// JavaScript writes half of a pair when it cuts a string inside an emoji, and no Rust string can hold that.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut next = 0;
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = match unit_at(at) {
            Some(0xd800..0xdc00) if matches!(unit_at(at + 6), Some(0xdc00..0xe000)) => at + 12,
            Some(0xd800..0xe000) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::without_lone_surrogates;

    #[test]
    fn only_a_surrogate_with_no_partner_is_replaced() {
        let text = r#""\ud83d\ude00 \\ud83d \uD83D\ud83d\ude00 \ude00 \u00e9 \ud83d""#;
        let read: String = serde_json::from_str(&without_lone_surrogates(text)).unwrap();
        assert_eq!(read, "😀 \\ud83d \u{fffd}😀 \u{fffd} é \u{fffd}");
    }
}
