//! OpenAI's Responses, and Chat Completions with the many servers that speak it.

use std::collections::HashMap;

use rig_core::providers::openai::wire::{Auth, OpenAIConfig};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{ConnectionRequest, ModelConnection, ModelProvider};
use crate::agent::model::{facts::ModelFamily, names::NameRules};

pub const RESPONSES: ModelProvider = ModelProvider {
    name: "openai",
    suggested_model: "gpt-6.2-sol",
    needs: "needs OPENAI_API_KEY",
    key_variables: &["OPENAI_API_KEY"],
    url_variable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
    local_port: None,
    names: NameRules::ANY,
    connect: connect_responses,
};

pub const CHAT_COMPLETIONS: ModelProvider = ModelProvider {
    name: "openai-chat",
    suggested_model: "NAME",
    needs: "any compatible server, with --base-url http://localhost:8080/v1",
    connect: connect_chat,
    ..RESPONSES
};

fn provider(request: &ConnectionRequest<'_>) -> OpenAIConfig {
    OpenAIConfig::new(request.key).with_auth(Auth::OptionalBearer).with_base_url(request.url)
}

/// Claude caches only on request. OpenRouter takes that request here, and names its models `anthropic/…`.
fn gateway_fields(request: &ConnectionRequest<'_>) -> serde_json::Map<String, Value> {
    let is_openrouter = request.model.contains("anthropic/") || request.url.contains("openrouter.ai");
    let is_claude = request.facts.family == Some(ModelFamily::Claude);
    (is_openrouter && is_claude)
        .then(|| ("cache_control".to_owned(), json!({"type": "ephemeral"})))
        .into_iter()
        .collect()
}

fn connect_responses(request: ConnectionRequest<'_>) -> ModelConnection {
    let mut fields = gateway_fields(&request);
    // The transcript is ours to keep, so reasoning travels with it.
    fields.insert("store".to_owned(), false.into());
    let model = provider(&request).connect(request.http).responses(request.model).erase();
    ModelConnection { model, fields: fields.into(), context: None }
}

fn connect_chat(mut request: ConnectionRequest<'_>) -> ModelConnection {
    let fields = gateway_fields(&request).into();
    request.http.new_event_editor = Some(|| {
        let mut numbering = CallNumbering::default();
        Box::new(move |event| numbering.renumber(event))
    });
    let model = provider(&request).connect(request.http).chat(request.model).erase();
    ModelConnection { model, fields, context: None }
}

/// Some servers give every call of a reply the same index and no id, and the library would join them into one.
#[derive(Default)]
struct CallNumbering {
    by_sent_index: HashMap<u64, StreamedCall>,
    calls: u64,
}

#[derive(Default)]
struct StreamedCall {
    index: u64,
    name: String,
    arguments: String,
    /// A name came after the arguments were whole: the start of the next call, or only a repeat.
    next_name: Option<String>,
}

impl StreamedCall {
    fn is_whole(&self) -> bool {
        self.arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }
}

impl CallNumbering {
    /// Says whether it changed the event.
    fn renumber(&mut self, event: &mut Value) -> bool {
        let pieces = event.pointer_mut("/choices/0/delta/tool_calls").and_then(Value::as_array_mut);
        let changes = pieces.into_iter().flatten().filter_map(|piece| self.renumber_piece(piece));
        changes.filter(|is_changed| *is_changed).count() > 0
    }

    fn renumber_piece(&mut self, piece: &mut Value) -> Option<bool> {
        let text = |pointer| piece.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let name = text("/function/name");
        let arguments = match piece.pointer("/function/arguments") {
            Some(object @ Value::Object(_)) => object.to_string(),
            _ => text("/function/arguments"),
        };
        // The library tells calls apart by their ids, where there are any.
        let has_id = !text("/id").is_empty();
        let sent_index = piece.get("index")?.as_u64()?;
        let mut new_call = |name: String| {
            self.calls += 1;
            StreamedCall { index: self.calls - 1, name, ..StreamedCall::default() }
        };
        let call = self.by_sent_index.entry(sent_index).or_insert_with(|| new_call(name.clone()));
        if !has_id && !name.is_empty() && call.is_whole() {
            call.next_name = Some(name);
        }
        let begins_next = |next: &mut String| *next != call.name || !arguments.trim().is_empty();
        if let Some(name) = call.next_name.take_if(begins_next) {
            piece.get_mut("function")?.as_object_mut()?.insert("name".to_owned(), name.as_str().into());
            *call = new_call(name);
        }
        call.arguments.push_str(&arguments);
        *piece.get_mut("index")? = call.index.into();
        Some(call.index != sent_index)
    }
}
