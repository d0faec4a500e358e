//! Between our conversation and the provider library's messages.

use rig_core::{
    completion::{CompletionResponse, FinishReason, ToolDefinition},
    message::{AssistantContent, AssistantMessage, Message, ToolName, ToolResultContent},
};
use serde_json::{Map, Value};
use toolward_runtime::json;

use super::{MAX_LEVELS, ModelCall, ModelReply, OfferedTool, Prompt, ReplyEnd, prompted};
use crate::agent::{conversation::ConversationTurn, transcript::CallResult};

pub fn tools(offers: &[OfferedTool<'_>]) -> Vec<ToolDefinition> {
    let define = |offer: &OfferedTool<'_>| {
        let mut schema = offer.schema.clone();
        // OpenAI refuses an object schema that lists no properties.
        schema.as_object_mut()?.entry("properties").or_insert_with(|| Map::new().into());
        Some(ToolDefinition::new(ToolName::new(offer.name).ok()?, offer.description, schema))
    };
    offers.iter().filter_map(define).collect()
}

pub fn messages(prompt: &Prompt<'_>, is_prompted: bool) -> Vec<Message> {
    let tools = if is_prompted { prompted::instructions(prompt.tools) } else { String::new() };
    let mut messages = vec![Message::system(format!("{}{tools}", prompt.system))];
    messages.extend(prompt.conversation.preface().map(Message::user));
    for (position, turn) in prompt.conversation.turns().enumerate() {
        match turn {
            ConversationTurn::User(text) => messages.push(Message::user(text)),
            ConversationTurn::Step(step) if step.reply.calls.is_empty() && step.reply.text.trim().is_empty() => {}
            ConversationTurn::Step(step) => {
                let results = step.results.iter().flatten();
                if is_prompted {
                    push_as_text(&mut messages, &step.reply, results);
                } else {
                    let said = step.reply.native.clone().unwrap_or_else(|| rebuilt(&step.reply, position));
                    push_with_calls(&mut messages, said, results);
                }
            }
        }
    }
    messages
}

fn push_as_text<'a>(messages: &mut Vec<Message>, reply: &ModelReply, results: impl Iterator<Item = &'a CallResult>) {
    let said: Vec<_> = [reply.text.clone()].into_iter().chain(reply.calls.iter().map(prompted::written)).collect();
    messages.push(Message::assistant(said.join("\n").trim()));
    let result = |(call, result): (&ModelCall, &CallResult)| format!("Result of {}:\n{}", call.tool, result.text);
    let results: Vec<_> = reply.calls.iter().zip(results).map(result).collect();
    messages.extend((!results.is_empty()).then(|| Message::user(results.join("\n\n"))));
}

fn push_with_calls<'a>(
    messages: &mut Vec<Message>,
    said: AssistantMessage,
    results: impl Iterator<Item = &'a CallResult>,
) {
    let results = said.tool_calls().zip(results).map(|(call, result)| {
        let content = vec![ToolResultContent::text(&result.text)];
        if result.is_success() { call.result(content) } else { call.error_result(content) }
    });
    let results: Vec<_> = results.collect();
    messages.push(Message::Assistant(said));
    messages.extend((!results.is_empty()).then(|| Message::tool_results(results)));
}

/// A reply that did not come from a provider's function calling, or that was shortened.
fn rebuilt(reply: &ModelReply, position: usize) -> AssistantMessage {
    let calls = reply.calls.iter().enumerate().filter_map(|(index, call)| {
        let arguments = Value::Object(call.arguments.as_object().cloned().unwrap_or_default());
        let name = ToolName::new(&call.tool).or_else(|_| ToolName::new("unnamed")).ok()?;
        Some(AssistantContent::tool_call(format!("call_{position}_{index}"), name, arguments))
    });
    let text = (!reply.text.is_empty()).then(|| AssistantContent::text(&reply.text));
    AssistantMessage::new(text.into_iter().chain(calls).collect())
}

pub fn reply(response: CompletionResponse, is_prompted: bool) -> ModelReply {
    let stop = match response.finish_reason() {
        Some(FinishReason::Length) => ReplyEnd::CutOff,
        _ if response.raw.get("stop_reason").is_some_and(|reason| reason == "pause_turn") => ReplyEnd::Paused,
        _ => ReplyEnd::Finished,
    };
    let mut reply = ModelReply { text: response.text(), stop, ..ModelReply::default() };
    let mut said = response.head().with_content(response.choice);
    for block in &mut said.content {
        let AssistantContent::ToolCall(call) = block else { continue };
        let function = &mut call.function;
        if json::nests_deeper(&function.arguments_value(), MAX_LEVELS) {
            (function.invalid_arguments, call.native) = (Some(function.arguments_value().to_string()), None);
        }
        reply.calls.push(match function.invalid_arguments.take() {
            // The library has guessed at the rest. Its guess must not run, and servers refuse the broken text.
            Some(written) => {
                function.arguments.clear();
                ModelCall::malformed(&function.name, &written)
            }
            None => ModelCall { tool: function.name.to_string(), arguments: function.arguments_value(), flaw: None },
        });
    }
    if !is_prompted {
        reply.native = Some(said);
    } else if reply.calls.is_empty() {
        (reply.text, reply.calls) = prompted::read(&reply.text);
    }
    if stop == ReplyEnd::CutOff {
        let flaw = "your reply was cut off at the token limit, so the call was not run. Send a shorter one";
        reply.calls.iter_mut().for_each(|call| call.flaw = Some(flaw.to_owned()));
    }
    reply
}
