//! Google's generateContent.

use rig_core::providers::gemini::GeminiConfig;
use serde_json::json;

use super::{ConnectionRequest, ModelConnection, ModelProvider};
use crate::agent::model::names::NameRules;

pub const GENERATE_CONTENT: ModelProvider = ModelProvider {
    name: "gemini",
    suggested_model: "gemini-4-hydrogen",
    needs: "needs GEMINI_API_KEY",
    key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    url_variable: "GOOGLE_GEMINI_BASE_URL",
    url: "https://generativelanguage.googleapis.com",
    local_port: None,
    names: NameRules { starts_with_letter: true, argument_punctuation: Some("_") },
    connect,
};

fn connect(request: ConnectionRequest<'_>) -> ModelConnection {
    let ConnectionRequest { url, key, model, mut http, .. } = request;
    // The library would put the key in the URL, where servers and proxies log it.
    http.query = Some("alt=sse");
    http.headers.push(("x-goog-api-key".to_owned(), key.to_owned()));
    let provider = GeminiConfig::new("").with_base_url(url.trim_end_matches("/v1beta")).connect(http);
    ModelConnection {
        model: provider.completion(model.trim_start_matches("models/")).erase(),
        fields: json!({}),
        context: None,
    }
}
