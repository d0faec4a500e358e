//! People's answers to the calls that wait.

use std::path::PathBuf;

use toolward_policy::UserId;

use super::{
    Approval, ApprovalState, Store, StoreError, Tx, allowances,
    audit::{AuditEntry, AuditStatus, Event},
    sql::{Durability, Result},
};

/// The person who answers.
#[derive(Clone, Debug)]
pub enum Approver {
    /// Only a label: the operator at the command line, or the requester in their own client.
    Named(UserId),
    /// Proven by an approver's token or sign-in.
    Proven(UserId),
}

impl Approver {
    pub fn name(&self) -> &UserId {
        let (Self::Named(name) | Self::Proven(name)) = self;
        name
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// `for_session` also allows such calls for the rest of their session.
    Yes { for_session: bool },
    /// Yes to the approvals with these ids, and no to the others.
    OnlyCalls(Vec<String>),
    /// Yes to the changes to these files, and to those that depend on them. The others are discarded.
    OnlyFiles(Vec<PathBuf>),
    /// It also takes back a yes that has not been spent.
    No { reason: Option<String> },
}

#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    #[error("there is no approval {0}")]
    Unknown(String),
    #[error("{0} {1}")]
    Closed(String, Closed),
    #[error(transparent)]
    Refused(#[from] CannotApprove),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why an approval takes no more answers.
#[derive(Debug, thiserror::Error)]
pub enum Closed {
    #[error("was denied")]
    Denied,
    #[error("was approved, and its call has run")]
    Spent,
    #[error("is already approved")]
    Approved,
    #[error("has expired; make the call again")]
    Expired,
}

/// Why a person may not give a yes. `people` says who can.
#[derive(Debug, thiserror::Error)]
pub enum CannotApprove {
    #[error("only a low-risk tool that asks because of taint can be allowed for a session; approve this call alone")]
    ForSession,
    #[error("files can be chosen only in a single request that shows them and needs one person")]
    Choice,
    #[error("this call needs {people}, each proven by a token")]
    Unproven { people: String },
    #[error("{0} asked for this call, and so cannot approve it")]
    OwnCall(UserId),
    #[error("{name} is not an approver of this call, which needs {people}")]
    NotAnApprover { name: UserId, people: String },
    #[error("{name} has already approved this call, which needs {people}")]
    Again { name: UserId, people: String },
}

impl Approval {
    pub fn may_approve(&self, by: &Approver, for_session: bool) -> Result<(), CannotApprove> {
        let (name, quorums, people) = (by.name().clone(), &self.ask.quorums, self.ask.people());
        if for_session && !self.ask.taint_only {
            Err(CannotApprove::ForSession)
        } else if quorums.is_empty() {
            Ok(())
        } else if matches!(by, Approver::Named(_)) {
            Err(CannotApprove::Unproven { people })
        } else if name == self.user {
            Err(CannotApprove::OwnCall(name))
        } else if !quorums.iter().any(|quorum| quorum.approvers.contains(&name)) {
            Err(CannotApprove::NotAnApprover { name, people })
        } else if self.approved_by.contains(&name) {
            Err(CannotApprove::Again { name, people })
        } else {
            Ok(())
        }
    }

    pub(crate) fn lets_files_be_chosen(&self) -> bool {
        self.files.is_some() && self.ask.quorums.is_empty()
    }

    fn closed_to(&self, answer: &Answer, tx: &Tx<'_>) -> Option<Closed> {
        match self.state {
            ApprovalState::Denied => Some(Closed::Denied),
            ApprovalState::Spent => Some(Closed::Spent),
            _ if self.expires <= tx.now => Some(Closed::Expired),
            ApprovalState::Approved if !matches!(answer, Answer::No { .. }) => Some(Closed::Approved),
            ApprovalState::Approved | ApprovalState::Pending => None,
        }
    }

    /// It stays pending if more people must say yes.
    fn add_yes(&mut self, tx: &mut Tx<'_>, by: &Approver, for_session: bool) -> Result<()> {
        self.approved_by.push(by.name().clone());
        if self.ask.is_met_by(&self.approved_by) {
            self.state = ApprovalState::Approved;
        }
        if for_session {
            allowances::grant(tx, self, by.name())?;
        }
        self.record_answer(tx, AuditStatus::Approved, by, for_session.then(|| "for the session".to_owned()))
    }

    fn add_no(&mut self, tx: &mut Tx<'_>, by: &Approver, reason: Option<&str>) -> Result<()> {
        let said = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        self.denial = Some(format!("{} said no{said}", by.name()));
        self.state = ApprovalState::Denied;
        allowances::end_after_no(tx, self)?;
        self.record_answer(tx, AuditStatus::Rejected, by, reason.map(str::to_owned))
    }

    fn record_answer(&self, tx: &mut Tx<'_>, status: AuditStatus, by: &Approver, note: Option<String>) -> Result<()> {
        self.save(tx, true)?;
        tx.record(&self.audit_entry(status, by.name(), note)).map(drop)
    }

    pub(super) fn audit_entry(&self, status: AuditStatus, by: &UserId, note: Option<String>) -> AuditEntry {
        AuditEntry {
            event: Event::Approval,
            user: self.user.to_string(),
            session: self.session.clone(),
            tool: self.tool.clone(),
            status,
            arguments: Some(self.arguments.clone()),
            rule: self.ask.rule.clone(),
            approval: Some(self.id.clone()),
            approvers: vec![by.to_string()],
            result: note,
            ..AuditEntry::default()
        }
    }
}

/// The approvals that `ids` name and that can take this answer. A question's id names those of its approvals that can.
fn named(tx: &mut Tx<'_>, ids: &[String], answer: &Answer) -> Result<Result<Vec<Approval>, AnswerError>> {
    let mut named: Vec<Approval> = Vec::new();
    for id in ids.iter().map(|id| id.trim()) {
        let mut found = Vec::from_iter(Approval::find(tx.db, id)?);
        if found.is_empty() {
            found = Approval::of_question(tx.db, id)?;
        }
        let Some(first) = found.first() else { return Ok(Err(AnswerError::Unknown(id.to_owned()))) };
        let closed = first.closed_to(answer, tx);
        found.retain(|approval| approval.closed_to(answer, tx).is_none());
        if let Some(closed) = closed.filter(|_| found.is_empty()) {
            return Ok(Err(AnswerError::Closed(id.to_owned(), closed)));
        }
        found.retain(|approval| named.iter().all(|earlier| earlier.id != approval.id));
        named.append(&mut found);
    }
    Ok(Ok(named))
}

fn record(
    tx: &mut Tx<'_>,
    ids: &[String],
    by: &Approver,
    answer: &Answer,
) -> Result<Result<Vec<Approval>, AnswerError>> {
    let mut approvals = match named(tx, ids, answer)? {
        Ok(approvals) => approvals,
        Err(error) => return Ok(Err(error)),
    };
    let is_yes = |approval: &Approval| match answer {
        Answer::Yes { .. } | Answer::OnlyFiles(_) => true,
        Answer::OnlyCalls(chosen) => chosen.contains(&approval.id),
        Answer::No { .. } => false,
    };
    let for_session = *answer == Answer::Yes { for_session: true };
    let may_answer = approvals.iter().filter(|one| is_yes(one)).try_for_each(|one| one.may_approve(by, for_session));
    if let Err(why) = may_answer {
        return Ok(Err(why.into()));
    }
    if let Answer::OnlyFiles(paths) = answer {
        match approvals.as_mut_slice() {
            [only] if only.lets_files_be_chosen() => only.chosen = Some(paths.clone()),
            _ => return Ok(Err(CannotApprove::Choice.into())),
        }
    }
    for approval in &mut approvals {
        match answer {
            _ if is_yes(approval) => approval.add_yes(tx, by, for_session)?,
            Answer::No { reason } => approval.add_no(tx, by, reason.as_deref())?,
            _ => approval.add_no(tx, by, Some("this call was not among those chosen"))?,
        }
    }
    Ok(Ok(approvals))
}

impl Store {
    /// Gives one answer to all of these approvals or questions, or else to none. Returns the approvals as they now are.
    pub async fn answer(&self, ids: Vec<String>, by: Approver, answer: Answer) -> Result<Vec<Approval>, AnswerError> {
        self.write(Durability::Synced, move |tx| record(tx, &ids, &by, &answer)).await?
    }
}
