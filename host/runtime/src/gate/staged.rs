//! The one question about all that a session has staged, and what follows from its answer.

use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use toolward_policy::{Ask, Risk, UserId};

use super::{
    Asker, Gate, call::GateCall, changes::cannot_be_undone, description::first_few, record_arguments::as_text,
    refusal::Refusal, webhook,
};
use crate::{
    call::{Caller, Digest, random_id},
    catalog::{Runner, Tool},
    changes::{ChangeError, ChangeSet, Changes, Proposal, Waiting},
    store::{Admitted, Approval, ApprovalState, Asking, Store, WaitingFiles, audit::AuditEntry},
};

/// Stands where an approval or a record names its tool. No tool can have this name.
const STAGED_CHANGES: &str = "file changes";

/// What has become of a session's staged changes. Each text is fit for a model.
pub enum Settled {
    NothingStaged,
    /// `left_out` says which changes were not chosen, and are discarded.
    Applied {
        files: usize,
        left_out: Option<String>,
    },
    Pending(Box<Approval>),
    /// A person said no, and they are discarded.
    Denied(String),
    /// None is applied. Those that clash with the disk are discarded, and the others are still staged.
    Conflict(String),
    /// They are still staged.
    Failed(String),
}

pub(super) fn untrusted_changes() -> Ask {
    let reason = "the session may have read untrusted text".to_owned();
    Ask { rule: None, reason, quorums: Vec::new(), taint_only: true }
}

/// What an allowance for all of a session's changes to files is kept under.
pub(super) fn files_scope(caller: &Caller) -> Digest {
    Digest::of_parts(&[&caller.user.as_str(), &STAGED_CHANGES, &caller.session.as_bytes()])
}

pub(super) fn staged_fingerprint(user: &UserId, session: &str, set: &ChangeSet) -> Digest {
    Digest::of_parts(&[&user.as_str(), &STAGED_CHANGES, &session, &set.digest()])
}

/// The first few of a set's paths, as a model knows them.
pub(super) fn names(set: &ChangeSet) -> String {
    let paths =
        Vec::from_iter(set.changed_paths().iter().map(|change| set.short_path(&change.path).display().to_string()));
    first_few(&Vec::from_iter(paths.iter().map(String::as_str)), ", ")
}

/// Who decided about the changes of this approval.
pub(super) fn decided_by(approval: &Approval) -> AuditEntry {
    AuditEntry {
        user: approval.user.to_string(),
        session: approval.session.clone(),
        tool: approval.tool.clone(),
        approval: Some(approval.id.clone()),
        approvers: approval.approved_by.iter().map(UserId::to_string).collect(),
        ..AuditEntry::default()
    }
}

impl Gate {
    /// Asks about what the session has staged, unless that has been answered, and acts on the answer.
    pub async fn settle_staged(
        &self,
        caller: &Caller,
        asker: Option<&dyn Asker>,
        cancel: &CancellationToken,
    ) -> Result<Settled, ChangeError> {
        loop {
            match (self.follow_answer_to_staged(caller).await?, asker.filter(|_| caller.attended)) {
                (Settled::Pending(approval), Some(asker)) if self.ask(caller, &approval, asker, cancel).await => {}
                (settled, _) => return Ok(settled),
            }
        }
    }

    async fn follow_answer_to_staged(&self, caller: &Caller) -> Result<Settled, ChangeError> {
        let (store, changes) = (self.store(), self.file_changes());
        let proposal = changes.proposal(&Waiting::Staged(caller.session.to_string())).await?;
        if proposal.set.is_empty() {
            return Ok(Settled::NothingStaged);
        }
        let asking = self.asking_about(caller, &proposal.set).await;
        let mut approval = asking.draft.clone();
        store.withdraw_staged_questions(&caller.session, Some(approval.fingerprint)).await?;
        match store.spend_or_queue(asking).await? {
            Admitted::Started { spent: Some(spent), .. } => apply(changes, proposal, &spent).await,
            Admitted::Started { approval: allowance, approvers, .. } => {
                (approval.id, approval.approved_by) = (allowance.unwrap_or_default(), approvers);
                apply(changes, proposal, &approval).await
            }
            Admitted::Waiting { approval, starts_question } => {
                if starts_question && !caller.attended {
                    webhook::announce(self, &self.catalog().await.config, &approval);
                }
                Ok(Settled::Pending(approval))
            }
            Admitted::Denied(approval) => {
                let names = names(&proposal.set);
                changes.discard(proposal, decided_by(&approval)).await?;
                let denial = approval.denial.unwrap_or_default();
                Ok(Settled::Denied(format!("the staged changes to {names} were not applied, and are gone: {denial}")))
            }
            Admitted::Refused(why) => Ok(Settled::Failed(why)),
            Admitted::Repeated(_) | Admitted::Busy => Ok(Settled::Failed("the store is busy".to_owned())),
        }
    }

    async fn asking_about(&self, caller: &Caller, set: &ChangeSet) -> Asking {
        let ask = match self.file_changes().can_keep(set) {
            true => untrusted_changes(),
            false => cannot_be_undone(),
        };
        let created = Timestamp::now();
        let draft = Approval {
            id: random_id("a-", 12),
            shared_question: None,
            user: caller.user.clone(),
            tool: STAGED_CHANGES.to_owned(),
            arguments: as_text(&json!({ "files": set.changed_paths().len() })),
            sealed_arguments: None,
            risk: Risk::Low,
            session: caller.session.to_string(),
            session_ends: caller.session_ends,
            ask: ask.clone(),
            state: ApprovalState::Pending,
            approved_by: Vec::new(),
            denial: None,
            created,
            expires: created.checked_add(*self.catalog().await.config.approvals.expires).unwrap_or(created),
            call: random_id("c-", 24),
            outer: None,
            files: Some(WaitingFiles::Staged),
            chosen: None,
            fingerprint: staged_fingerprint(&caller.user, &caller.session, set),
            session_scope: files_scope(caller),
        };
        let may_queue = !caller.scope.deny_asks;
        Asking { draft, ask: Some(ask), resumes: None, may_queue, files_scope: None, stages: true }
    }
}

/// The operator's own word on what a session has staged, with no question. Returns how many paths that was.
pub async fn end_staging(
    store: &Store,
    changes: &Changes,
    session: &str,
    by: &UserId,
    applies: bool,
) -> Result<usize, ChangeError> {
    let proposal = changes.proposal(&Waiting::Staged(session.to_owned())).await?;
    let count = proposal.set.changed_paths().len();
    let audit = AuditEntry {
        user: by.to_string(),
        session: session.to_owned(),
        tool: STAGED_CHANGES.to_owned(),
        approvers: vec![by.to_string()],
        ..AuditEntry::default()
    };
    match count {
        0 => return Ok(0),
        _ if applies => changes.apply(proposal, None, audit).await.map(drop)?,
        _ => changes.discard(proposal, audit).await?,
    }
    store.withdraw_staged_questions(session, None).await?;
    Ok(count)
}

async fn apply(changes: &Changes, proposal: Proposal, approval: &Approval) -> Result<Settled, ChangeError> {
    let chosen = approval.chosen.as_deref();
    let left_out = chosen.map(|paths| proposal.split(paths).1).filter(|rest| !rest.is_empty());
    let left_out = left_out.map(|rest| {
        format!("the staged changes to {} were not applied, and are gone: the user left them out", names(&rest))
    });
    match changes.apply(proposal.clone(), chosen, decided_by(approval)).await {
        Ok(applied) => Ok(Settled::Applied { files: applied.changed_paths().len(), left_out }),
        Err(ChangeError::Conflict(paths)) => {
            let why = ChangeError::Conflict(paths.clone()).within(&proposal.set);
            changes.unstage(proposal, paths, decided_by(approval)).await?;
            Ok(Settled::Conflict(format!(
                "nothing was applied, because {why}. The staged change there is gone, and the others are still \
                 staged. Read it again, and redo the change."
            )))
        }
        Err(error @ (ChangeError::Store(_) | ChangeError::Scratch(_))) => Err(error),
        Err(error) => Ok(Settled::Failed(error.within(&proposal.set).to_string())),
    }
}

impl GateCall<'_> {
    /// Lets the call see what its session has staged, or has that settled first, so that effects keep their order.
    pub async fn meet_staged_changes(&mut self, tool: &Tool) -> Result<(), Refusal> {
        let capabilities = &tool.capabilities;
        let changes_something_else = tool.has_own_effects() && !tool.is_undone_with_files();
        let is_program = matches!(tool.runner, Runner::Provider(_));
        if !(changes_something_else || is_program) && capabilities.files.is_empty() && capabilities.tools.is_empty() {
            return Ok(());
        }
        let base = self.gate.file_changes().base(Some(&self.caller.session), &[]).await?;
        let sees_the_disk = || {
            let folders =
                capabilities.files.iter().map(|grant| self.catalog.boundaries.folder(grant, &self.caller.user));
            is_program && (!tool.is_sandboxed || folders.flatten().any(|folder| base.touches(&folder)))
        };
        if base.is_empty() || !(changes_something_else || sees_the_disk()) {
            self.files.base = base;
            return Ok(());
        }
        let not_run = |why| format!("the call did not run, since {why}");
        match self.gate.follow_answer_to_staged(self.caller).await? {
            Settled::NothingStaged | Settled::Applied { left_out: None, .. } => Ok(()),
            Settled::Pending(_) if self.outer.is_some_and(|(outer, _)| !outer.can_wait()) => Err(Refusal::Denied(
                not_run("staged changes need a yes first, and the tool that made it cannot wait".into()),
            )),
            Settled::Pending(approval) => {
                self.note_approval(&approval);
                self.trail.is_suspended = true;
                Err(Refusal::Pending(approval))
            }
            Settled::Denied(why) | Settled::Applied { left_out: Some(why), .. } => {
                Err(Refusal::FollowsANo(not_run(why)))
            }
            Settled::Conflict(why) => Err(Refusal::Failed(not_run(why))),
            Settled::Failed(why) => {
                Err(Refusal::Denied(not_run(format!("the changes staged before it must be applied first: {why}"))))
            }
        }
    }
}
