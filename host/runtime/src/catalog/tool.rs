//! One tool as the gate sees it: what it declares, with what the operator says about it.

use std::sync::{Arc, OnceLock};

use serde_json::Value;
use toolward_policy::{
    Capabilities, Config, Need, Risk, ToolPolicy,
    config::{Grants, Limits, ToolSettings},
};

use super::{SourceKind, ToolProvider};
use crate::{
    call::{Digest, ToolInfo, check_declaration, compile_schemas, schema::Schema},
    sandbox::Component,
};

pub struct Tool {
    /// With the operator's prefix.
    pub name: Arc<str>,
    /// The name of its file without `.wasm`, or of its section in the configuration.
    pub source: Arc<str>,
    pub source_kind: SourceKind,
    /// Whether it can reach nothing but its `capabilities`.
    pub is_sandboxed: bool,
    /// It ships with the host.
    pub(crate) is_own: bool,
    pub(crate) runner: Runner,
    /// As the tool declared it.
    pub info: Arc<ToolInfo>,
    /// Of the component's or the API document's bytes, or else of the tool's definition.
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
    destination: Arc<Value>,
    identity: OnceLock<Digest>,
    /// It may call a tool that has effects, however indirectly.
    pub(super) has_inner_effects: bool,
}

#[derive(Clone)]
pub(crate) enum Runner {
    Sandbox(Arc<Component>),
    Provider(Arc<dyn ToolProvider>),
}

/// Where a tool comes from, and what the operator says about that place.
pub(super) struct ToolSource<'a> {
    pub name: Arc<str>,
    pub kind: SourceKind,
    pub runner: Runner,
    pub reach: Reach<'a>,
    pub is_sandboxed: bool,
    pub is_linted: bool,
    /// Stands for all of its tools. Without one, each has that of its definition.
    pub digest: Option<Digest>,
    pub is_own: bool,
    pub destination: Arc<Value>,
    pub prefix: &'a str,
    pub expose: Option<&'a [String]>,
}

impl ToolSource<'_> {
    fn default_limits(&self, capabilities: &Capabilities) -> Limits {
        match (self.is_own, capabilities.tools.is_empty()) {
            (false, _) => Limits::default(),
            (true, true) => Limits::for_own_tools(),
            // Its inner calls spend from these.
            (true, false) => Limits { requests: 100_000, ..Limits::for_own_tools() },
        }
    }
}

pub(super) enum Reach<'a> {
    /// Each tool gets what it needs of these.
    Granted(&'a Grants),
    /// The same for all of the source's tools.
    Fixed(Arc<Capabilities>),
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
    pub(super) fn new(config: &Config, source: &ToolSource<'_>, info: &Arc<ToolInfo>) -> Result<Self, String> {
        let name = format!("{}{}", source.prefix, info.name);
        check_declaration(&name, info)?;
        let (input, output) = if source.is_linted { Default::default() } else { compile_schemas(info)? };
        let digest = source.digest.unwrap_or_else(|| Self::definition_digest(info));
        let settings = config.settings_for(&name);
        let (capabilities, risk) = match &source.reach {
            Reach::Granted(grants) => {
                let capabilities = Capabilities::new(info.needs.as_deref(), grants);
                let risk = info.risk.max(capabilities.implied_risk());
                (Arc::new(capabilities), risk)
            }
            Reach::Fixed(capabilities) => (capabilities.clone(), info.risk),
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
            source_kind: source.kind,
            is_sandboxed: source.is_sandboxed,
            runner: source.runner.clone(),
            destination: source.destination.clone(),
            has_inner_effects: false,
            own_name: info.name.as_str().into(),
            info: info.clone(),
            digest,
            policy,
            limits: source.default_limits(&capabilities).with(&config.limits).with(&settings.limits),
            is_own: source.is_own,
            narrowed_schema: shown_schema(info, &settings),
            settings,
            capabilities,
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

    /// Whether a call may change something, itself or through other tools, whatever the operator calls its risk.
    ///
    /// A call without effects may run beside others, be answered from the cache, and be made again after a crash.
    pub fn has_effects(&self) -> bool {
        self.has_own_effects() || self.has_inner_effects
    }

    pub(crate) fn has_own_effects(&self) -> bool {
        // A provider knows which of its tools use the source's right to write, and has said so in their risks.
        let may_write = matches!(self.runner, Runner::Sandbox(_)) && self.capabilities.may_change_something();
        self.risk() > Risk::Safe || may_write
    }

    /// Whether it may write files in the sandbox, and can itself do nothing else that lasts or that others could see.
    pub(crate) fn changes_only_files(&self) -> bool {
        let capabilities = &self.capabilities;
        matches!(self.runner, Runner::Sandbox(_))
            && capabilities.writes_files()
            && capabilities.http.is_empty()
            && !capabilities.writes_state()
    }

    /// Whether a call may end with changes to files, its own or those of the calls that it makes.
    pub(crate) fn may_have_change_set(&self) -> bool {
        let capabilities = &self.capabilities;
        matches!(self.runner, Runner::Sandbox(_)) && (capabilities.writes_files() || !capabilities.tools.is_empty())
    }

    /// Whether it is the host's own runner of scripts, which gives way to any other tool of its name.
    pub(crate) fn runs_scripts(&self) -> bool {
        self.is_own && self.info.needs.iter().flatten().any(|need| matches!(need, Need::Tool(_)))
    }

    /// Whether a call can be run and thrown away with nobody the wiser.
    pub fn reaches_only_files(&self) -> bool {
        !self.reaches_outside() && !self.capabilities.writes_state() && self.capabilities.tools.is_empty()
    }

    /// Whether all that a call can change, apart from the calls that it makes, is in its change set.
    pub(crate) fn is_undone_with_files(&self) -> bool {
        let Self { capabilities, .. } = self;
        matches!(self.runner, Runner::Sandbox(_))
            && !(capabilities.writes_state() || capabilities.sends_changes())
            // If it writes no files, its risk may be for what a GET does.
            && (capabilities.writes_files() || capabilities.http.is_empty())
    }

    /// Whether others could see that a call ran, even if its result is never returned.
    pub fn reaches_outside(&self) -> bool {
        matches!(self.runner, Runner::Provider(_)) || !self.capabilities.http.is_empty()
    }

    /// Covers the tool's name, bytes and grants, and where a provider sends its calls.
    pub(crate) fn identity(&self) -> Digest {
        *self.identity.get_or_init(|| {
            let grants =
                serde_json::json!([&*self.source, &*self.capabilities, self.capabilities.env, &*self.destination]);
            Digest::of_parts(&[&self.name.as_bytes(), &self.digest, &grants.to_string()])
        })
    }
}
