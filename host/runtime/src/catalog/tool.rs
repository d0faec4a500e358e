//! One tool as the gate sees it: what it declares, with what the operator says about it.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use toolward_policy::{
    Capabilities, Config, Need, Risk, ToolPolicy,
    config::{Grants, Limits, ToolSettings},
};

use crate::{
    call::{Digest, ToolInfo, check_declaration, compile_schemas, schema::Schema},
    sandbox::Component,
};

pub struct Tool {
    /// With the operator's prefix.
    pub name: Arc<str>,
    /// The name of its file without `.wasm`, or of its server.
    pub source: Arc<str>,
    /// `None` for a tool of another MCP server, which has no sandbox.
    pub component: Option<Arc<Component>>,
    /// As the tool declared it.
    pub info: ToolInfo,
    /// Of the component's bytes, or of a server tool's definition.
    pub digest: Digest,
    pub policy: ToolPolicy,
    pub settings: ToolSettings,
    pub limits: Limits,
    pub capabilities: Arc<Capabilities>,
    pub(crate) own_name: Arc<str>,
    pub(crate) input: Schema,
    pub(crate) output: Schema,
    /// The input schema without its bound arguments, if there are any.
    narrowed_schema: Option<Value>,
    identity: OnceLock<Digest>,
}

/// Where a tool comes from, and what the operator says about that place.
pub(super) struct ToolSource<'a> {
    pub name: Arc<str>,
    pub component: Option<(&'a Arc<Component>, &'a Grants)>,
    pub prefix: &'a str,
    pub expose: Option<&'a [String]>,
}

/// Every provider and MCP client wants `"type": "object"` spelled out.
fn shown_schema(info: &ToolInfo, settings: &ToolSettings) -> Option<Value> {
    if settings.bind.is_empty() && info.input_schema.get("type").is_some() {
        return None;
    }
    let mut schema = info.input_schema.clone();
    schema.as_object_mut()?.insert("type".to_owned(), "object".into());
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| !settings.bind.contains_key(name));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !name.as_str().is_some_and(|name| settings.bind.contains_key(name)));
    }
    Some(schema)
}

impl Tool {
    pub(super) fn new(config: &Config, source: &ToolSource<'_>, info: &ToolInfo) -> Result<Self, String> {
        let name = format!("{}{}", source.prefix, info.name);
        check_declaration(&name, info)?;
        let is_sound = source.component.is_some_and(|(component, _)| component.is_sound);
        let (input, output) = if is_sound { Default::default() } else { compile_schemas(info)? };
        let settings = config.tools.get(&name).cloned().unwrap_or_default();
        let (digest, capabilities, risk) = match source.component {
            Some((component, grants)) => {
                let capabilities = Capabilities::new(info.needs.as_deref(), grants);
                let risk = info.risk.max(capabilities.implied_risk());
                (component.digest, capabilities, risk)
            }
            None => (Self::definition_digest(info), Capabilities::default(), Risk::High),
        };
        let policy = ToolPolicy {
            risk: settings.risk.unwrap_or(risk),
            exposed: source.expose.is_none_or(|exposed| exposed.contains(&name)),
            users: settings.users.clone(),
            rules: config.rules_for(&name),
        };
        Ok(Self {
            name: name.into(),
            source: source.name.clone(),
            component: source.component.map(|(component, _)| component.clone()),
            own_name: info.name.as_str().into(),
            info: info.clone(),
            digest,
            policy,
            limits: config.limits.with(&settings.limits),
            narrowed_schema: shown_schema(info, &settings),
            settings,
            capabilities: Arc::new(capabilities),
            input,
            output,
            identity: OnceLock::new(),
        })
    }

    /// What `pin` records for a server's tool: everything about it that a model is shown.
    pub fn definition_digest(info: &ToolInfo) -> Digest {
        let mut shown =
            serde_json::json!([info.name, info.description, info.input_schema, info.output_schema, info.extra]);
        shown.sort_all_objects();
        Digest::of(shown.to_string())
    }

    pub fn risk(&self) -> Risk {
        self.policy.risk
    }

    /// As a model is shown it.
    pub fn description(&self) -> &str {
        self.settings.description.as_deref().unwrap_or(&self.info.description)
    }

    /// As a model is shown it.
    pub fn input_schema(&self) -> &Value {
        self.narrowed_schema.as_ref().unwrap_or(&self.info.input_schema)
    }

    pub fn unmet_needs(&self) -> impl Iterator<Item = &Need> {
        self.info.needs.iter().flatten().filter(|need| !self.capabilities.meets(need))
    }

    /// Whether a call may change something, whatever the operator calls its risk.
    pub(crate) fn has_effects(&self) -> bool {
        let writes = self.capabilities.files.iter().any(|grant| grant.write)
            || self.capabilities.state.is_some_and(|state| state.write);
        self.risk() > Risk::Safe || writes || self.capabilities.implied_risk() == Risk::High
    }

    /// Covers the tool's name, bytes and grants. For a server's tool, it covers where the server is.
    pub(crate) fn identity(&self, config: &Config) -> Digest {
        *self.identity.get_or_init(|| {
            let server = config.servers.get(&*self.source).filter(|_| self.component.is_none());
            let place = server.map(|server| (&server.command, &server.url));
            let grants = serde_json::json!([&*self.source, &*self.capabilities, self.capabilities.env, place]);
            Digest::of_parts(&[&self.name.as_bytes(), &self.digest, &grants.to_string()])
        })
    }
}
