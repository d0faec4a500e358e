//! Anthropic's Messages.

use rig_core::providers::anthropic::wire::AnthropicConfig;
use serde_json::json;
use toolward_policy::config::ReasoningEffort;

use super::{ConnectionRequest, ModelConnection, ModelProvider};
use crate::agent::model::{facts::ModelFamily, names::NameRules};

pub const MESSAGES: ModelProvider = ModelProvider {
    name: "anthropic",
    suggested_model: "claude-sonnet-5-6",
    needs: "needs ANTHROPIC_API_KEY",
    key_variables: &["ANTHROPIC_API_KEY"],
    url_variable: "ANTHROPIC_BASE_URL",
    url: "https://api.anthropic.com",
    local_port: None,
    names: NameRules { starts_with_letter: false, argument_punctuation: Some("_.-") },
    connect,
};

/// Messages demands a limit on the reply.
const DEFAULT_MAX_TOKENS: u64 = 8192;
const THINKING_BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

fn connect(request: ConnectionRequest<'_>) -> ModelConnection {
    let ConnectionRequest { url, key, model, facts, config, http } = request;
    let mut provider = AnthropicConfig::new(key).with_base_url(url);
    let mut fields = json!({});
    // A new Claude signs its thinking over the tools and messages before it, and refuses the request when those
    // change, unless it is asked to drop such thinking. The library asks that only for the models that it lists.
    let is_new_claude = facts.family == Some(ModelFamily::Claude) && !facts.is_listed;
    let thinks = config.reasoning_effort != Some(ReasoningEffort::None) && !config.extra.contains_key("thinking");
    if is_new_claude && thinks {
        provider = provider.with_beta(THINKING_BINDING_BETA);
        fields = json!({"thinking": {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}});
    }
    let mut messages = provider.connect(http).completion(model);
    messages.wire.default_max_tokens = Some(facts.max_reply.unwrap_or(DEFAULT_MAX_TOKENS));
    messages.wire.prompt_caching = true;
    ModelConnection { model: messages.erase(), fields, context: None }
}
