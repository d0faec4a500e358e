//! The two transactions round a call.
//!
//! The first spends the approval, charges the caps, takes the lease and records the intent, all or
//! none. The second records the outcome with the call's state.

use std::sync::Arc;

use toolward_policy::{Ask, UserId};

use super::{
    Approval, ApprovalState, Cap, Effect, Store, Taint, Tx,
    audit::{AuditEntry, AuditStatus},
    effects::earlier_outcome,
    running,
    sql::{Durability, Result, params},
    state::Writes,
};
use crate::call::{Outcome, Status};

/// How many calls one user may have waiting.
const MAX_PENDING: i64 = 20;

pub(crate) struct Admission {
    pub entry: AuditEntry,
    pub caps: Vec<Cap>,
    pub asking: Option<Asking>,
    pub intent: Intent,
}

pub(crate) struct Asking {
    /// What is stored if nobody has been asked yet.
    pub draft: Approval,
    /// What the policy asks for now. A resumed call may no longer need anyone.
    pub ask: Option<Ask>,
    /// The approval that this call resumes. No other will do.
    pub resumes: Option<String>,
    /// False in an unattended job, where nobody would answer.
    pub may_queue: bool,
}

pub(crate) struct Intent {
    /// Present when the call could change something.
    pub effect: Option<Effect>,
    pub bucket: Option<String>,
}

pub(crate) enum Admitted {
    Started {
        approval: Option<String>,
        approvers: Vec<UserId>,
    },
    Waiting {
        approval: Box<Approval>,
        is_new: bool,
    },
    Refused(String),
    /// A call with this id has started before.
    Repeated(Box<Outcome>),
    /// Another call holds the bucket. Nothing was changed.
    Busy,
}

/// What stands behind a call that needs a yes.
enum Consent {
    NotNeeded,
    Given(Approval),
    ForSession { approval: String, approver: UserId },
    Awaited(Approval),
    Missing,
    Refused(String),
}

impl Asking {
    fn consent(&self, tx: &mut Tx<'_>) -> Result<Consent> {
        let Self { draft, ask, .. } = self;
        let covers = |approval: &Approval| {
            approval.fingerprint == draft.fingerprint
                && ask.as_ref().is_none_or(|ask| ask.quorums == approval.ask.quorums)
        };
        let found = match &self.resumes {
            Some(id) => Approval::find(tx.db, id)?,
            None => {
                let sql =
                    "SELECT approval FROM approvals WHERE user_name = ?1 AND open_until > ?2 AND fingerprint = ?3";
                let fingerprint = draft.fingerprint.to_string();
                let rows = tx.db.query(sql, params![draft.user.as_str(), tx.now.as_millisecond(), &fingerprint])?;
                rows.into_iter().map(|mut row| row.json()).collect::<Result<Vec<_>>>()?.into_iter().find(covers)
            }
        };
        let Some(approval) = found else {
            return Ok(self.allowance(tx)?.unwrap_or(Consent::Missing));
        };
        let refused = |why: &str| Consent::Refused(format!("approval {} {why}", approval.id));
        Ok(match approval.state {
            ApprovalState::Denied => {
                approval.save(tx, false)?;
                Consent::Refused(approval.denial.unwrap_or_default())
            }
            ApprovalState::Spent => refused("has been used: its call has already run"),
            _ if approval.expires <= tx.now => refused("has expired"),
            _ if !covers(&approval) => refused("no longer covers this call: the tool, its grants or its rules changed"),
            ApprovalState::Approved => Consent::Given(approval),
            ApprovalState::Pending => match self.allowance(tx)? {
                Some(Consent::ForSession { approver, .. }) => {
                    Consent::Given(Approval { approved_by: vec![approver], ..approval })
                }
                _ => Consent::Awaited(approval),
            },
        })
    }

    fn allowance(&self, tx: &mut Tx<'_>) -> Result<Option<Consent>> {
        if !self.ask.as_ref().is_some_and(|ask| ask.taint_only) {
            return Ok(None);
        }
        let scope = self.draft.session_scope.to_string();
        let Some(mut row) =
            tx.db.first("SELECT approval, approver FROM allowances WHERE scope = ?1", params![&scope])?
        else {
            return Ok(None);
        };
        let approval = row.text()?;
        Ok(row.text()?.parse().ok().map(|approver| Consent::ForSession { approval, approver }))
    }

    fn queue(&self, tx: &mut Tx<'_>) -> Result<Admitted> {
        let draft = &self.draft;
        let sql = "SELECT COUNT(*) FROM approvals WHERE user_name = ?1 AND open_until > ?2 AND state = 'pending'";
        if tx.db.int(sql, params![draft.user.as_str(), tx.now.as_millisecond()])? >= MAX_PENDING {
            let user = &draft.user;
            return Ok(Admitted::Refused(format!(
                "{user} already has {MAX_PENDING} calls waiting for approval, and some must be answered first"
            )));
        }
        draft.save(tx, true)?;
        Ok(Admitted::Waiting { approval: Box::new(draft.clone()), is_new: true })
    }
}

impl Admission {
    fn run(&self, tx: &mut Tx<'_>) -> Result<Admitted> {
        if let Some(outcome) = earlier_outcome(tx.db, &self.entry.call)? {
            return Ok(Admitted::Repeated(Box::new(outcome)));
        }
        let consent = self.asking.as_ref().map_or(Ok(Consent::NotNeeded), |asking| asking.consent(tx))?;
        if let Consent::Refused(why) = consent {
            return Ok(Admitted::Refused(why));
        }
        // Caps come before the question, so that nobody is asked about a call that could not run.
        let caps = || self.caps.iter().filter(|cap| !cap.spares_approved || self.asking.is_none());
        for cap in caps() {
            if let Some(why) = cap.refusal(tx)? {
                return Ok(Admitted::Refused(why));
            }
        }
        let (approval, approvers) = match (consent, &self.asking) {
            (Consent::Awaited(_) | Consent::Missing, Some(asking)) if !asking.may_queue => {
                let reason = &asking.draft.ask.reason;
                return Ok(Admitted::Refused(format!("{reason}, and nobody is asked in this job")));
            }
            (Consent::Missing, Some(asking)) => return asking.queue(tx),
            (Consent::Awaited(approval), _) => {
                return Ok(Admitted::Waiting { approval: approval.into(), is_new: false });
            }
            _ if self.bucket_is_held(tx)? => return Ok(Admitted::Busy),
            (Consent::Given(approval), _) => {
                let approval = Approval { state: ApprovalState::Spent, ..approval };
                approval.save(tx, false)?;
                (Some(approval.id), approval.approved_by)
            }
            (Consent::ForSession { approval, approver }, _) => (Some(approval), vec![approver]),
            (_, None) => (None, Vec::new()),
            (Consent::NotNeeded | Consent::Refused(_), Some(_)) => return Ok(Admitted::Refused("no approval".into())),
        };
        caps().try_for_each(|cap| cap.charge(tx))?;
        self.record_intent(tx, approval.clone(), &approvers)?;
        Ok(Admitted::Started { approval, approvers })
    }

    fn bucket_is_held(&self, tx: &mut Tx<'_>) -> Result<bool> {
        self.intent.bucket.as_ref().map_or(Ok(false), |bucket| running::is_bucket_held(tx, bucket))
    }

    fn record_intent(&self, tx: &mut Tx<'_>, approval: Option<String>, approvers: &[UserId]) -> Result<()> {
        let approvers = approvers.iter().map(UserId::to_string).collect();
        let entry = AuditEntry { status: AuditStatus::Started, approval, approvers, ..self.entry.clone() };
        let seq = tx.record(&entry)?;
        running::begin(tx, &entry, self.intent.bucket.as_deref())?;
        if let Some(effect) = &self.intent.effect {
            let effect = serde_json::to_string(effect)?;
            let sql = "INSERT INTO effects VALUES (?1, ?2, ?3, ?4, NULL)";
            tx.db.execute(sql, params![seq, &entry.call, &entry.session, &effect])?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Completion {
    /// Whether an intent was recorded.
    pub was_admitted: bool,
    /// The outcome of a call that could change something, as JSON.
    pub effect_outcome: Option<String>,
    pub writes: Option<Writes>,
    pub taint: Option<Taint>,
}

impl Completion {
    fn run(mut self, tx: &mut Tx<'_>, mut entry: AuditEntry) -> Result<Option<Outcome>> {
        let call = entry.call.clone();
        let held_lease = self.was_admitted && running::end(tx, &call)?;
        let mut replaced = None;
        match self.writes {
            Some(writes) if held_lease => writes.commit(tx)?,
            Some(_) => {
                let why = "the call outlasted its turn on the state, so its changes to the state were dropped";
                let outcome = Outcome { call_id: call.clone(), ..Outcome::ended(Status::Failed, why) };
                entry.status = AuditStatus::Ended(outcome.status);
                entry.result = Some(outcome.text());
                self.effect_outcome = Some(serde_json::to_string(&outcome)?);
                replaced = Some(outcome);
            }
            None => {}
        }
        if let Some(outcome) = &self.effect_outcome {
            tx.db.execute("UPDATE effects SET outcome = ?2 WHERE id = ?1", params![&call, outcome])?;
        }
        if let Some(taint) = &self.taint {
            taint.save(tx)?;
        }
        tx.record(&entry)?;
        Ok(replaced)
    }
}

impl Store {
    pub(crate) async fn admit(&self, admission: Arc<Admission>) -> Result<Admitted> {
        let matters = admission.intent.effect.is_some() || admission.asking.is_some();
        let durability = if matters { Durability::Synced } else { Durability::Committed };
        self.write(durability, move |tx| admission.run(tx)).await
    }

    /// Returns the outcome that stands instead, if the call's state could not be kept.
    pub(crate) async fn complete(&self, entry: AuditEntry, completion: Completion) -> Result<Option<Outcome>> {
        let durability = if completion.effect_outcome.is_some() { Durability::Synced } else { Durability::Committed };
        self.write(durability, move |tx| completion.run(tx, entry)).await
    }

    /// Why the first of these caps that is used up would refuse a call. Charges nothing.
    pub(crate) async fn cap_refusal(&self, caps: Vec<Cap>) -> Result<Option<String>> {
        self.write(Durability::Committed, move |tx| caps.iter().find_map(|cap| cap.refusal(tx).transpose()).transpose())
            .await
    }
}
