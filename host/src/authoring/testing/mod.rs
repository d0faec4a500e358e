//! Runs a file of calls through the real gate, with the workspace's tools and policy and nothing else of it: no
//! secrets, no records, no network, and no folder that could be changed.

mod configuration;
mod file;
mod folders;
mod misses;
mod network;
mod stand_ins;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;
use toolward_policy::{DecisionKind, UserId, did_you_mean};
use toolward_runtime::{
    Arguments, Caller, Gate, Outcome, Request, Status, Store, Via,
    store::{Answer, AnswerError, Approver, Location},
};

use self::{
    file::{TestCall, TestFile},
    folders::ScratchFolders,
    network::CannedNetwork,
    stand_ins::ProgramStandIns,
};
use super::install::Pins;
use crate::{
    open_gate, terminal,
    workspace::{Folders, Home, Workspace},
};

pub const DEFAULT_FILE: &str = "toolward.test.toml";

#[derive(Serialize)]
pub struct TestReport {
    pub file: PathBuf,
    pub line: usize,
    pub name: String,
    pub passed: bool,
    pub decision: DecisionKind,
    pub status: Status,
    pub misses: Vec<String>,
    #[serde(skip)]
    pub outcome: Outcome,
}

/// The calls of one file run in order, and share a new store, so each sees the state and the files of those before.
pub async fn run_file(dir: &Path, path: &Path, folders: &Folders, user: &UserId) -> Result<Vec<TestReport>> {
    let file = TestFile::read(path)?;
    let temporary = tempfile::Builder::new().prefix("toolward-test-").tempdir()?;
    let store = Store::new(Location::Sqlite(temporary.path().join("store")));
    let config = configuration::read(dir, &file.env)?;
    let mut workspace = Workspace::detached(dir.to_owned(), Home::find()?, config, store).with_folders(folders)?;
    let folders = ScratchFolders::replace(temporary.path().join("files"), dir, &mut workspace.config, &file.files)?;
    let network = CannedNetwork::new(&file.http)?;
    let programs = ProgramStandIns::new(&workspace.config, &Pins::open(dir)?);
    let gate = open_gate::with_programs(&workspace, vec![Arc::new(programs)])?;
    gate.answer_http_with(network.clone());
    let catalog = gate.load(workspace.config.clone()).await?;
    catalog.problems.iter().for_each(|problem| terminal::warn(&problem.to_string()));

    let mut reports = Vec::new();
    for spanned in &file.calls {
        let call = spanned.get_ref();
        let line = file.line_of(spanned);
        let place = || format!("{}:{line}", path.display());
        let caller = caller(&gate, call, user).await.with_context(place)?;
        let decision = gate.explain(&caller, &call.tool, Some(arguments(call))).await.decision;
        let outcome = make_call(&gate, &caller, call).await.with_context(place)?;
        let mut misses = misses::find(call, &decision, &outcome, &network.take_seen(), &folders).with_context(place)?;
        // Or a test that expects a denial would pass for a misspelt name.
        if !catalog.tools.contains_key(call.tool.as_str()) {
            let hint = did_you_mean(&call.tool, catalog.tools.keys().map(|name| &**name));
            misses = vec![format!("there is no tool `{}`.{hint}", call.tool)];
        }
        reports.push(TestReport {
            file: path.to_owned(),
            line,
            name: call.name.clone().unwrap_or_else(|| call.tool.clone()),
            passed: misses.is_empty(),
            decision: decision.kind(),
            status: outcome.status,
            misses,
            outcome,
        });
    }
    gate.close().await;
    Ok(reports)
}

async fn caller(gate: &Gate, call: &TestCall, default_user: &UserId) -> Result<Caller> {
    let user = call.user.as_ref().unwrap_or(default_user).clone();
    let mut caller = match &call.session {
        Some(session) => gate.caller(user, session, Via::Command).await?,
        None => Caller::new(user, Via::Command),
    };
    caller.groups.clone_from(&call.groups);
    if call.tainted {
        gate.taint(&caller).await?;
    }
    Ok(caller)
}

fn arguments(call: &TestCall) -> Arguments {
    match &call.arguments {
        None => Arguments::Text("{}".to_owned()),
        Some(Value::String(text)) => Arguments::Text(text.clone()),
        Some(value) => Arguments::Json(value.clone()),
    }
}

/// Passes the call, and passes it again each time that it asks and the test's people have said yes.
async fn make_call(gate: &Gate, caller: &Caller, call: &TestCall) -> Result<Outcome> {
    let request = Request::new(&call.tool, arguments(call));
    let mut outcome = gate.call(caller, request.clone()).await;
    let mut answered = None;
    while outcome.status == Status::Pending && outcome.approval != answered && !call.approved_by.is_empty() {
        let Some(id) = outcome.approval.clone() else { break };
        for person in &call.approved_by {
            let yes = Answer::Yes { for_session: false };
            match gate.store().answer(vec![id.clone()], Approver::Proven(person.clone()), yes).await {
                // That someone may not approve is a result to be tested: the call goes on waiting.
                Ok(_) | Err(AnswerError::Refused(_) | AnswerError::Closed(..)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        outcome = match gate.resuming(caller, &id, request.clone()).await {
            Ok(request) => gate.call(caller, request).await,
            Err(outcome) => outcome,
        };
        answered = Some(id);
    }
    Ok(outcome)
}
