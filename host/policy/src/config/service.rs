//! The sections about running as a service: the store, webhooks, HTTP clients and sign-in.

use serde::Deserialize;

use super::{
    Config, Secret,
    error::{At, Mistake, require},
    variables::{Variables, check_web_address},
};
use crate::units::Span;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approvals {
    pub expires: Span,
    /// Is sent a POST when a call starts to wait.
    pub webhook: Option<Secret>,
}

impl Default for Approvals {
    fn default() -> Self {
        Self { expires: Span::seconds(86_400), webhook: None }
    }
}

/// `serve --http`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    /// The address that people and clients use, when a proxy stands in front.
    pub url: Option<String>,
    /// Further values of `Host` to accept.
    pub hosts: Vec<String>,
    /// Further values of `Origin` to accept.
    pub origins: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    pub issuer: String,
    pub audience: String,
    /// The default comes from the issuer's discovery document.
    pub jwks_url: Option<String>,
    /// The default is `sub`.
    pub user_claim: Option<String>,
    /// The default is `groups`.
    pub groups_claim: Option<String>,
    /// Members of these groups may use the console.
    #[serde(default)]
    pub approver_groups: Vec<String>,
    /// What MCP clients are told to ask the issuer for.
    #[serde(default = "Oidc::default_scopes")]
    pub scopes: Vec<String>,
    /// The console's name at the issuer.
    #[serde(default = "Oidc::default_client_id")]
    pub client_id: String,
    pub client_secret: Option<Secret>,
    /// What the console asks the issuer for.
    #[serde(default = "Oidc::default_console_scopes")]
    pub console_scopes: Vec<String>,
}

impl Oidc {
    /// An approver's own agent holds a JWT with the same groups. Only this scope tells the two apart.
    pub const APPROVE_SCOPE: &str = "toolward.approve";

    fn default_scopes() -> Vec<String> {
        vec!["openid".to_owned()]
    }

    fn default_client_id() -> String {
        "toolward".to_owned()
    }

    fn default_console_scopes() -> Vec<String> {
        vec!["openid".to_owned(), Self::APPROVE_SCOPE.to_owned()]
    }

    pub fn has_approver_group(&self, groups: &[String]) -> bool {
        self.approver_groups.iter().any(|group| groups.contains(group))
    }

    fn check_scopes(&self) -> Result<(), String> {
        let is_scope = |scope: &String| {
            !scope.is_empty() && scope.chars().all(|c| c.is_ascii_graphic() && !matches!(c, '"' | '\\'))
        };
        if self.scopes.is_empty() || !self.scopes.iter().all(is_scope) {
            Err("`scopes` lists at least one scope, each in a string of its own, with no spaces or quotes".into())
        } else if self.scopes.iter().any(|scope| scope.ends_with(Self::APPROVE_SCOPE)) {
            Err(format!("with `{}`, an approver's agent could approve calls; leave it out", Self::APPROVE_SCOPE))
        } else {
            Ok(())
        }
    }
}

impl Config {
    pub(super) fn finish_services(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        if let Some(store) = &mut self.store {
            variables.expand_secret(store).at(&["store"])?;
            let is_postgres = ["postgres://", "postgresql://"].iter().any(|scheme| store.0.starts_with(scheme));
            require(is_postgres, "store", "`store` is a postgres:// URL; leave it out to use SQLite")?;
        }
        if let Some(webhook) = &mut self.approvals.webhook {
            variables
                .expand_secret(webhook)
                .and_then(|()| check_web_address(&webhook.0))
                .at(&["approvals", "webhook"])?;
        }
        self.http.url.iter_mut().try_for_each(|url| variables.expand_web_address(url)).at(&["http", "url"])?;
        if let Some(oidc) = &mut self.oidc {
            variables.expand(&mut oidc.audience).at(&["oidc", "audience"])?;
            variables.expand(&mut oidc.client_id).at(&["oidc", "client_id"])?;
            if let Some(secret) = &mut oidc.client_secret {
                variables.expand_secret(secret).at(&["oidc", "client_secret"])?;
            }
            oidc.check_scopes().at(&["oidc", "scopes"])?;
            variables.expand_web_address(&mut oidc.issuer).at(&["oidc", "issuer"])?;
            oidc.jwks_url.iter_mut().try_for_each(|url| variables.expand_web_address(url)).at(&["oidc", "jwks_url"])?;
        }
        Ok(())
    }
}
