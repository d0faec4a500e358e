//! Words a call's request for a yes, and queues the calls of one reply as one question.

use jiff::Timestamp;
use toolward_policy::{Ask, UserId};

use super::{
    call::{GateCall, Prepared},
    refusal::Refusal,
    staged::files_scope,
};
use crate::{
    call::{Digest, Via, random_id},
    catalog::Tool,
    store::{Approval, ApprovalState, Asking},
};

pub(super) fn session_scope(user: &UserId, tool: &Tool, session: &str) -> Digest {
    Digest::of_parts(&[&user.as_str(), &tool.identity(), &session])
}

impl GateCall<'_> {
    /// Covers the user, the tool, its bytes, its grants and the arguments.
    pub fn fingerprint(&self, prepared: &Prepared<'_>) -> Digest {
        *self.fingerprint.get_or_init(|| {
            let mut arguments = prepared.arguments.clone();
            // The order of keys is no part of a call.
            arguments.sort_all_objects();
            Digest::of_parts(&[&self.caller.user.as_str(), &prepared.tool.identity(), &arguments.to_string()])
        })
    }

    pub fn note_approval(&mut self, approval: &Approval) {
        self.trail.approval = Some(approval.id.clone());
        self.trail.question = Some(approval.question().to_owned());
    }

    pub fn shared_question(&self) -> Option<String> {
        let key = match self.outer {
            Some((outer, _)) => outer.question_key(),
            None => self.caller.reply?.to_string(),
        };
        let digest = Digest::of_parts(&[&self.caller.user.as_str(), &self.caller.session.as_bytes(), &key]);
        Some(format!("q-{digest:.12}"))
    }

    pub fn asking(&self, prepared: &Prepared<'_>, ask: Option<Ask>) -> Asking {
        let (Prepared { tool, recorded, .. }, caller) = (prepared, self.caller);
        let nothing = || Ask { rule: None, reason: String::new(), quorums: Vec::new(), taint_only: false };
        let created = Timestamp::now();
        let draft = Approval {
            id: random_id("a-", 12),
            shared_question: self.shared_question(),
            user: caller.user.clone(),
            tool: tool.name.to_string(),
            arguments: recorded.scrubbed.clone(),
            sealed_arguments: recorded.sealed.clone(),
            risk: tool.risk(),
            session: caller.session.to_string(),
            session_ends: caller.session_ends,
            ask: ask.clone().unwrap_or_else(nothing),
            state: ApprovalState::Pending,
            approved_by: Vec::new(),
            denial: None,
            created,
            expires: created.checked_add(*self.catalog.config.approvals.expires).unwrap_or(created),
            call: self.id.clone(),
            outer: self.outer.map(|(outer, _)| outer.outermost.clone()),
            files: self.files.held.clone(),
            chosen: None,
            fingerprint: self.fingerprint(prepared),
            session_scope: session_scope(&caller.user, tool, &caller.session),
        };
        Asking {
            draft,
            ask,
            resumes: self.request.approval.clone(),
            may_queue: !caller.scope.deny_asks,
            files_scope: tool.changes_only_files().then(|| files_scope(caller)),
            stages: caller.via == Via::Agent,
        }
    }

    /// If this call will ask when its turn comes, puts it in the queue now, and returns its new approval's id.
    ///
    /// Any other call is left as it is, with no record: it passes the whole gate in its turn.
    pub async fn queue_ahead(mut self) -> Option<String> {
        let queued = self.try_to_queue().await;
        self.forget_unused_trial().await;
        let approval = queued.ok()??;
        self.note_approval(&approval);
        self.record(Err(Refusal::Pending(approval))).await.approval
    }

    async fn try_to_queue(&mut self) -> Result<Option<Box<Approval>>, Refusal> {
        self.refuse_repeat().await?;
        self.read_taint().await?;
        let prepared = self.prepare()?;
        let (mut ask @ Some(_), mut caps) = self.decide_and_count(&prepared)? else { return Ok(None) };
        let store = self.gate.store();
        // Nobody is asked about a call that could not run.
        caps.retain(|cap| !cap.spares_approved);
        if !caps.is_empty() && store.cap_refusal(caps).await?.is_some() {
            return Ok(None);
        }
        if prepared.tool.may_have_change_set() {
            self.read_base_of_question().await?;
            self.let_changes_wait(&prepared, &mut ask, &mut Vec::new()).await?;
        }
        let Some(ask) = ask else { return Ok(None) };
        let queued = store.queue_ahead(self.asking(&prepared, Some(ask))).await?;
        queued.iter().for_each(|approval| self.note_held_by(approval));
        Ok(queued)
    }
}
