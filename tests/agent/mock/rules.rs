//! What each hosted service demands of a request.

use std::{
    collections::{HashSet, VecDeque},
    time::Instant,
};

use serde_json::Value;

use super::{
    HttpRequest, KEY, Seen, Wire,
    replies::{SIGNATURE, THOUGHT},
    schemas::check_tool,
};

pub type Check<T = ()> = Result<T, String>;

/// A conversation, whatever its format.
enum Item {
    Text,
    Call { id: String },
    Result { id: String, text: String },
}

pub fn require(holds: bool, rule: &str) -> Check {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string, or the text of a list of parts.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).iter().map(|part| text(&part["text"])).collect(), str::to_owned)
}

fn holds_an_object(arguments: &Value) -> Check {
    require(serde_json::from_str(&text(arguments)).is_ok_and(|v: Value| v.is_object()), "arguments must be JSON")
}

pub fn check(wire: Wire, request: HttpRequest, earlier: &[Seen]) -> Check<Seen> {
    let HttpRequest { line, headers, body } = request;
    let (path, key_header) = match wire {
        Wire::Chat => ("/v1/chat/completions", "authorization"),
        Wire::Responses => ("/v1/responses", "authorization"),
        Wire::Messages => ("/v1/messages", "x-api-key"),
        Wire::Gemini => ("/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse", "x-goog-api-key"),
        Wire::Ollama => ("/api/chat", "authorization"),
    };
    require(line == format!("POST {path} HTTP/1.1"), &format!("no such route: {line}"))?;
    let key = if key_header == "authorization" { format!("Bearer {KEY}") } else { KEY.to_owned() };
    require(headers.get(key_header) == Some(&key), "the key is missing")?;
    require(
        wire == Wire::Gemini || (body["model"].is_string() && body["stream"] == true),
        "name the model, and stream",
    )?;
    require(wire != Wire::Messages || headers.contains_key("anthropic-version"), "anthropic-version is missing")?;
    let tools = tools(wire, &body)?;
    if wire == Wire::Ollama {
        require(body["truncate"] == false && body["shift"] == false, "what does not fit would be dropped unseen")?;
        let tokens = body.to_string().len() as u64 / 4;
        require(body["options"]["num_ctx"].as_u64() > Some(tokens), "the input length exceeds the context length")?;
    }
    if wire == Wire::Messages && binds_thinking(&body) {
        thinking_verifies(&body, headers.get("anthropic-beta"), earlier)?;
    }
    let items = match wire {
        Wire::Chat | Wire::Ollama => chat(wire, &body)?,
        Wire::Responses => responses(&body)?,
        Wire::Messages => messages(&body)?,
        Wire::Gemini => gemini(&body)?,
    };
    let has_calls = items.iter().any(|item| matches!(item, Item::Call { .. }));
    require(wire != Wire::Messages || !has_calls || !tools.is_empty(), "tool_use blocks need `tools`")?;
    Ok(Seen {
        results: paired(items, matches!(wire, Wire::Gemini | Wire::Ollama))?,
        tools,
        body,
        headers,
        at: Instant::now(),
    })
}

fn tools(wire: Wire, body: &Value) -> Check<Vec<String>> {
    let tools = if wire == Wire::Gemini { &body["tools"][0]["functionDeclarations"] } else { &body["tools"] };
    require(body["tools"].is_null() || !list(tools).is_empty(), "`tools` may not be empty")?;
    require(body["tool_choice"].is_null() || !list(tools).is_empty(), "`tool_choice` needs `tools`")?;
    require(list(tools).len() <= 128, "there are too many tools")?;
    let name = |tool: &Value| {
        let tool = tool.get("function").unwrap_or(tool);
        let schema = ["parameters", "input_schema", "parametersJsonSchema"].iter().find_map(|key| tool.get(key));
        check_tool(wire, &text(&tool["name"]), schema.ok_or("a tool needs a schema")?)?;
        require(wire != Wire::Responses || tool["strict"] == false, "this schema is outside strict mode")?;
        require(wire != Wire::Gemini || tool["parameters"].is_null(), "`parameters` is not JSON Schema")?;
        Ok(text(&tool["name"]))
    };
    list(tools).iter().map(name).collect()
}

/// Every call has one result, before anything else is said.
fn paired(items: Vec<Item>, by_name: bool) -> Check<Vec<String>> {
    let (mut open, mut ids, mut results) = (VecDeque::new(), HashSet::new(), Vec::new());
    require(matches!(items.first(), Some(Item::Text)), "a conversation starts with text")?;
    for item in items {
        match item {
            Item::Text => require(open.is_empty(), "a call has no result")?,
            Item::Call { id } => {
                require(by_name || ids.insert(id.clone()), "call ids must be unique")?;
                open.push_back(id);
            }
            Item::Result { id, text } => {
                require(open.pop_front() == Some(id), "a result answers no call")?;
                results.push(text);
            }
        }
    }
    require(open.is_empty(), "a call has no result").map(|()| results)
}

fn chat(wire: Wire, body: &Value) -> Check<Vec<Item>> {
    let (mut items, is_ollama) = (Vec::new(), wire == Wire::Ollama);
    for message in list(&body["messages"]).iter().filter(|message| message["role"] != "system") {
        let (content, calls) = (text(&message["content"]), list(&message["tool_calls"]));
        if message["role"] == "tool" {
            let id = text(&message[if is_ollama { "tool_name" } else { "tool_call_id" }]);
            items.push(Item::Result { id, text: content });
            continue;
        }
        require(!content.is_empty() || !calls.is_empty(), "a message may not be empty")?;
        require(message["tool_calls"].is_null() || !calls.is_empty(), "`tool_calls` may not be empty")?;
        items.push(Item::Text);
        for call in calls {
            let function = &call["function"];
            if is_ollama {
                require(function["arguments"].is_object(), "arguments must be an object")?;
            } else {
                holds_an_object(&function["arguments"])?;
            }
            items.push(Item::Call { id: text(if is_ollama { &function["name"] } else { &call["id"] }) });
        }
    }
    Ok(items)
}

fn responses(body: &Value) -> Check<Vec<Item>> {
    let keeps_reasoning = list(&body["include"]).contains(&"reasoning.encrypted_content".into());
    require(body["store"] != false || keeps_reasoning, "reasoning is lost unless it is stored or included")?;
    let (mut items, mut previous) = (Vec::new(), "");
    for item in list(&body["input"]) {
        let (kind, id) = (item["type"].as_str().unwrap_or("message"), text(&item["call_id"]));
        match kind {
            "reasoning" => require(item["encrypted_content"] == SIGNATURE, "the reasoning was changed")?,
            "function_call" => {
                holds_an_object(&item["arguments"])?;
                let follows_reasoning = matches!(previous, "reasoning" | "function_call");
                require(item["id"].is_null() || follows_reasoning, "a call came without its reasoning item")?;
                items.push(Item::Call { id });
            }
            "function_call_output" => items.push(Item::Result { id, text: text(&item["output"]) }),
            _ => items.push(Item::Text),
        }
        previous = kind;
    }
    Ok(items)
}

fn messages(body: &Value) -> Check<Vec<Item>> {
    require(body["max_tokens"].is_u64(), "`max_tokens` is required")?;
    let (mut items, messages) = (Vec::new(), list(&body["messages"]));

    for (index, message) in messages.iter().enumerate() {
        require(message["role"] == ["user", "assistant"][index % 2], "roles must alternate")?;
        let blocks = list(&message["content"]);
        require(!blocks.is_empty() || !text(&message["content"]).is_empty(), "a message may not be empty")?;
        items.extend(blocks.is_empty().then_some(Item::Text));
        for block in blocks {
            match block["type"].as_str().unwrap_or_default() {
                "thinking" => {
                    require(block["signature"] == SIGNATURE && block["thinking"] == THOUGHT, "bad signature")?
                }
                "tool_use" => {
                    require(block["input"].is_object(), "`input` must be an object")?;
                    let may_lack_thinking = index + 2 < messages.len() || binds_thinking(body);
                    require(may_lack_thinking || blocks[0]["type"] == "thinking", "thinking must come back")?;
                    items.push(Item::Call { id: text(&block["id"]) });
                }
                "tool_result" => {
                    items.push(Item::Result { id: text(&block["tool_use_id"]), text: text(&block["content"]) });
                }
                _ => {
                    require(!text(&block["text"]).trim().is_empty(), "a text block may not be blank")?;
                    items.push(Item::Text);
                }
            }
        }
    }
    Ok(items)
}

/// The model `m` is an older one, whose thinking is not tied to what came before it.
fn binds_thinking(body: &Value) -> bool {
    body["model"] != "m"
}

fn thinking_verifies(body: &Value, betas: Option<&String>, earlier: &[Seen]) -> Check {
    if body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block" {
        return require(betas.is_some_and(|betas| betas.contains("thinking-binding-controls")), "it needs its beta");
    }
    let prefix = |body: &Value, messages: &[Value]| {
        let whole = serde_json::json!([body["system"], body["tools"], messages]).to_string();
        whole.replace(r#","cache_control":{"type":"ephemeral"}"#, "")
    };
    let messages = list(&body["messages"]);
    for index in (0..messages.len()).filter(|index| messages[*index]["content"][0]["type"] == "thinking") {
        let sent = prefix(body, &messages[..index]);
        let was_seen = earlier.iter().any(|seen| prefix(&seen.body, list(&seen.body["messages"])) == sent);
        require(was_seen, "Invalid `signature` in `thinking` block: it is bound to a different conversation")?;
    }
    Ok(())
}

fn gemini(body: &Value) -> Check<Vec<Item>> {
    let mut items = Vec::new();
    for content in list(&body["contents"]) {
        let parts = list(&content["parts"]);
        require(!parts.is_empty(), "`parts` may not be empty")?;
        let first_call = parts.iter().find(|part| part.get("functionCall").is_some());
        // The second stands in for the signature of a call that the client has rewritten.
        let signatures = [SIGNATURE, "skip_thought_signature_validator"];
        require(
            first_call.is_none_or(|call| signatures.contains(&&*text(&call["thoughtSignature"]))),
            "a call lacks its signature",
        )?;
        items.extend(parts.iter().map(|part| match (part.get("functionCall"), part.get("functionResponse")) {
            (Some(call), _) => Item::Call { id: text(&call["name"]) },
            (_, Some(result)) => {
                let response = &result["response"];
                Item::Result {
                    id: text(&result["name"]),
                    text: text(response.get("error").unwrap_or(&response["result"])),
                }
            }
            _ => Item::Text,
        }));
    }
    Ok(items)
}
