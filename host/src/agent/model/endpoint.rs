//! From `PROVIDER:NAME` to a provider, an address and a key.

use toolward_policy::{
    Config,
    config::{self, Secret},
    did_you_mean,
};
use url::Url;

use super::{
    credentials::ModelCredentials,
    providers::{ModelProvider, PROVIDERS, how_to_choose},
};

/// No message repeats an address, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    #[error("`{0}` is not a model: write PROVIDER:NAME.\n{help}", help = how_to_choose())]
    NoProvider(String),
    #[error("there is no provider `{name}`.{suggestion}\n{help}", help = how_to_choose())]
    UnknownProvider { name: String, suggestion: String },
    #[error(
        "{model} needs a key. Set {variable} in the environment or in the workspace's .env, \
         or name a server that needs none with --base-url."
    )]
    NoKey { model: String, variable: &'static str },
    #[error("{0} holds a space or another character that no key has. Set it again.")]
    BadKey(&'static str),
    #[error("the model's base URL must start with http:// or https://, as in http://localhost:8080/v1")]
    NotWebAddress,
    #[error("the model's base URL may hold no user, password or query. Put a key in its variable.")]
    CredentialsInAddress,
}

/// One model at one address.
pub struct ModelEndpoint {
    pub(super) provider: &'static ModelProvider,
    pub(super) model: String,
    pub url: Url,
    pub(super) key: Secret,
    /// `[model]`, less what was written for another provider.
    pub(super) config: config::Model,
    pub(super) credentials: ModelCredentials,
}

impl ModelEndpoint {
    /// The address is the first of: `given`, the configuration's, the provider's variable, `before`, the provider's own.
    pub fn find(
        name: &str,
        given: Option<&str>,
        before: Option<&str>,
        config: &Config,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, EndpointError> {
        let variable = |name: &&str| variable(name).filter(|value| !value.trim().is_empty());
        let (provider, model) = split(name)?;
        let settings = settings_for(provider, &config.model);
        let chosen =
            given.map(str::to_owned).or(settings.base_url.clone()).or_else(|| variable(&provider.url_variable));
        let url = address(chosen.as_deref().or(before).unwrap_or(provider.url), provider)?;
        let key = Secret::new(provider.key_variables.iter().find_map(variable).unwrap_or_default().trim());
        let is_sent =
            |secret: &&Secret| settings.headers.values().any(|value| value.expose().contains(secret.expose()));
        let credentials = ModelCredentials::new(config.secrets.iter().filter(is_sent).chain([&key]).cloned().collect());
        let endpoint = Self { provider, model: model.to_owned(), url, key, config: settings, credentials };

        let is_hosted = provider.local_port.is_none() && endpoint.base_url() == provider.url;
        if is_hosted && endpoint.key.expose().is_empty() {
            return Err(EndpointError::NoKey { model: name.to_owned(), variable: endpoint.key_variable() });
        }
        if !endpoint.key.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(EndpointError::BadKey(endpoint.key_variable()));
        }
        Ok(endpoint)
    }

    pub(super) fn key_variable(&self) -> &'static str {
        self.provider.key_variables.first().copied().unwrap_or_default()
    }

    pub(super) fn base_url(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }
}

/// An address that was written for another provider must not be sent this one's key, nor this one its headers.
fn settings_for(provider: &ModelProvider, settings: &config::Model) -> config::Model {
    let shares_key = |name: &str| split(name).is_ok_and(|(other, _)| other.key_variables == provider.key_variables);
    let mut settings = settings.clone();
    if !settings.name.as_deref().is_none_or(shares_key) {
        settings.base_url = None;
        settings.headers.clear();
        settings.extra.clear();
    }
    settings
}

fn split(name: &str) -> Result<(&'static ModelProvider, &str), EndpointError> {
    let Some((provider, model)) = name.split_once(':').filter(|(_, model)| !model.trim().is_empty()) else {
        return Err(EndpointError::NoProvider(name.to_owned()));
    };
    let found = PROVIDERS.iter().find(|known| known.name.eq_ignore_ascii_case(provider.trim()));
    found.map(|found| (found, model.trim())).ok_or_else(|| {
        let suggestion = did_you_mean(provider, PROVIDERS.iter().map(|known| known.name).chain(["script"]));
        EndpointError::UnknownProvider { name: provider.to_owned(), suggestion }
    })
}

fn address(text: &str, provider: &ModelProvider) -> Result<Url, EndpointError> {
    let text = text.trim();
    let has_port = text.rsplit(']').next().is_some_and(|after_host| after_host.contains(':'));
    let whole = match provider.local_port.filter(|_| !text.contains("://")) {
        Some(_) if has_port => format!("http://{text}"),
        Some(port) => format!("http://{text}:{port}"),
        None => text.to_owned(),
    };
    let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(EndpointError::NotWebAddress)?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err(EndpointError::CredentialsInAddress);
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_of(name: &str, before: Option<&str>, config: &str, variables: &[(&str, &str)]) -> String {
        let variable =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        let config = Config::parse(config, &variable).unwrap();
        ModelEndpoint::find(name, None, before, &config, &variable)
            .map_or_else(|error| error.to_string(), |found| found.url.into())
    }

    #[test]
    fn a_hosted_provider_needs_its_key() {
        assert!(url_of("anthropic:m", None, "", &[]).contains("Set ANTHROPIC_API_KEY"));
    }

    #[test]
    fn an_address_configured_for_one_provider_is_not_sent_the_key_of_another() {
        let config = "model = { name = 'openai-chat:m', base_url = 'http://localhost:1/v1' }";
        assert_eq!(url_of("openai:m", None, config, &[]), "http://localhost:1/v1");
        assert_eq!(url_of("anthropic:m", None, config, &[("ANTHROPIC_API_KEY", "k")]), "https://api.anthropic.com/");
    }

    #[test]
    fn a_session_begun_on_a_local_server_does_not_fall_back_to_the_hosted_one() {
        let url = url_of("openai:m", Some("http://localhost:1/v1"), "", &[("OPENAI_API_KEY", "k")]);
        assert_eq!(url, "http://localhost:1/v1");
    }

    #[test]
    fn ollama_takes_a_bare_host() {
        for (host, url) in [("box", "http://box:11434/"), ("box:9", "http://box:9/"), ("[::1]", "http://[::1]:11434/")]
        {
            assert_eq!(url_of("ollama:m:7b", None, "", &[("OLLAMA_HOST", host)]), url);
        }
    }

    #[test]
    fn the_starter_file_and_the_manual_suggest_the_current_models() {
        let manual = include_str!("../../../../docs/models.md");
        let suggestions =
            PROVIDERS.each_ref().map(|provider| format!("{}:{}", provider.name, provider.suggested_model));
        assert!(suggestions.iter().all(|name| manual.contains(name)), "{suggestions:?}");
        assert!(suggestions.iter().any(|name| include_str!("../../workspace/starter.toml").contains(name)));
    }
}
