//! Asks the client's own user about a pending call.
//!
//! From 2026-07-28 the question is the call's result, and the client repeats the call with the answer. Before that it
//! is a request, and the call waits. An answer only ever changes the stored approval, which the gate spends once.

use std::time::Duration;

use rmcp::{
    ErrorData,
    model::{
        ClientResult, ElicitRequest, ElicitResult, InputRequest, InputRequiredResult, InputResponses, JsonRpcMessage,
        ProtocolVersion, RequestId, SealOptions, ServerRequest,
    },
    service::PeerRequestOptions,
};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use toolward_runtime::store::{AnswerError, ApprovalState, Approver};

use super::{
    call::Context,
    handler::Handler,
    http::{HttpExchange, HttpSession},
    question::{Answer, question_about},
};

/// The question's key among a result's input requests.
const KEY: &str = "confirm";

/// How long a call waits for a dialog, before it is left in the queue.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(600);

/// How often a waiting call looks for an answer given at the console or on another replica.
const POLL: Duration = Duration::from_millis(500);

pub enum Asked {
    OnRetry(InputRequiredResult),
    AndAnswered,
    InVain,
}

impl Handler {
    pub fn client_elicits(&self, context: &Context) -> bool {
        let session = self.exchange.as_ref().and_then(|exchange| exchange.session.as_ref());
        let declared = || context.client_capabilities()?.elicitation;
        session.is_some_and(HttpSession::elicits) || declared().is_some_and(|elicitation| elicitation.supports_form())
    }

    pub async fn ask(&self, id: &str, tool: &str, version: &ProtocolVersion, context: &Context) -> Asked {
        let approval = self.server.gate.store().approval(id).await.ok().flatten();
        let Some(question) = approval.as_ref().and_then(question_about) else { return Asked::InVain };
        if !version.has_initialize() {
            let Some(state) = self.seal(id, tool).await else { return Asked::InVain };
            let questions = [(KEY.to_owned(), InputRequest::Elicitation(question))].into();
            return Asked::OnRetry(InputRequiredResult::new(Some(questions), Some(state)));
        }
        match &self.exchange {
            Some(exchange) => self.ask_over_http(id, question, exchange, context).await,
            None => self.ask_on_stdio(id, question, context).await,
        };
        if self.is_waiting(id).await { Asked::InVain } else { Asked::AndAnswered }
    }

    /// The webhook is quiet while a client is expected to ask, so it is told of a call that stays in the queue after all.
    pub async fn leave_in_queue(&self, id: &str) {
        let approval = self.server.gate.store().approval(id).await.ok().flatten();
        if let Some(approval) = approval.filter(|approval| approval.ask.quorums.is_empty()) {
            self.server.gate.announce(&approval).await;
        }
    }

    async fn ask_on_stdio(&self, id: &str, question: ElicitRequest, context: &Context) -> Option<()> {
        let question = ServerRequest::ElicitRequest(question);
        let mut asked = context.peer.send_cancellable_request(question, PeerRequestOptions::no_options()).await.ok()?;
        match self.while_waiting(id, context, &mut asked.rx).await {
            Some(Ok(Ok(ClientResult::ElicitResult(answer)))) => self.record(id, answer.into()).await.ok(),
            Some(_) => None,
            None => asked.cancel(Some("the question is no longer open".to_owned())).await.ok(),
        }
    }

    /// The request's id is the sealed state, so whichever replica gets the response can record it.
    async fn ask_over_http(
        &self,
        id: &str,
        question: ElicitRequest,
        exchange: &HttpExchange,
        context: &Context,
    ) -> Option<()> {
        let state = self.seal(id, exchange.session.as_ref()?.id()).await?;
        let responded = CancellationToken::new();
        let _open = self.server.questions.enter(state.clone(), responded.clone());
        let request = JsonRpcMessage::request(ServerRequest::ElicitRequest(question), RequestId::String(state.into()));
        exchange.questions.send(request).await.ok()?;
        self.while_waiting(id, context, responded.cancelled()).await
    }

    /// Takes the response to a question of [`Self::ask_over_http`].
    pub async fn take_response(&self, session: &HttpSession, state: String, answer: Answer) -> Result<(), ErrorData> {
        let recorded = self.record(&self.unseal(&state, session.id()).await?, answer).await;
        self.server.questions.cancel(&state);
        recorded
    }

    /// Takes the answer that comes with a repeated call, and says if there was one. The gate then decides that call like any other.
    pub async fn take_answer(
        &self,
        tool: &str,
        state: &str,
        responses: Option<InputResponses>,
    ) -> Result<bool, ErrorData> {
        let id = self.unseal(state, tool).await?;
        let response = responses.as_ref().and_then(|responses| ElicitResult::deserialize(responses.get(KEY)?).ok());
        let Some(response) = response else { return Ok(false) };
        self.record(&id, response.into()).await.map(|()| true)
    }

    async fn record(&self, id: &str, answer: Answer) -> Result<(), ErrorData> {
        let (store, requester) = (self.server.gate.store(), Approver::Named(self.caller.user.clone()));
        let recorded = match answer {
            Answer::Yes { for_session } => store.approve(id, requester, for_session).await,
            Answer::No => store.deny(id, requester, None).await,
            Answer::Later => return Ok(()),
        };
        match recorded {
            Ok(_) => Ok(()),
            Err(AnswerError::Store(error)) => Err(store_is_away(&error)),
            // Someone else answered while the dialog was open, and their answer stands.
            Err(AnswerError::Closed(_)) if self.state_of(id).await != Some(ApprovalState::Spent) => Ok(()),
            Err(error) => Err(ErrorData::invalid_params(format!("this answer cannot be used: {error}"), None)),
        }
    }

    /// Waits for the client's `response`, but only while there is a point to it.
    async fn while_waiting<T>(&self, id: &str, context: &Context, response: impl Future<Output = T>) -> Option<T> {
        let answered_elsewhere = async {
            while self.is_waiting(id).await {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            biased;
            response = response => Some(response),
            _ = tokio::time::timeout(DIALOG_TIMEOUT, answered_elsewhere) => None,
            () = context.ct.cancelled() => None,
            () = self.server.closing.cancelled() => None,
        }
    }

    async fn is_waiting(&self, id: &str) -> bool {
        self.state_of(id).await.is_none_or(|state| state == ApprovalState::Pending)
    }

    async fn state_of(&self, id: &str) -> Option<ApprovalState> {
        Some(self.server.gate.store().approval(id).await.ok()??.state)
    }

    /// Seals an approval's id for this user and `place`. It needs no expiry beside the approval's own.
    async fn seal(&self, id: &str, place: &str) -> Option<String> {
        let seal = self.server.seal().await.map_err(|error| store_is_away(&error)).ok()?;
        seal.seal_json_with(&id, &SealOptions::new().associated_data(&self.binding(place))).ok()
    }

    async fn unseal(&self, state: &str, place: &str) -> Result<String, ErrorData> {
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
