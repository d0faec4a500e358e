//! Puts the gate's questions to the client's own user.
//!
//! From 2026-07-28 the question is the call's result, and the client repeats the call with the answer. Before that it
//! is a request, and the call waits. An answer only ever changes the stored approval, which the gate spends once.

use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientResult, ElicitRequest, ElicitResult, InputRequest, InputRequiredResult, InputResponses, JsonRpcMessage,
        ProtocolVersion, RequestId, SealOptions, ServerRequest,
    },
    service::{PeerRequestOptions, RequestHandle},
};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use toolward_runtime::{
    Asked, Asker, Description,
    store::{Answer, AnswerError, ApprovalState},
};

use super::{
    call::Context,
    handler::Handler,
    http::{HttpExchange, HttpSession},
    question::{answer_in, declines_unseen, form_for},
};

/// The question's key among a result's input requests.
const KEY: &str = "confirm";

/// How long a call waits for a dialog, before it is left in the queue.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(600);

/// Asks about one `tools/call`.
pub struct DialogAsker<'a> {
    pub handler: &'a Handler,
    pub context: &'a Context,
    pub tool: &'a str,
    pub version: &'a ProtocolVersion,
    /// The approvals whose dialog this call came back from. If they still wait, it was dismissed.
    pub already_shown: Vec<String>,
    /// The question that is to be the call's result.
    pub as_result: Mutex<Option<InputRequiredResult>>,
}

impl Asker for DialogAsker<'_> {
    fn ask<'a>(&'a self, question: &'a Description) -> BoxFuture<'a, Asked> {
        Box::pin(async move {
            let asking = tokio::time::timeout(DIALOG_TIMEOUT, self.put(question));
            let asked = self.handler.server.closing.run_until_cancelled(asking).await;
            asked.and_then(Result::ok).flatten().unwrap_or(Asked::Unanswered)
        })
    }
}

impl DialogAsker<'_> {
    async fn put(&self, question: &Description) -> Option<Asked> {
        // A call that brings an answer gets a result. Only a tool that has gone on to its next inner call asks again.
        let is_new = self.already_shown.is_empty() || question.is_from_a_tool;
        let ids = Some(question.approval_ids()).filter(|ids| is_new && *ids != self.already_shown)?;
        let form = form_for(question)?;
        if !self.version.has_initialize() {
            let state = self.handler.seal(&ids, self.tool).await?;
            let questions = [(KEY.to_owned(), InputRequest::Elicitation(form))].into();
            *self.as_result.lock() = Some(InputRequiredResult::new(Some(questions), Some(state)));
            return Some(Asked::AnswerFollows);
        }
        match &self.handler.exchange {
            Some(exchange) => self.put_over_http(&ids, form, exchange).await.and(None),
            None => self.put_on_stdio(form).await.map(Asked::Answered),
        }
    }

    async fn put_on_stdio(&self, form: ElicitRequest) -> Option<Answer> {
        let request = ServerRequest::ElicitRequest(form);
        let sent = self.context.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
        let mut dialog = OpenDialog(sent.ok());
        let response = (&mut dialog.0.as_mut()?.rx).await;
        dialog.0 = None;
        let Ok(Ok(ClientResult::ElicitResult(result))) = response else { return None };
        answer_in(&result, is_from_one_that_declines_unseen(self.context))
    }

    /// The request's id is the sealed state, so whichever replica gets the response can record it.
    async fn put_over_http(&self, ids: &[String], form: ElicitRequest, exchange: &HttpExchange) -> Option<()> {
        let state = self.handler.seal(ids, exchange.session.as_ref()?.id()).await?;
        let responded = CancellationToken::new();
        let _open = self.handler.server.questions.enter(state.clone(), responded.clone());
        let request = JsonRpcMessage::request(ServerRequest::ElicitRequest(form), RequestId::String(state.into()));
        exchange.questions.send(request).await.ok()?;
        responded.cancelled().await;
        Some(())
    }
}

/// Closes the client's dialog when its question is withdrawn.
struct OpenDialog(Option<RequestHandle<RoleServer>>);

impl Drop for OpenDialog {
    fn drop(&mut self) {
        if let Some(request) = self.0.take() {
            tokio::spawn(request.cancel(Some("the question is no longer open".to_owned())));
        }
    }
}

fn is_from_one_that_declines_unseen(context: &Context) -> bool {
    context.client_info().is_some_and(|client| declines_unseen(&client))
}

impl Handler {
    pub fn client_elicits(&self, context: &Context) -> bool {
        let session = self.exchange.as_ref().and_then(|exchange| exchange.session.as_ref());
        let declared = || context.client_capabilities()?.elicitation;
        session.is_some_and(HttpSession::elicits) || declared().is_some_and(|elicitation| elicitation.supports_form())
    }

    /// Takes the response to a question that was put over HTTP.
    pub async fn take_response(
        &self,
        session: &HttpSession,
        state: String,
        answer: Option<Answer>,
    ) -> Result<(), ErrorData> {
        let recorded = self.record(self.unseal(&state, session.id()).await?, answer).await;
        self.server.questions.cancel(&state);
        recorded
    }

    /// Takes the answer that comes with a repeated call, and returns the approvals that it was for. The gate then
    /// decides that call like any other.
    pub async fn take_answer(
        &self,
        tool: &str,
        state: &str,
        responses: Option<InputResponses>,
        context: &Context,
    ) -> Result<Vec<String>, ErrorData> {
        let ids = self.unseal(state, tool).await?;
        let response = responses.as_ref().and_then(|responses| ElicitResult::deserialize(responses.get(KEY)?).ok());
        let Some(response) = response else { return Ok(Vec::new()) };
        self.record(ids.clone(), answer_in(&response, is_from_one_that_declines_unseen(context))).await.map(|()| ids)
    }

    async fn record(&self, ids: Vec<String>, answer: Option<Answer>) -> Result<(), ErrorData> {
        let (Some(answer), Some(first)) = (answer, ids.first()) else { return Ok(()) };
        let unusable =
            |why: &dyn std::fmt::Display| ErrorData::invalid_params(format!("this answer cannot be used: {why}"), None);
        let approval = self.server.gate.store().approval(first).await.map_err(|error| store_is_away(&error))?;
        if approval.is_some_and(|approval| approval.state == ApprovalState::Spent) {
            return Err(unusable(&format!("{first} was approved, and its call has run")));
        }
        self.server.gate.answer_own(&self.caller, ids, answer).await.map_err(|error| match error {
            AnswerError::Store(error) => store_is_away(&error),
            error => unusable(&error),
        })
    }

    /// Seals approvals' ids for this user and `place`. It needs no expiry beside the approvals' own.
    async fn seal(&self, ids: &[String], place: &str) -> Option<String> {
        let seal = self.server.seal().await.map_err(|error| store_is_away(&error)).ok()?;
        seal.seal_json_with(&ids, &SealOptions::new().associated_data(&self.binding(place))).ok()
    }

    async fn unseal(&self, state: &str, place: &str) -> Result<Vec<String>, ErrorData> {
        let seal = self.server.seal().await.map_err(|error| store_is_away(&error))?;
        seal.open_json_with(state, &self.binding(place)).map_err(|_| {
            ErrorData::invalid_params("this state was not issued for this user and call; call again without it", None)
        })
    }

    fn binding(&self, place: &str) -> Vec<u8> {
        format!("mcp approval\0{}\0{place}", self.caller.user).into_bytes()
    }
}

fn store_is_away(error: &dyn std::fmt::Display) -> ErrorData {
    tracing::error!("{error}");
    ErrorData::internal_error("the store is unavailable; try again later", None)
}
