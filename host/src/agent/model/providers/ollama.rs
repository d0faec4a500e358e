//! Ollama's own chat API.

use std::sync::atomic::{AtomicU64, Ordering};

use rig_core::providers::ollama::OllamaConfig;
use serde_json::{Value, json};

use super::{ConnectionRequest, ModelConnection, ModelProvider};
use crate::agent::model::names::NameRules;

pub const NATIVE_CHAT: ModelProvider = ModelProvider {
    name: "ollama",
    suggested_model: "gemma4",
    needs: "needs a running Ollama",
    key_variables: &["OLLAMA_API_KEY"],
    url_variable: "OLLAMA_HOST",
    url: "http://localhost:11434",
    local_port: Some(11434),
    names: NameRules::ANY,
    connect,
};

const FIRST_CONTEXT: u64 = 16_384;
const ROOM_FOR_REPLY: u64 = 8192;

fn connect(request: ConnectionRequest<'_>) -> ModelConnection {
    let ConnectionRequest { url, key, model, facts, config, http } = request;
    let provider = OllamaConfig::new().with_base_url(url.trim_end_matches("/v1")).with_api_key(key).connect(http);
    let context = GrowingContext {
        size: config.context.unwrap_or(FIRST_CONTEXT).into(),
        most: config.context.unwrap_or(facts.window),
        room_for_reply: config.max_tokens.unwrap_or(ROOM_FOR_REPLY),
    };
    // Left to itself, Ollama drops what does not fit and says nothing.
    let fields = json!({"truncate": false, "shift": false});
    ModelConnection { model: provider.native_completion(model).erase(), fields, context: Some(context) }
}

/// Ollama takes memory for all the context that it is asked for, and loads the model again when that changes.
/// So the size starts small, and doubles as the conversation needs.
pub struct GrowingContext {
    size: AtomicU64,
    most: u64,
    room_for_reply: u64,
}

impl GrowingContext {
    /// The fields of a request that holds this many tokens.
    pub fn fields_for(&self, tokens: u64) -> Value {
        while self.size.load(Ordering::Relaxed) < tokens.saturating_add(self.room_for_reply) && self.grow() {}
        json!({"options": {"num_ctx": self.size.load(Ordering::Relaxed)}})
    }

    /// Says whether there was room to grow.
    pub fn grow(&self) -> bool {
        let size = self.size.load(Ordering::Relaxed);
        let larger = size.saturating_mul(2).min(self.most);
        self.size.fetch_max(larger, Ordering::Relaxed) < larger
    }
}
