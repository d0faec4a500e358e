//! From a command line to an agent that is ready to work.

use std::{collections::BTreeSet, fmt::Display, path::Path, sync::Arc};

use anyhow::{Context, Result};
use toolward_policy::UserId;
use toolward_runtime::{Caller, Gate, JoinError, Via};

use super::{
    conversation::BYTES_PER_TOKEN,
    frontend::{AgentEvent, Frontend},
    model::{LanguageModel, ModelEndpoint, RemoteModel, ScriptedModel, how_to_choose},
    session::AgentSession,
    settings::{AgentOptions, SessionSettings},
    work::Agent,
};
use crate::{open_gate, search::ToolFinder, terminal::usage, workspace::Workspace};

impl Agent {
    /// For `run` and `chat`.
    pub async fn start(
        workspace: Workspace,
        user: UserId,
        options: &AgentOptions,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Self> {
        let mut session = open_session(&workspace, user, options.resume.as_deref()).await?;
        session.settings = session.settings.clone().with(options)?;
        let model = choose_model(&workspace, &mut session.settings)?;
        let workspace = workspace.with_folders(&session.settings.folders)?;
        let gate = open_gate::warm(&workspace).await?;
        for warning in options.narrowing.warnings(&*gate.catalog().await) {
            frontend.report(AgentEvent::Warning(&warning));
        }
        let mut agent = Self::new(gate, session, model, frontend).await?;
        agent.read_folder_instructions(&workspace).await;
        Ok(agent)
    }

    async fn new(
        gate: Gate,
        mut session: AgentSession,
        model: LanguageModel,
        frontend: Arc<dyn Frontend>,
    ) -> Result<Self> {
        let catalog = gate.catalog().await;
        let settings = session.settings.clone();
        let scope = settings.scope(&catalog)?;
        let caller = Caller {
            session: session.id.as_str().into(),
            attended: frontend.has_person() && !scope.deny_asks,
            scope,
            ..Caller::new(session.user.clone(), Via::Agent)
        };
        frontend.report(AgentEvent::Started {
            session: &session.id,
            model: settings.model.as_deref().unwrap_or_default(),
            is_scripted: settings.is_scripted(),
        });
        session.settings.system = settings.system.as_deref().map(|text| catalog.secrets.scrub(text).into_owned());
        let window = usize::try_from(model.window()).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_TOKEN);
        Ok(Self {
            gate,
            catalog,
            finder: ToolFinder::default(),
            model,
            session,
            caller,
            unsendable: BTreeSet::new(),
            window,
            frontend,
        })
    }
}

/// The stored session of this id, or else a new one.
async fn open_session(workspace: &Workspace, user: UserId, id: Option<&str>) -> Result<AgentSession> {
    let store = workspace.store();
    if let Some(id) = id
        && super::session::find(&store, id).await?.user != user.as_str()
    {
        return Err(JoinError::NotYours(id.to_owned()).into());
    }
    let id = id.map_or_else(|| Caller::new(user.clone(), Via::Agent).session.to_string(), str::to_owned);
    AgentSession::open(&store, &workspace.home.cache.join("sessions"), user, id).await
}

fn choose_model(workspace: &Workspace, settings: &mut SessionSettings) -> Result<LanguageModel> {
    let config = &workspace.config.model;
    let given = settings.model.clone().or_else(|| workspace.variable("TOOLWARD_MODEL").filter(|name| !name.is_empty()));
    // A path in the configuration starts at the workspace, and one that was typed starts here.
    let base = if given.is_some() { Path::new("") } else { &workspace.dir };
    let name =
        given.or(config.name.clone()).ok_or_else(|| usage(format!("no model is chosen.\n{}", how_to_choose())))?;
    if let Some(file) = name.strip_prefix("script:") {
        let refused = |why: &dyn Display| usage(format!("the script {file}: {why}"));
        let path = std::path::absolute(base.join(file)).map_err(|error| refused(&error))?;
        let text = std::fs::read_to_string(&path).map_err(|error| refused(&error))?;
        settings.model = Some(format!("script:{}", path.display()));
        return Ok(LanguageModel::Script(ScriptedModel::parse(&text).map_err(|error| refused(&error))?));
    }
    let given = settings.base_url.as_deref();
    let before = settings.address.as_deref();
    let endpoint = ModelEndpoint::find(&name, given, before, &workspace.config, &|name| workspace.variable(name))
        .map_err(usage)?;
    settings.model = Some(name);
    settings.address = Some(endpoint.url.to_string());
    let remote =
        RemoteModel::new(endpoint, settings.tool_calls.map(Into::into)).context("cannot make an HTTP client")?;
    Ok(LanguageModel::Remote(Box::new(remote)))
}
