//! Lets a call's changes wait for the yes, so that the call need not.
//!
//! The call runs on its private layer. Its change set and its result are held, and the question shows the changes.
//! The call that comes after the yes takes them over, and the tool does not run again.

use std::path::PathBuf;

use toolward_policy::Ask;

use super::{
    call::{GateCall, Prepared},
    changes::unapplied,
    refusal::Refusal,
    staged::{decided_by, names},
};
use crate::{
    call::{Outcome, Status, Via},
    changes::{ChangeError, ChangeSet, Proposal, Waiting},
    store::{Approval, ApprovalState, Cap, EarlierConsent, WaitingFiles},
};

impl GateCall<'_> {
    /// Moves the question from the call to its changes where that is safe, or else tries the call before it is asked.
    pub async fn let_changes_wait(
        &mut self,
        prepared: &Prepared<'_>,
        ask: &mut Option<Ask>,
        caps: &mut Vec<Cap>,
    ) -> Result<(), Refusal> {
        let tool = prepared.tool;
        // A tool that needs no yes itself may have been held for the changes of its inner calls.
        let calls_tools = !tool.capabilities.tools.is_empty() && self.caller.via != Via::Agent;
        let may_have_asked = ask.is_some() || calls_tools || self.request.approval.is_some();
        if !may_have_asked || self.caller.scope.deny_asks || self.continues.is_some() {
            return Ok(());
        }
        match self.gate.store().earlier_consent(self.asking(prepared, ask.clone())).await? {
            Some(EarlierConsent::Approval(approval)) => {
                if let Some(WaitingFiles::Held { is_trial: false, .. }) = approval.files {
                    // They were charged when it ran.
                    caps.clear();
                    ask.get_or_insert(approval.ask);
                }
            }
            Some(EarlierConsent::Allowance) => {}
            None if ask.is_none() || self.request.approval.is_some() || !tool.changes_only_files() => {}
            None if ask.as_ref().is_some_and(|ask| ask.taint_only) => {
                self.files.ask = ask.take();
                caps.retain(|cap| !cap.spares_approved);
            }
            None if tool.reaches_only_files() && self.outer.is_none() => {
                let outcome = self.run_with_retries(tool, prepared.text.get()).await;
                if outcome.status == Status::Cancelled {
                    return Err(Refusal::Cancelled);
                }
                self.hold(outcome, true).await?;
            }
            None => {}
        }
        Ok(())
    }

    /// What a call that is queued ahead of its turn is tried on: the trials of one question build on each other.
    pub async fn read_base_of_question(&mut self) -> Result<(), Refusal> {
        let mut earlier = self.gate.store().approvals_of(&self.shared_question().unwrap_or_default()).await?;
        earlier.retain(|approval| approval.is_waiting() || approval.state == ApprovalState::Approved);
        let held = Vec::from_iter(earlier.iter().filter_map(Approval::held_set).cloned());
        let staged_in = (self.caller.via == Via::Agent).then_some(&*self.caller.session);
        self.files.base = self.gate.file_changes().base(staged_in, &held).await?;
        Ok(())
    }

    async fn hold(&mut self, outcome: Outcome, is_trial: bool) -> Result<(), ChangeError> {
        let changed = std::mem::take(&mut self.files.changed);
        let set = match changed.is_empty() {
            true => None,
            false => Some(self.gate.file_changes().hold(&self.author(), changed).await?),
        };
        self.files.held = Some(WaitingFiles::Held { set, outcome: outcome.into(), is_trial });
        Ok(())
    }

    /// Asks about the changes of a call that has run.
    pub async fn hold_for_a_yes(&mut self, prepared: &Prepared<'_>, outcome: Outcome) -> Outcome {
        let usage = outcome.usage;
        let asked = async {
            self.hold(outcome, false).await?;
            // Any yes that this call had is spent, and was not given in sight of these changes.
            self.request.approval = None;
            let admitted = self.gate.store().spend_or_queue(self.asking(prepared, self.files.ask.clone())).await?;
            self.follow_admission(admitted).await
        };
        let outcome = match (asked.await, self.files.approved.take()) {
            (Ok(()), Some(approval)) => self.take_over_held(*approval).await,
            (Ok(()), None) => {
                let held = self.files.held.take();
                self.deliver_held(held, None).await
            }
            (Err(refusal), _) => refusal.into(),
        };
        self.forget_unused_trial().await;
        Outcome { usage, ..outcome }
    }

    /// Delivers the changes that were shown, and gives the result that came with them.
    pub async fn take_over_held(&mut self, approval: Approval) -> Outcome {
        self.deliver_held(approval.files, approval.chosen.as_deref()).await
    }

    async fn deliver_held(&mut self, held: Option<WaitingFiles>, chosen: Option<&[PathBuf]>) -> Outcome {
        let Some(WaitingFiles::Held { set, outcome, .. }) = held else {
            return Outcome::ended(Status::Failed, "that approval is not for a call");
        };
        let proposal = match self.held_proposal(set.as_ref()).await {
            Ok(Some(proposal)) => proposal,
            Ok(None) => return *outcome,
            Err(error) => return unapplied(error, &ChangeSet::default(), *outcome),
        };
        let (set, left_out) =
            chosen.map_or_else(|| (proposal.set.clone(), ChangeSet::default()), |paths| proposal.split(paths));
        self.files.ask = None;
        let outcome = match self.deliver(set.clone()).await {
            Ok(files_wait) => Outcome { files_wait, ..*outcome },
            Err(error) => unapplied(error, &set, *outcome),
        };
        if outcome.status == Status::Ok && !left_out.is_empty() {
            self.files.note = Some(format!("(The user left out the changes to {}.)", names(&left_out)));
        }
        warn_on(self.gate.file_changes().forget(proposal).await);
        outcome
    }

    async fn held_proposal(&self, set: Option<&String>) -> Result<Option<Proposal>, ChangeError> {
        let Some(set) = set else { return Ok(None) };
        self.gate.file_changes().proposal(&Waiting::Held(vec![set.clone()])).await.map(Some)
    }

    /// From now on it is the approval that keeps this call's held run, if it is the one that was made for it.
    pub fn note_held_by(&mut self, approval: &Approval) {
        self.files
            .held
            .take_if(|held| matches!(held, WaitingFiles::Held { set, .. } if set.as_ref() == approval.held_set()));
    }

    pub async fn forget_unused_trial(&mut self) {
        if let Some(WaitingFiles::Held { set, .. }) = self.files.held.take()
            && let Ok(Some(proposal)) = Box::pin(self.held_proposal(set.as_ref())).await
        {
            warn_on(Box::pin(self.gate.file_changes().forget(proposal)).await);
        }
    }

    pub async fn discard_held(&self, denied: &Approval) {
        if let Ok(Some(proposal)) = Box::pin(self.held_proposal(denied.held_set())).await {
            warn_on(Box::pin(self.gate.file_changes().discard(proposal, decided_by(denied))).await);
        }
    }
}

/// A held set that stays behind can never be applied, and expires by itself.
fn warn_on(result: Result<(), ChangeError>) {
    if let Err(error) = result {
        tracing::warn!("held changes could not be cleared away: {error}");
    }
}
