//! Between our conversation and the provider library's messages.

use rig_core::{
    completion::{CompletionResponse, FinishReason},
    message::{
        AssistantContent, AssistantMessage, DocumentSourceKind, Image, ImageMediaType, Message, MimeType, ToolName,
        ToolResultContent, UserContent,
    },
};
use toolward_runtime::json;

use super::{
    MAX_LEVELS, ModelCall, ModelReply, Prompt, ReplyEnd, prompted, thinking::without_thinking, tools::SentTools,
};
use crate::agent::{conversation::ConversationTurn, transcript::CallResult};

pub fn messages(prompt: &Prompt<'_>, tools: &SentTools, is_prompted: bool) -> Vec<Message> {
    let instructions = if is_prompted { prompted::instructions(prompt.tools) } else { String::new() };
    let mut messages = vec![Message::system(format!("{}{instructions}", prompt.system))];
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
                    let said = step.reply.native.clone().unwrap_or_else(|| rebuilt(&step.reply, tools, position));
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
    let (texts, results): (Vec<_>, Vec<_>) = reply
        .calls
        .iter()
        .zip(results)
        .map(|(call, result)| (format!("Result of {}:\n{}", call.tool, result.text), result))
        .unzip();
    if !texts.is_empty() {
        let mut content = vec![UserContent::text(texts.join("\n\n"))];
        content.extend(results.into_iter().flat_map(images).map(UserContent::Image));
        messages.push(Message::User { content });
    }
}

fn push_with_calls<'a>(
    messages: &mut Vec<Message>,
    said: AssistantMessage,
    results: impl Iterator<Item = &'a CallResult>,
) {
    let results = said.tool_calls().zip(results).map(|(call, result)| {
        let mut content = vec![ToolResultContent::text(&result.text)];
        content.extend(images(result).map(ToolResultContent::Image));
        if result.is_success() { call.result(content) } else { call.error_result(content) }
    });
    let results: Vec<_> = results.collect();
    messages.push(Message::Assistant(said));
    messages.extend((!results.is_empty()).then(|| Message::tool_results(results)));
}

fn images(result: &CallResult) -> impl Iterator<Item = Image> {
    result.images.iter().map(|image| Image {
        data: DocumentSourceKind::base64(&image.base64),
        media_type: ImageMediaType::from_mime_type(&image.mime_type),
        ..Image::default()
    })
}

/// A reply that did not come from a provider's function calling, or that was shortened.
fn rebuilt(reply: &ModelReply, tools: &SentTools, position: usize) -> AssistantMessage {
    let calls = reply.calls.iter().enumerate().filter_map(|(index, call)| {
        let (name, arguments) = tools.sent_call(call);
        let name = ToolName::new(name).or_else(|_| ToolName::new("unnamed")).ok()?;
        Some(AssistantContent::tool_call(format!("call_{position}_{index}"), name, arguments))
    });
    let text = (!reply.text.is_empty()).then(|| AssistantContent::text(&reply.text));
    AssistantMessage::new(text.into_iter().chain(calls).collect())
}

pub fn reply(response: CompletionResponse, tools: &SentTools, is_prompted: bool) -> ModelReply {
    let stop = match response.finish_reason() {
        Some(FinishReason::Length) => ReplyEnd::CutOff,
        _ if response.raw.get("stop_reason").is_some_and(|reason| reason == "pause_turn") => ReplyEnd::Paused,
        _ => ReplyEnd::Finished,
    };
    let mut reply = ModelReply { text: without_thinking(&response.text()).to_owned(), stop, ..ModelReply::default() };
    let mut said = response.head().with_content(response.choice);
    for block in &mut said.content {
        let AssistantContent::ToolCall(call) = block else { continue };
        let function = &mut call.function;
        if json::nests_deeper(&function.arguments_value(), MAX_LEVELS) {
            function.invalid_arguments = Some(function.arguments_value().to_string());
            call.native = None;
        }
        reply.calls.push(match function.invalid_arguments.take() {
            // The library has guessed at the rest. Its guess must not run, and servers refuse the broken text.
            Some(written) => {
                function.arguments.clear();
                ModelCall::malformed(tools.real_name(&function.name), &written)
            }
            None => tools.real_call(&function.name, &function.arguments),
        });
    }
    if !is_prompted {
        reply.native = Some(said);
    } else if reply.calls.is_empty() {
        let (text, calls) = prompted::read(&reply.text);
        reply = ModelReply { text, calls, ..reply };
    }
    if stop == ReplyEnd::CutOff {
        let flaw = "your reply was cut off at the token limit, so the call was not run. Send a shorter one";
        reply.calls.iter_mut().for_each(|call| call.flaw = Some(flaw.to_owned()));
    }
    reply
}
