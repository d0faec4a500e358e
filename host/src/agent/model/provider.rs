//! From `PROVIDER:NAME` to an address, a key and a wire format.

use std::net::IpAddr;

use rig_core::{
    DynModel,
    catalog::Catalog,
    operation::Completion,
    providers::{
        anthropic::wire::AnthropicConfig,
        gemini::GeminiConfig,
        ollama::OllamaConfig,
        openai::wire::{Auth, OpenAIConfig},
    },
};
use serde_json::{Value, json};
use toolward_policy::{config, did_you_mean};
use url::Url;

use super::{key::ApiKey, transport::ModelTransport};

pub const HOW_TO_CHOOSE: &str = "\
Choose one with --model, with TOOLWARD_MODEL, or with `name` under [model] in toolward.toml:
  openai:gpt-5                  needs OPENAI_API_KEY
  anthropic:claude-sonnet-4-5   needs ANTHROPIC_API_KEY
  gemini:gemini-2.5-pro         needs GEMINI_API_KEY
  ollama:qwen3                  needs a running Ollama
  openai-chat:NAME              any compatible server, with --base-url http://localhost:8080/v1
To see the loop without a model, run `toolward demo`.";

/// The context window assumed of a model that is not known.
pub(super) const DEFAULT_WINDOW: u64 = 128_000;
/// Ollama drops what does not fit its window without a word, so it is always told the size.
const OLLAMA_WINDOW: u64 = 16_384;
/// Messages demands a limit on the reply.
const USUAL_REPLY: u64 = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
enum WireFormat {
    Responses,
    Chat,
    Messages,
    Gemini,
    Ollama,
}

struct ModelProvider {
    name: &'static str,
    format: WireFormat,
    keys: &'static [&'static str],
    url_variable: &'static str,
    url: &'static str,
}

const OPENAI: ModelProvider = ModelProvider {
    name: "openai",
    format: WireFormat::Responses,
    keys: &["OPENAI_API_KEY"],
    url_variable: "OPENAI_BASE_URL",
    url: "https://api.openai.com/v1",
};

static PROVIDERS: [ModelProvider; 5] = [
    OPENAI,
    ModelProvider { name: "openai-chat", format: WireFormat::Chat, ..OPENAI },
    ModelProvider {
        name: "anthropic",
        format: WireFormat::Messages,
        keys: &["ANTHROPIC_API_KEY"],
        url_variable: "ANTHROPIC_BASE_URL",
        url: "https://api.anthropic.com",
    },
    ModelProvider {
        name: "gemini",
        format: WireFormat::Gemini,
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        url: "https://generativelanguage.googleapis.com",
    },
    ModelProvider {
        name: "ollama",
        format: WireFormat::Ollama,
        keys: &["OLLAMA_API_KEY"],
        url_variable: "OLLAMA_HOST",
        url: "http://localhost:11434",
    },
];

/// One model at one address.
pub struct ModelEndpoint {
    provider: &'static ModelProvider,
    model: String,
    pub url: Url,
    pub(super) key: ApiKey,
}

impl ModelEndpoint {
    /// The address is the first of: `given`, the configuration's, the provider's variable, `before`, the provider's own.
    pub fn find(
        name: &str,
        given: Option<&str>,
        before: Option<&str>,
        config: &config::Model,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let variable = |name: &&str| variable(name).filter(|value| !value.trim().is_empty());
        let (provider, model) = split(name)?;
        // An address that was written for another provider must not be sent this one's key.
        let is_ours = config.name.as_deref().is_none_or(|name| split(name).is_ok_and(|(p, _)| p.keys == provider.keys));
        let chosen = given.or(config.base_url.as_deref().filter(|_| is_ours)).map(str::to_owned);
        let chosen = chosen.or_else(|| variable(&provider.url_variable));
        let url = address(chosen.as_deref().or(before).unwrap_or(provider.url), provider.format)?;
        let key = ApiKey::new(&provider.keys.iter().find_map(variable).unwrap_or_default());
        let endpoint = Self { provider, model: model.to_owned(), url, key };
        let (key, key_variable) = (endpoint.key.expose(), endpoint.key_variable());
        if key.is_empty() && provider.format != WireFormat::Ollama && endpoint.is_default() {
            return Err(format!(
                "{name} needs a key. Set {key_variable} in the environment or in the workspace's .env, \
                 or name a server that needs none with --base-url."
            ));
        }
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("{key_variable} holds a space or another character that no key has. Set it again."));
        }
        Ok(endpoint)
    }

    pub(super) fn key_variable(&self) -> &'static str {
        self.provider.keys.first().copied().unwrap_or_default()
    }

    fn is_default(&self) -> bool {
        self.url.as_str().trim_end_matches('/') == self.provider.url
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    pub(super) fn window(&self) -> u64 {
        let vendor = match self.provider.format {
            WireFormat::Ollama => return OLLAMA_WINDOW,
            WireFormat::Responses | WireFormat::Chat => "openai",
            WireFormat::Messages => "anthropic",
            WireFormat::Gemini => "gcp.gemini",
        };
        let known = Catalog::builtin().resolve(&format!("{vendor}/{}", self.model));
        known.and_then(|model| model.context_window).map_or(DEFAULT_WINDOW, u64::from)
    }

    /// The model on its wire, and what each request to it needs besides.
    pub(super) fn connect(&self, mut http: ModelTransport, window: u64) -> (DynModel<Completion>, Option<Value>) {
        let (url, key, model) = (self.url.as_str().trim_end_matches('/'), self.key.expose(), &self.model);
        let openai = || OpenAIConfig::new(key).with_auth(Auth::OptionalBearer).with_base_url(url);
        match self.provider.format {
            WireFormat::Chat => (openai().connect(http).chat(model).erase(), None),
            // The transcript is ours to keep, so reasoning travels with it.
            WireFormat::Responses => (openai().connect(http).responses(model).erase(), Some(json!({"store": false}))),
            WireFormat::Messages => {
                let mut messages = AnthropicConfig::new(key).with_base_url(url).connect(http).completion(model);
                messages.wire.default_max_tokens.get_or_insert(USUAL_REPLY);
                messages.wire.prompt_caching = true;
                (messages.erase(), None)
            }
            WireFormat::Gemini => {
                http.google_key = Some(self.key.clone());
                let gemini = GeminiConfig::new("").with_base_url(url.trim_end_matches("/v1beta")).connect(http);
                (gemini.completion(model.trim_start_matches("models/")).erase(), None)
            }
            WireFormat::Ollama => {
                let ollama = OllamaConfig::new().with_base_url(url.trim_end_matches("/v1")).with_api_key(key);
                (ollama.connect(http).native_completion(model).erase(), Some(json!({"options": {"num_ctx": window}})))
            }
        }
    }
}

fn split(name: &str) -> Result<(&'static ModelProvider, &str), String> {
    let Some((provider, model)) = name.split_once(':').filter(|(_, model)| !model.trim().is_empty()) else {
        return Err(format!("`{name}` is not a model: write PROVIDER:NAME.\n{HOW_TO_CHOOSE}"));
    };
    let found = PROVIDERS.iter().find(|known| known.name.eq_ignore_ascii_case(provider.trim()));
    found.map(|found| (found, model.trim())).ok_or_else(|| {
        let near = did_you_mean(provider, PROVIDERS.iter().map(|known| known.name).chain(["script"]));
        format!("there is no provider `{provider}`.{near}\n{HOW_TO_CHOOSE}")
    })
}

/// Messages do not repeat the text, which may hold a password.
fn address(text: &str, format: WireFormat) -> Result<Url, String> {
    let text = text.trim();
    // OLLAMA_HOST is commonly a bare host, with or without a port.
    let is_bare = format == WireFormat::Ollama && !text.contains("://");
    let port = if text.trim_start_matches(|c| c != ']' && text.starts_with('[')).contains(':') { "" } else { ":11434" };
    let url = Url::parse(&if is_bare { format!("http://{text}{port}") } else { text.to_owned() }).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("the model's base URL must start with http:// or https://, as in http://localhost:8080/v1")?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err("the model's base URL may hold no user, password or query. Put a key in its variable.".to_owned());
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_of(name: &str, before: Option<&str>, config: &config::Model, variables: &[(&str, &str)]) -> String {
        let variable =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        ModelEndpoint::find(name, None, before, config, &variable).map_or_else(|error| error, |found| found.url.into())
    }

    #[test]
    fn a_hosted_provider_needs_its_key() {
        assert!(url_of("anthropic:m", None, &config::Model::default(), &[]).contains("Set ANTHROPIC_API_KEY"));
    }

    #[test]
    fn an_address_configured_for_one_provider_is_not_sent_the_key_of_another() {
        let (name, base_url) = (Some("openai-chat:m".into()), Some("http://localhost:1/v1".into()));
        let config = config::Model { name, base_url, ..Default::default() };
        assert_eq!(url_of("openai:m", None, &config, &[]), "http://localhost:1/v1");
        assert_eq!(url_of("anthropic:m", None, &config, &[("ANTHROPIC_API_KEY", "k")]), "https://api.anthropic.com/");
    }

    #[test]
    fn a_session_begun_on_a_local_server_does_not_fall_back_to_the_hosted_one() {
        let url = url_of("openai:m", Some("http://localhost:1/v1"), &Default::default(), &[("OPENAI_API_KEY", "k")]);
        assert_eq!(url, "http://localhost:1/v1");
    }

    #[test]
    fn ollama_takes_a_bare_host() {
        for (host, url) in [("box", "http://box:11434/"), ("box:9", "http://box:9/"), ("[::1]", "http://[::1]:11434/")]
        {
            assert_eq!(url_of("ollama:m:7b", None, &Default::default(), &[("OLLAMA_HOST", host)]), url);
        }
    }

    #[test]
    fn a_known_model_has_its_own_window() {
        for name in ["openai:gpt-5", "anthropic:claude-sonnet-4-5", "gemini:gemini-2.5-pro"] {
            let found = ModelEndpoint::find(name, Some("http://localhost:1"), None, &Default::default(), &|_| None);
            assert!(found.unwrap().window() > DEFAULT_WINDOW, "{name}");
        }
    }
}
