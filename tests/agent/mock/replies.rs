//! One reply, as each format streams it.

use serde_json::{Value, json};

use super::{Act, TokenUsage, Wire};

pub const THOUGHT: &str = "A tool will help.";
pub const SIGNATURE: &str = "c2lnbmVkIHRob3VnaHQ=";

#[derive(Default)]
struct Reply<'a> {
    text: &'a str,
    /// Each call's id, tool and argument text.
    calls: Vec<(String, &'a str, &'a str)>,
    cut_off: bool,
    reason: Option<&'static str>,
    usage: TokenUsage,
}

impl Reply<'_> {
    /// One of three stop reasons: for the token limit, for calls, and for an answer.
    fn stop(&self, [length, calls, answer]: [&'static str; 3]) -> &'static str {
        match (self.cut_off, self.calls.is_empty()) {
            (true, _) => length,
            (false, false) => calls,
            (false, true) => self.reason.unwrap_or(answer),
        }
    }
}

/// A reply's events: those of its content, and those that end it.
type Events = (Vec<Value>, Vec<Value>);

pub fn frames(wire: Wire, act: &Act, turn: usize, usage: TokenUsage) -> Vec<String> {
    let events = match wire {
        Wire::Chat => chat,
        Wire::Responses => responses,
        Wire::Messages => messages,
        Wire::Gemini => gemini,
        Wire::Ollama => ollama,
    };
    let (mut events, ending) = match act {
        Act::Events(events) => (events.clone(), Vec::new()),
        _ => events(&Reply { usage, ..reply(act, turn) }),
    };
    let ends = !matches!(act, Act::Die(_) | Act::Stall | Act::FailMidway(_));
    events.extend(ending.into_iter().filter(|_| ends));
    if let Act::FailMidway(message) = act {
        events.push(match wire {
            Wire::Chat => json!({"error": {"type": "server_error", "message": message}}),
            Wire::Responses => json!({"type": "error", "code": "server_error", "message": message}),
            Wire::Messages => json!({"type": "error", "error": {"type": "overloaded_error", "message": message}}),
            Wire::Gemini => json!({"error": {"code": 503, "status": "UNAVAILABLE", "message": message}}),
            Wire::Ollama => json!({"error": format!("internal error: {message}")}),
        });
    }
    let frame = |event: &Value| match event["type"].as_str() {
        _ if wire == Wire::Ollama => format!("{event}\n"),
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.iter().map(frame).chain((wire == Wire::Chat && ends).then(|| "data: [DONE]\n\n".into())).collect()
}

fn reply(act: &Act, turn: usize) -> Reply<'_> {
    let id = |index| format!("id_{turn}_{index}");
    match act {
        Act::Say(text) => Reply { text, ..Reply::default() },
        Act::Call(calls) => {
            let calls = calls.iter().enumerate().map(|(index, (tool, arguments))| (id(index), &**tool, &**arguments));
            Reply { calls: calls.collect(), ..Reply::default() }
        }
        Act::CutOff(tool, arguments) => {
            Reply { text: "", calls: vec![(id(0), tool, arguments)], cut_off: true, ..Reply::default() }
        }
        Act::Stop(text, reason) => Reply { text, reason: Some(reason), ..Reply::default() },
        Act::Die(act) => reply(act, turn),
        Act::Stall | Act::FailMidway(_) => Reply { text: "Let me", ..Reply::default() },
        Act::Empty | Act::Fail(..) | Act::Respond(..) | Act::Events(_) => Reply::default(),
    }
}

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(7).map(String::from_iter).collect()
}

/// For formats that carry arguments as JSON rather than as text.
fn parsed(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

fn chat(reply: &Reply<'_>) -> Events {
    let chunk = |delta, finish: Option<&str>| json!({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let call = |call| chunk(json!({"tool_calls": [call]}), None);
    let mut events = vec![json!({"id": "c", "choices": []}), chunk(json!({"role": "assistant"}), None)];
    events.extend(pieces(reply.text).into_iter().map(|piece| chunk(json!({"content": piece}), None)));
    for (index, (id, tool, _)) in reply.calls.iter().enumerate() {
        events.push(call(
            json!({"index": index, "id": id, "type": "function", "function": {"name": tool, "arguments": ""}}),
        ));
    }
    // Only `index` says which call a piece belongs to.
    for (index, (_, _, arguments)) in reply.calls.iter().enumerate().rev() {
        events.extend(
            pieces(arguments).into_iter().map(|piece| call(json!({"index": index, "function": {"arguments": piece}}))),
        );
    }
    let TokenUsage { input, cached } = reply.usage;
    let usage =
        json!({"prompt_tokens": input, "prompt_tokens_details": {"cached_tokens": cached}, "completion_tokens": 10});
    let usage = json!({"id": "c", "choices": [], "usage": usage});
    (events, vec![chunk(json!({}), Some(reply.stop(["length", "tool_calls", "stop"]))), usage])
}

fn responses(reply: &Reply<'_>) -> Events {
    let mut output = Vec::new();
    if let Some((id, ..)) = reply.calls.first() {
        output.push(
            json!({"type": "reasoning", "id": format!("rs_{id}"), "summary": [], "encrypted_content": SIGNATURE}),
        );
    }
    if !reply.text.is_empty() {
        let content = json!([{"type": "output_text", "text": reply.text, "annotations": []}]);
        output.push(json!({"type": "message", "id": "msg_1", "role": "assistant", "content": content}));
    }
    output.extend(reply.calls.iter().map(|(id, tool, arguments)| {
        json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": tool, "arguments": arguments})
    }));
    let mut events = vec![json!({"type": "response.created", "response": {"id": "r", "status": "in_progress"}})];
    for (index, item) in output.iter().enumerate() {
        let begun = json!({"type": item["type"], "id": item["id"], "call_id": item["call_id"], "name": item["name"]});
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
        let (kind, text) = match item["arguments"].as_str() {
            Some(arguments) => ("response.function_call_arguments.delta", arguments),
            None => ("response.output_text.delta", item["content"][0]["text"].as_str().unwrap_or_default()),
        };
        events
            .extend(pieces(text).into_iter().map(|piece| json!({"type": kind, "output_index": index, "delta": piece})));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    let status = reply.stop(["incomplete", "completed", "completed"]);
    let TokenUsage { input, cached } = reply.usage;
    let response = json!({
        "id": "r", "status": status, "output": output,
        "incomplete_details": reply.cut_off.then(|| json!({"reason": "max_output_tokens"})),
        "usage": {"input_tokens": input, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": 10},
    });
    (events, vec![json!({"type": format!("response.{status}"), "response": response})])
}

fn messages(reply: &Reply<'_>) -> Events {
    let mut blocks = Vec::new();
    if !reply.calls.is_empty() {
        let thinking = json!({"type": "thinking_delta", "thinking": THOUGHT});
        let signature = json!({"type": "signature_delta", "signature": SIGNATURE});
        blocks.push((json!({"type": "thinking", "thinking": ""}), vec![thinking, signature]));
    }
    if !reply.text.is_empty() {
        let deltas = pieces(reply.text).into_iter().map(|piece| json!({"type": "text_delta", "text": piece}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for (id, tool, arguments) in &reply.calls {
        let deltas =
            pieces(arguments).into_iter().map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        blocks.push((json!({"type": "tool_use", "id": id, "name": tool, "input": {}}), deltas.collect()));
    }
    // Cached tokens are counted apart from `input_tokens`.
    let TokenUsage { input, cached } = reply.usage;
    let usage = json!({"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 1});
    let message =
        json!({"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.into_iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": reply.stop(["max_tokens", "tool_use", "end_turn"])});
    let stop = json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 10}});
    (events, vec![stop, json!({"type": "message_stop"})])
}

fn gemini(reply: &Reply<'_>) -> Events {
    let mut parts: Vec<_> = pieces(reply.text).into_iter().map(|piece| json!({"text": piece})).collect();
    for (index, (_, tool, arguments)) in reply.calls.iter().enumerate() {
        let mut part = json!({"functionCall": {"name": tool, "args": parsed(arguments)}});
        if index == 0 {
            part["thoughtSignature"] = SIGNATURE.into();
        }
        parts.push(part);
    }
    let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let ending = json!({
        "candidates": [{"finishReason": reply.stop(["MAX_TOKENS", "STOP", "STOP"])}],
        "usageMetadata": {"promptTokenCount": reply.usage.input, "cachedContentTokenCount": reply.usage.cached, "candidatesTokenCount": 10},
    });
    (parts.into_iter().map(chunk).collect(), vec![ending])
}

fn ollama(reply: &Reply<'_>) -> Events {
    let text = pieces(reply.text).into_iter().map(|piece| json!({"role": "assistant", "content": piece}));
    let calls = reply.calls.iter().map(|(_, tool, arguments)| {
        json!({"role": "assistant", "content": "", "tool_calls": [{"function": {"name": tool, "arguments": parsed(arguments)}}]})
    });
    let ending = json!({
        "model": "m", "message": {"role": "assistant", "content": ""}, "done": true,
        "done_reason": reply.stop(["length", "stop", "stop"]), "eval_count": 10,
        "prompt_eval_count": reply.usage.input, "prompt_eval_cached_count": reply.usage.cached,
    });
    (text.chain(calls).map(|message| json!({"model": "m", "message": message, "done": false})).collect(), vec![ending])
}
