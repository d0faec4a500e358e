//! Tool calls for models that have no function calling: the tools go into the prompt, and JSON is read back.

use serde_json::{Deserializer, Map, Value, json};

use super::{ModelCall, OfferedTool};

/// What models put around a call.
const WRAPPERS: [&str; 7] = ["```json", "```", "<tool_call>", "</tool_call>", "[", "]", ","];

pub fn instructions(tools: &[OfferedTool<'_>]) -> String {
    if tools.is_empty() {
        return "\n\nYou have no tools now.".to_owned();
    }
    let describe =
        |tool: &OfferedTool<'_>| json!({"tool": tool.name, "description": tool.description, "parameters": tool.schema});
    let list: Vec<_> = tools.iter().map(|tool| describe(tool).to_string()).collect();
    format!(
        "\n\nYour tools:\n{}\n\nTo call one, write {{\"tool\": \"NAME\", \"arguments\": {{...}}}} and stop: the result \
         comes in the next message. Write that form only to make a call. When you have the answer, give it in plain words.",
        list.join("\n")
    )
}

/// A call as the model would have written it.
pub fn written(call: &ModelCall) -> String {
    json!({"tool": call.tool, "arguments": call.arguments}).to_string()
}

/// Splits a reply into its prose and its calls.
pub fn read(reply: &str) -> (String, Vec<ModelCall>) {
    let mut prose = String::new();
    let mut calls = Vec::new();
    let mut rest = reply;
    while let Some(start) = rest.find('{') {
        let (before, from_brace) = rest.split_at(start);
        prose.push_str(before);
        let mut values = Deserializer::from_str(from_brace).into_iter::<Map<String, Value>>();
        let object = values.next().and_then(Result::ok);
        if object.is_none()
            && let Some(tool) = attempted_tool(from_brace)
        {
            // Nothing inside or after a broken call can be told from its arguments.
            calls.push(ModelCall::malformed(tool, from_brace));
            rest = "";
            break;
        }
        let (taken, after) = from_brace.split_at(if object.is_some() { values.byte_offset() } else { 1 });
        match object.and_then(as_call) {
            Some(call) if ModelCall::is_unreadable(taken) => calls.push(ModelCall::malformed(&call.tool, taken)),
            Some(call) => calls.push(call),
            None => prose.push_str(taken),
        }
        rest = after;
    }
    if calls.is_empty() {
        return (reply.to_owned(), calls);
    }
    prose.push_str(rest);
    let is_wrapping =
        |line: &str| WRAPPERS.iter().fold(line.to_owned(), |line, w| line.replace(w, "")).trim().is_empty();
    (prose.lines().filter(|line| !is_wrapping(line)).collect::<Vec<_>>().join("\n"), calls)
}

/// Takes our own form, and the `name` and `arguments` that many models are trained on.
fn as_call(mut object: Map<String, Value>) -> Option<ModelCall> {
    let arguments = object.remove("arguments").or_else(|| object.remove("parameters"));
    let name = object.remove("tool").or_else(|| arguments.as_ref().and_then(|_| object.remove("name")))?;
    let tool = name.as_str().filter(|name| !name.is_empty())?;
    // A tool's description, quoted back, is not a call.
    if object.contains_key("description") {
        return None;
    }
    Some(match arguments {
        Some(arguments) => ModelCall { tool: tool.to_owned(), arguments, flaw: None },
        None if object.is_empty() => ModelCall { tool: tool.to_owned(), arguments: Map::new().into(), flaw: None },
        None => ModelCall::malformed(tool, &Value::from(object).to_string()),
    })
}

/// The tool named by text that starts like a call.
fn attempted_tool(text: &str) -> Option<&str> {
    const QUOTES: [char; 2] = ['"', '\''];
    let key = text.strip_prefix('{')?.trim_start().trim_start_matches(QUOTES);
    let after_key = key.strip_prefix("tool").or_else(|| key.strip_prefix("name"))?;
    let value =
        after_key.trim_start_matches(QUOTES).trim_start().strip_prefix(':')?.trim_start().strip_prefix(QUOTES)?;
    let (tool, rest) = value.split_once(QUOTES).unwrap_or((value, ""));
    let next_key = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || QUOTES.contains(&c));
    let is_call = key.starts_with("tool") || ["arguments", "parameters"].iter().any(|key| next_key.starts_with(key));
    (is_call && !tool.is_empty()).then_some(tool)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALL: &str = r#"{"tool": "add", "arguments": {"sum": "{1}"}}"#;

    #[test]
    fn a_call_is_found_bare_fenced_tagged_or_in_prose() {
        let named = CALL.replace("tool", "name");
        for (reply, prose) in [
            (CALL.to_owned(), ""),
            (format!("Adding {{now}}.\r\n```json\r\n{CALL}\r\n```"), "Adding {now}."),
            (format!("<tool_call>{named}</tool_call>"), ""),
            (format!("I use {CALL}here"), "I use here"),
            (format!("[{CALL}]"), ""),
        ] {
            let call = ModelCall { tool: "add".into(), arguments: json!({"sum": "{1}"}), flaw: None };
            assert_eq!(read(&reply), (prose.to_owned(), vec![call]), "{reply}");
        }
    }

    #[test]
    fn other_json_is_part_of_the_answer() {
        let nested = format!(r#"{{"example": {CALL}}}"#);
        for reply in [r#"It is {"name": "Ann", "age": 3}."#, r#"{"name": "Ann", ...}"#, "fn f() {}", &nested] {
            assert_eq!(read(reply), (reply.to_owned(), vec![]));
        }
    }

    #[test]
    fn a_broken_call_is_flawed_and_a_call_inside_it_is_not_read() {
        let outer = format!(r#"{{"tool": "write", "arguments": {{"body": {CALL}"#);
        for reply in [&outer, "{'tool': 'write', 'arguments': {}}", r#"{"name": "write", "arguments": {"a": "1"#] {
            let (_, calls) = read(reply);
            assert!(matches!(&calls[..], [call] if call.tool == "write" && call.flaw.is_some()), "{reply}");
        }
    }
}
