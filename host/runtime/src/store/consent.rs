//! Finds the yes that stands behind a call, or puts the call in the queue.

use std::sync::Arc;

use jiff::Timestamp;
use toolward_policy::{Ask, UserId};

use super::{
    Admitted, Approval, ApprovalState, Store, Tx, allowances,
    sql::{Connection, Durability, Result, params},
};
use crate::call::Digest;

/// How many questions one user may have waiting.
const MAX_QUESTIONS: i64 = 20;
const MAX_CALLS_IN_QUESTION: i64 = 1000;

pub(crate) struct Asking {
    /// What is stored if nobody has been asked yet.
    pub draft: Approval,
    /// What the policy asks for now. A resumed call may no longer need anyone.
    pub ask: Option<Ask>,
    /// The approval that this call resumes. No other will do.
    pub resumes: Option<String>,
    /// False in an unattended job, where nobody would answer.
    pub may_queue: bool,
    /// The scope of an allowance for all changes to files, if that would cover this call.
    pub files_scope: Option<Digest>,
    /// Whether its session stages its changes, and so cannot take over those of another.
    pub stages: bool,
}

/// What people have said before that bears on a call.
pub(crate) enum EarlierConsent {
    Approval(Box<Approval>),
    Allowance,
}

pub(super) enum Consent {
    Given(Approval),
    ForSession { approval: String, approver: UserId },
    Awaited(Approval),
    Missing,
    Denied(Approval),
    Refused(String),
}

impl Asking {
    fn is_covered_by(&self, approval: &Approval) -> bool {
        let draft = &self.draft;
        let can_take_files = draft.outer.is_none() && (!self.stages || approval.session == draft.session);
        approval.fingerprint == draft.fingerprint
            && (approval.files.is_none() || can_take_files)
            && self.ask.as_ref().is_none_or(|ask| ask.quorums == approval.ask.quorums)
    }

    /// The approval that this call has asked for before.
    fn earlier(&self, db: &mut dyn Connection) -> Result<Option<Approval>> {
        let draft = &self.draft;
        if let Some(id) = &self.resumes {
            return Approval::find(db, id);
        }
        let sql = "SELECT approval FROM approvals WHERE user_name = ?1 AND open_until > ?2 AND fingerprint = ?3";
        let fingerprint = draft.fingerprint.to_string();
        let mut open =
            Approval::select(db, sql, params![draft.user.as_str(), Timestamp::now().as_millisecond(), &fingerprint])?;
        // Two equal calls in one question each need their own yes.
        let is_anothers = |approval: &Approval| approval.call != draft.call && approval.question() == draft.question();
        open.retain(|approval| self.is_covered_by(approval) && !is_anothers(approval));
        Ok(open.into_iter().min_by_key(|approval| approval.call != draft.call))
    }

    pub(super) fn consent(&self, tx: &mut Tx<'_>) -> Result<Consent> {
        let Some(approval) = self.earlier(tx.db)? else {
            return Ok(self.allowance(tx.db)?.unwrap_or(Consent::Missing));
        };
        let refused = |why: &str| Consent::Refused(format!("approval {} {why}", approval.id));
        Ok(match approval.state {
            ApprovalState::Denied => {
                approval.save(tx, false)?;
                return Ok(Consent::Denied(approval));
            }
            ApprovalState::Spent => refused("has been used: its call has already run"),
            _ if approval.expires <= tx.now => refused("has expired"),
            _ if !self.is_covered_by(&approval) => {
                refused("no longer covers this call: the tool, its grants or its rules changed")
            }
            ApprovalState::Approved => Consent::Given(approval),
            ApprovalState::Pending => match self.allowance(tx.db)? {
                Some(Consent::ForSession { approver, .. }) => {
                    Consent::Given(Approval { approved_by: vec![approver], ..approval })
                }
                _ => Consent::Awaited(approval),
            },
        })
    }

    fn allowance(&self, db: &mut dyn Connection) -> Result<Option<Consent>> {
        if !self.ask.as_ref().is_some_and(|ask| ask.taint_only) {
            return Ok(None);
        }
        let mut scopes = [self.draft.session_scope].into_iter().chain(self.files_scope);
        let found = scopes.find_map(|scope| allowances::find(db, scope).transpose()).transpose()?;
        Ok(found.map(|allowance| Consent::ForSession { approval: allowance.id, approver: allowance.approver }))
    }

    /// Spends the yes, or else queues the request.
    pub(super) fn follow(&self, tx: &mut Tx<'_>, consent: Consent) -> Result<Admitted> {
        Ok(match consent {
            Consent::Refused(why) => Admitted::Refused(why),
            Consent::Denied(approval) => Admitted::Denied(approval.into()),
            Consent::Awaited(_) | Consent::Missing if !self.may_queue => {
                Admitted::Refused(format!("{}, and nobody is asked in this job", self.draft.ask.reason))
            }
            Consent::Missing => self.queue(tx)?,
            Consent::Awaited(approval) => Admitted::Waiting { approval: approval.into(), starts_question: false },
            Consent::Given(approval) => {
                let approval = Approval { state: ApprovalState::Spent, ..approval };
                approval.save(tx, false)?;
                let (id, approvers) = (Some(approval.id.clone()), approval.approved_by.clone());
                Admitted::Started { approval: id, approvers, spent: Some(approval.into()) }
            }
            Consent::ForSession { approval, approver } => {
                Admitted::Started { approval: Some(approval), approvers: vec![approver], spent: None }
            }
        })
    }

    fn queue(&self, tx: &mut Tx<'_>) -> Result<Admitted> {
        let (draft, user) = (&self.draft, &self.draft.user);
        let sql = "SELECT COUNT(DISTINCT CASE WHEN question <> ?3 THEN question END),
                   COUNT(CASE WHEN question = ?3 THEN 1 END) FROM approvals
                   WHERE user_name = ?1 AND open_until > ?2 AND state = 'pending'";
        let counts = tx.db.first(sql, params![user.as_str(), tx.now.as_millisecond(), draft.question()])?;
        let (others, beside) = match counts {
            Some(mut row) => (row.int()?, row.int()?),
            None => (0, 0),
        };
        if others >= MAX_QUESTIONS {
            let why = format!(
                "{user} already has {MAX_QUESTIONS} calls waiting for approval, and some must be answered first"
            );
            return Ok(Admitted::Refused(why));
        }
        if beside >= MAX_CALLS_IN_QUESTION {
            return Ok(Admitted::Refused(format!("one question may hold {MAX_CALLS_IN_QUESTION} calls")));
        }
        draft.save(tx, true)?;
        Ok(Admitted::Waiting { approval: Box::new(draft.clone()), starts_question: beside == 0 })
    }
}

impl Store {
    /// Spends nothing, so what it finds may be gone by the time that the call is admitted.
    pub(crate) async fn earlier_consent(&self, asking: Asking) -> Result<Option<EarlierConsent>> {
        let asking = Arc::new(asking);
        self.read(move |db| match asking.earlier(db)? {
            Some(approval) => Ok(Some(EarlierConsent::Approval(approval.into()))),
            None => Ok(asking.allowance(db)?.map(|_| EarlierConsent::Allowance)),
        })
        .await
    }

    /// For changes that have been made already, so that there is no call to admit.
    pub(crate) async fn spend_or_queue(&self, asking: Asking) -> Result<Admitted> {
        self.write(Durability::Synced, move |tx| {
            let consent = asking.consent(tx)?;
            asking.follow(tx, consent)
        })
        .await
    }

    /// Withdraws the questions about what a session had staged, apart from the one with this fingerprint.
    pub(crate) async fn withdraw_staged_questions(&self, session: &str, except: Option<Digest>) -> Result<()> {
        let mut outdated = self.pending_approvals().await?;
        outdated.retain(|one| one.is_for_staged_changes() && one.session == session && Some(one.fingerprint) != except);
        for approval in outdated {
            self.write(Durability::Committed, move |tx| Approval { expires: tx.now, ..approval }.save(tx, false))
                .await?;
        }
        Ok(())
    }

    /// Queues a call ahead of its turn. Returns nothing if it needs no new question, or the queue has no room for it.
    pub(crate) async fn queue_ahead(&self, asking: Asking) -> Result<Option<Box<Approval>>> {
        // If this is lost to a power cut, the call asks in its turn.
        self.write(Durability::Committed, move |tx| {
            if asking.earlier(tx.db)?.is_some() || asking.allowance(tx.db)?.is_some() {
                return Ok(None);
            }
            Ok(match asking.queue(tx)? {
                Admitted::Waiting { approval, .. } => Some(approval),
                _ => None,
            })
        })
        .await
    }
}
