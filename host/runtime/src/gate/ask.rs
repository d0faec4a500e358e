//! Call, ask, answer, pass again: written once, for every way in that has a person at it.
//!
//! The gate itself never waits for anyone. A call that needs a yes is stored and ends as `pending`. An answer only
//! changes what is stored, and the call then passes the whole gate again.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use super::{Arguments, Description, Gate, Request, call::GateCall, webhook};
use crate::{
    call::{Caller, Outcome, Sealed, Status},
    changes::ChangeError,
    store::{Answer, AnswerError, Approval, Approver},
};

/// How often an open question looks for an answer that was given elsewhere, such as at the console.
const POLL: Duration = Duration::from_millis(500);

/// Puts a question to the caller's own user. Its future is dropped when the question is no longer open.
pub trait Asker: Send + Sync {
    fn ask<'a>(&'a self, question: &'a Description) -> BoxFuture<'a, Asked>;
}

pub enum Asked {
    Answered(Answer),
    /// The question was dismissed or could not be put, so it stays in the queue.
    Unanswered,
    /// The question has been put, and its answer will come with a later request.
    AnswerFollows,
}

impl Gate {
    /// Passes a call. Whenever it needs a yes that its own user can give, asks them and passes it again.
    pub async fn call_asking(&self, caller: &Caller, request: Request, asker: Option<&dyn Asker>) -> Outcome {
        let Some(asker) = asker.filter(|_| caller.attended) else { return self.call(caller, request).await };
        let outcome = self.call(caller, request.clone()).await;
        Box::pin(self.ask_and_pass_again(caller, request, outcome, &[], Some(asker))).await
    }

    /// Goes on from the `outcome` of `request`, if that is `pending`. Those of the `later` calls of the same reply that
    /// would ask join its question.
    pub async fn ask_and_pass_again(
        &self,
        caller: &Caller,
        mut request: Request,
        mut outcome: Outcome,
        later: &[Request],
        asker: Option<&dyn Asker>,
    ) -> Outcome {
        while let Some(id) = outcome.approval.as_deref().filter(|_| outcome.status == Status::Pending) {
            let Ok(Some(approval)) = self.store().approval(id).await else { break };
            // A yes to an inner call is not a yes to this one.
            let is_own = !outcome.is_suspended;
            if is_own {
                let catalog = self.catalog().await;
                for request in later {
                    GateCall::new(self, &catalog, caller, request.clone(), None).queue_ahead().await;
                }
            }
            let Some(asker) = asker.filter(|_| caller.attended) else { break };
            if !self.ask(caller, &approval, asker, &request.cancel).await {
                break;
            }
            request.continues = approval.outer.filter(|_| !is_own).map(|outer| outer.call);
            request.approval = is_own.then_some(approval.id);
            outcome = self.call(caller, request.clone()).await;
        }
        outcome
    }

    /// Asks the question that holds `approval`, and says whether that approval has now been answered, by anyone.
    pub(super) async fn ask(
        &self,
        caller: &Caller,
        approval: &Approval,
        asker: &dyn Asker,
        cancel: &CancellationToken,
    ) -> bool {
        if !approval.ask.quorums.is_empty() {
            return false;
        }
        let Ok(mut approvals) = self.store().approvals_of(approval.question()).await else { return false };
        approvals.retain(|approval| approval.is_waiting() && approval.ask.quorums.is_empty());
        let asked = match self.describe(approvals).await {
            Ok(Some(question)) => self.put_question(caller, &question, asker, cancel).await,
            Ok(None) => None,
            Err(error) => {
                tracing::error!("{error}");
                None
            }
        };
        let is_answered = !self.is_waiting(&approval.id).await;
        // The webhook is quiet while someone is expected to answer on the spot.
        if !is_answered && !matches!(asked, Some(Asked::AnswerFollows)) {
            webhook::announce(self, &self.catalog().await.config, approval);
        }
        is_answered
    }

    async fn put_question(
        &self,
        caller: &Caller,
        question: &Description,
        asker: &dyn Asker,
        cancel: &CancellationToken,
    ) -> Option<Asked> {
        let ids = question.approval_ids();
        let answered_elsewhere = async {
            for id in &ids {
                while self.is_waiting(id).await {
                    tokio::time::sleep(POLL).await;
                }
            }
        };
        let asked = tokio::select! {
            biased;
            () = cancel.cancelled() => return None,
            asked = asker.ask(question) => asked,
            () = answered_elsewhere => return None,
        };
        if let Asked::Answered(answer) = &asked
            && let Err(error) = self.answer_own(caller, ids, answer.clone()).await
        {
            tracing::error!("the answer could not be recorded: {error}");
        }
        Some(asked)
    }

    /// Records the caller's own answer to the approvals that they were shown. Where someone else has answered
    /// meanwhile, that answer stands.
    pub async fn answer_own(&self, caller: &Caller, shown: Vec<String>, answer: Answer) -> Result<(), AnswerError> {
        let mut open = Vec::new();
        for id in shown {
            if self.is_waiting(&id).await {
                open.push(id);
            }
        }
        match self.store().answer(open, Approver::Named(caller.user.clone()), answer).await {
            Ok(_) | Err(AnswerError::Closed(..)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// True also while the store is away.
    async fn is_waiting(&self, id: &str) -> bool {
        !matches!(self.store().approval(id).await, Ok(found) if !found.as_ref().is_some_and(Approval::is_waiting))
    }

    /// The request that makes the stored call of one of this user's approvals, or of the call that it suspended.
    /// `request` gives only its token and progress.
    pub async fn resuming(&self, caller: &Caller, id: &str, request: Request) -> Result<Request, Outcome> {
        let approval = self.store().approval(id).await?.filter(|approval| approval.user == caller.user);
        let Some(approval) = approval else {
            return Err(self.refuse(caller, request, format!("{} has no approval {id:.80?}", caller.user)).await);
        };
        let Some(outer) = approval.outer else {
            let arguments = self.stored_arguments(&approval.arguments, approval.sealed_arguments).await;
            return Ok(Request { tool: approval.tool, arguments, approval: Some(approval.id), ..request });
        };
        let Some(run) = self.store().suspended_run(&outer.call).await? else {
            return Err(self
                .refuse(caller, request, format!("the call that waited for {id} has already gone on"))
                .await);
        };
        let arguments = self.stored_arguments(&run.arguments, run.sealed_arguments).await;
        Ok(Request { tool: run.tool, arguments, continues: Some(run.origin), ..request })
    }

    /// Without their secrets the arguments stay scrubbed, and the approval does not cover those.
    async fn stored_arguments(&self, scrubbed: &Arc<RawValue>, sealed: Option<Sealed>) -> Arguments {
        let catalog = self.catalog().await;
        Arguments::Text(
            sealed.and_then(|sealed| sealed.open(&catalog.secrets)).unwrap_or_else(|| scrubbed.get().to_owned()),
        )
    }

    /// The approvals of one question, as a person is shown them. `None` if there is nothing to show.
    pub async fn describe(&self, approvals: Vec<Approval>) -> Result<Option<Description>, ChangeError> {
        Description::read(&approvals, self.file_changes(), Some(&self.catalog().await.secrets)).await
    }
}
