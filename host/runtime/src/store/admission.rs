//! The two transactions round a call.
//!
//! The first spends the approval, charges the caps, takes the lease and records the intent, all or
//! none. The second records the outcome with the call's state.

use std::sync::Arc;

use toolward_policy::UserId;

use super::{
    Approval, Asking, Cap, Effect, Store, SuspendedRun, Taint, Tx,
    audit::{AuditEntry, AuditStatus},
    consent::Consent,
    effects::earlier_outcome,
    running,
    sql::{Durability, Result, params},
    state::Writes,
    suspended,
};
use crate::call::{Outcome, Status};

pub(crate) struct Admission {
    pub entry: AuditEntry,
    pub caps: Vec<Cap>,
    pub asking: Option<Asking>,
    pub intent: Intent,
}

pub(crate) struct Intent {
    /// Present when the call could change something.
    pub effect: Option<Effect>,
    pub bucket: Option<String>,
    /// The suspended run that this call takes up.
    pub continues: Option<String>,
}

pub(crate) enum Admitted {
    Started {
        approval: Option<String>,
        approvers: Vec<UserId>,
        /// Absent where an allowance stands in for it.
        spent: Option<Box<Approval>>,
    },
    Waiting {
        approval: Box<Approval>,
        /// Nobody has been told of its question yet.
        starts_question: bool,
    },
    /// A person said no.
    Denied(Box<Approval>),
    Refused(String),
    /// A call with this id has started before.
    Repeated(Box<Outcome>),
    /// Another call holds the bucket. Nothing was changed.
    Busy,
}

impl Admission {
    fn run(&self, tx: &mut Tx<'_>) -> Result<Admitted> {
        if let Some(outcome) = earlier_outcome(tx.db, &self.entry.call)? {
            return Ok(Admitted::Repeated(Box::new(outcome)));
        }
        let consent = self.asking.as_ref().map(|asking| asking.consent(tx)).transpose()?;
        // Caps come before the question, so that nobody is asked about a call that could not run.
        let caps = || self.caps.iter().filter(|cap| !cap.spares_approved || self.asking.is_none());
        if !matches!(consent, Some(Consent::Refused(_) | Consent::Denied(_)))
            && let Some(why) = caps().find_map(|cap| cap.refusal(tx).transpose())
        {
            return Ok(Admitted::Refused(why?));
        }
        if matches!(consent, None | Some(Consent::Given(_) | Consent::ForSession { .. })) && self.bucket_is_held(tx)? {
            return Ok(Admitted::Busy);
        }
        let admitted = match self.asking.as_ref().zip(consent) {
            Some((asking, consent)) => asking.follow(tx, consent)?,
            None => Admitted::Started { approval: None, approvers: Vec::new(), spent: None },
        };
        let Admitted::Started { approval, approvers, .. } = &admitted else { return Ok(admitted) };
        if let Some(run) = &self.intent.continues
            && !suspended::take(tx, run)?
        {
            return Ok(Admitted::Refused("another call has just taken this one up again".to_owned()));
        }
        caps().try_for_each(|cap| cap.charge(tx))?;
        self.record_intent(tx, approval.clone(), approvers)?;
        Ok(admitted)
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
    /// Present when the call waits for a yes, and is to run again under the same id.
    pub suspended: Option<SuspendedRun>,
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
        if let Some(run) = &self.suspended {
            run.save(tx)?;
        }
        // A call that waits for a yes passes again under the same id.
        if entry.status == AuditStatus::Ended(Status::Pending) {
            tx.db.execute("DELETE FROM effects WHERE id = ?1", params![&call])?;
        } else if let Some(outcome) = &self.effect_outcome {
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
        let durability = if completion.effect_outcome.is_some() || completion.suspended.is_some() {
            Durability::Synced
        } else {
            Durability::Committed
        };
        self.write(durability, move |tx| completion.run(tx, entry)).await
    }

    /// Why the first of these caps that is used up would refuse a call. Charges nothing.
    pub(crate) async fn cap_refusal(&self, caps: Vec<Cap>) -> Result<Option<String>> {
        self.write(Durability::Committed, move |tx| caps.iter().find_map(|cap| cap.refusal(tx).transpose()).transpose())
            .await
    }
}
