//! Sets that wait for a yes, in the store: staged in a session, or held apart.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::{
    Base, ChangeError, ChangeSet, Changes,
    apply::OnDrift,
    base::SharedSet,
    contents::{blank_row, new_set_id, parse},
    groups::Groups,
};
use crate::store::{
    audit::{AuditEntry, AuditStatus},
    changes::{SetRow, SetState, SetUpdate, Transition},
    sql::Durability,
};

const MAX_CACHED_SESSIONS: usize = 64;

/// The call that made a set.
#[derive(Clone, Debug)]
pub struct Author {
    pub session: String,
    pub call: String,
}

/// Names some sets that wait. It can be stored, as in an approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    /// All that this session has staged.
    Staged(String),
    /// These held sets of one session, in the order in which they were made.
    Held(Vec<String>),
}

/// Waiting sets as they were at one moment. Applying it applies exactly `set`, whatever is staged later.
#[derive(Clone)]
pub struct Proposal {
    /// Their net changes. [`ChangeSet::digest`] tells whether a later proposal is the one that was shown.
    pub set: ChangeSet,
    session: String,
    state: SetState,
    ids: Vec<String>,
    calls: Vec<ChangeSet>,
}

#[derive(Clone)]
pub(super) struct Staged {
    revision: String,
    set: SharedSet,
}

impl Proposal {
    /// The paths that can only be chosen together. Each path of the summary is in one group.
    pub fn groups(&self) -> Vec<Vec<PathBuf>> {
        let mut groups = Groups::new(&self.set);
        groups.join_copies(&self.calls);
        groups.list()
    }

    /// The groups that hold one of these paths, and the rest.
    pub fn split(&self, paths: &[PathBuf]) -> (ChangeSet, ChangeSet) {
        let paths = BTreeSet::from_iter(paths);
        let groups = self.groups().into_iter().filter(|group| group.iter().any(|path| paths.contains(path)));
        self.set.clone().choose(groups.flatten().collect())
    }

    fn ending_as(&self, to: Option<SetState>) -> SetUpdate {
        let transitions = self.ids.iter().map(|id| Transition { id: id.clone(), from: self.state, to }).collect();
        SetUpdate { session: self.session.clone(), transitions, ..SetUpdate::default() }
    }
}

impl Changes {
    /// The disk under what a session has staged, and then under these held sets.
    /// While the session stages through this process, the cost does not grow with what it has staged.
    pub async fn base(&self, staged_in: Option<&str>, held: &[String]) -> Result<Base, ChangeError> {
        let mut base = Base::default();
        if let Some(session) = staged_in {
            base = base.under(self.staged(&mut *self.0.staged.lock().await, session).await?.set);
        }
        if !held.is_empty() {
            base = base.under(Arc::new(RwLock::new(self.proposal(&Waiting::Held(held.into())).await?.set)));
        }
        Ok(base)
    }

    async fn staged(&self, cache: &mut super::StagedCache, session: &str) -> Result<Staged, ChangeError> {
        // The revision is read first, so that the sets are never older than it says.
        let revision = self.store().staged_revision(session).await?;
        if let Some(staged) = cache.get(session).filter(|staged| staged.revision == revision) {
            return Ok(staged.clone());
        }
        let mut set = ChangeSet::default();
        if !revision.is_empty() {
            for row in self.store().sets(session, SetState::Staged).await? {
                set.push(parse(&row)?);
            }
        }
        if cache.len() >= MAX_CACHED_SESSIONS {
            cache.clear();
        }
        let staged = Staged { revision, set: Arc::new(RwLock::new(set)) };
        cache.insert(session.into(), staged.clone());
        Ok(staged)
    }

    /// Adds a set to what its session has staged.
    /// It is a [`ChangeError::Conflict`] if another call has staged one of its files since it saw them.
    pub async fn stage(&self, author: &Author, set: ChangeSet) -> Result<(), ChangeError> {
        let mut cache = self.0.staged.lock().await;
        let staged = self.staged(&mut cache, &author.session).await?;
        let disagreements = staged.set.read().disagreements(&set);
        if !disagreements.is_empty() {
            return Err(ChangeError::Conflict(disagreements));
        }
        let (set, mut update) = self.inserting(author, new_set_id(), set, SetState::Staged).await?;
        update.revision = Some(staged.revision);
        let Some(revision) = self.store().update_sets(Durability::Committed, update).await? else {
            // Another process has staged, applied or discarded something in this very moment.
            return Err(ChangeError::Conflict(set.changes.into_keys().collect()));
        };
        staged.set.write().push(set);
        cache.insert(author.session.clone(), Staged { revision, set: staged.set });
        Ok(())
    }

    /// Keeps a set where no call sees it unless its base names it. Returns its id.
    pub async fn hold(&self, author: &Author, set: ChangeSet) -> Result<String, ChangeError> {
        let id = new_set_id();
        let (_, update) = self.inserting(author, id.clone(), set, SetState::Held).await?;
        self.store().update_sets(Durability::Committed, update).await?;
        Ok(id)
    }

    /// Keeps an inner call's set under the call's id, for [`super::Layer::join`].
    pub(crate) async fn hand_to_outer(&self, author: &Author, set: ChangeSet) -> Result<(), ChangeError> {
        let (_, update) = self.inserting(author, author.call.clone(), set, SetState::Inner).await?;
        self.store().update_sets(Durability::Committed, update).await?;
        Ok(())
    }

    async fn inserting(
        &self,
        author: &Author,
        id: String,
        mut set: ChangeSet,
        state: SetState,
    ) -> Result<(ChangeSet, SetUpdate), ChangeError> {
        let row = blank_row(id, &author.session, &author.call);
        self.blocking(move |changes| {
            let session = row.session.clone();
            let new = vec![changes.to_row(&mut set, row, state)?];
            Ok((set, SetUpdate { session, new, ..SetUpdate::default() }))
        })
        .await
    }

    async fn held(&self, id: &str) -> Result<SetRow, ChangeError> {
        self.store().set(id, SetState::Held).await?.ok_or(ChangeError::Answered)
    }

    /// It is [`ChangeError::Answered`] if a held set no longer waits. With nothing staged, the set is empty.
    pub async fn proposal(&self, waiting: &Waiting) -> Result<Proposal, ChangeError> {
        let mut rows = Vec::new();
        let state = match waiting {
            Waiting::Staged(session) => {
                rows = self.store().sets(session, SetState::Staged).await?;
                SetState::Staged
            }
            Waiting::Held(ids) => {
                for id in ids {
                    rows.push(self.held(id).await?);
                }
                SetState::Held
            }
        };
        let session = rows.first().map(|row| row.session.clone()).unwrap_or_default();
        let calls = rows.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let ids = rows.into_iter().map(|row| row.id).collect();
        Ok(Proposal { set: ChangeSet::net(calls.iter().cloned()), session, state, ids, calls })
    }

    /// Applies the groups that hold a chosen path, or all, and discards the rest. After an error, all still waits.
    ///
    /// `audit` says who did it and on which approval. It is completed with the paths, and recorded in the same
    /// transaction. Returns what happened on disk, merges included.
    pub async fn apply(
        &self,
        proposal: Proposal,
        chosen: Option<&[PathBuf]>,
        audit: AuditEntry,
    ) -> Result<ChangeSet, ChangeError> {
        let mut update = proposal.ending_as(Some(SetState::Joined));
        let (set, mut rest) = match chosen {
            None => (proposal.set, ChangeSet::default()),
            Some(chosen) => proposal.split(chosen),
        };
        self.blocking(move |changes| {
            changes.transact(set, OnDrift::Merge, |id, applied| {
                update.new.push(changes.to_row(applied, blank_row(id, &update.session, ""), SetState::Applied)?);
                if !rest.is_empty() {
                    let row = blank_row(new_set_id(), &update.session, "");
                    update.new.push(changes.to_row(&mut rest, row, SetState::Discarded)?);
                }
                update.audit = Some(applied.record(AuditStatus::Applied, audit));
                Ok(update)
            })
        })
        .await
    }

    /// Applies a call's set at once. The call's own record names the paths.
    pub async fn apply_now(&self, author: &Author, set: ChangeSet) -> Result<ChangeSet, ChangeError> {
        let Author { session, call } = author.clone();
        self.blocking(move |changes| {
            changes.transact(set, OnDrift::Merge, |id, applied| {
                let new = vec![changes.to_row(applied, blank_row(id, &session, &call), SetState::Applied)?];
                Ok(SetUpdate { session, new, ..SetUpdate::default() })
            })
        })
        .await
    }

    /// Ends the wait with no file changed. `audit` is as for [`Self::apply`].
    pub async fn discard(&self, proposal: Proposal, audit: AuditEntry) -> Result<(), ChangeError> {
        let mut update = proposal.ending_as(Some(SetState::Discarded));
        update.audit = (!proposal.set.is_empty()).then(|| proposal.set.record(AuditStatus::Discarded, audit));
        self.store().update_sets(Durability::Synced, update).await?.map(drop).ok_or(ChangeError::Answered)
    }

    /// Discards the staged changes to these paths, and those that cannot be made without them. The rest stay staged.
    pub async fn unstage(&self, proposal: Proposal, paths: Vec<PathBuf>, audit: AuditEntry) -> Result<(), ChangeError> {
        let mut update = proposal.ending_as(Some(SetState::Joined));
        let update = self.blocking(move |changes| {
            let is_blocked = |path: &PathBuf| paths.iter().any(|blocked| path.starts_with(blocked));
            let free = proposal.groups().into_iter().filter(|group| !group.iter().any(is_blocked));
            let (mut kept, mut dropped) = proposal.set.choose(free.flatten().collect());
            for (set, state) in [(&mut kept, SetState::Staged), (&mut dropped, SetState::Discarded)] {
                update.new.push(changes.to_row(set, blank_row(new_set_id(), &update.session, ""), state)?);
            }
            update.audit = Some(dropped.record(AuditStatus::Discarded, audit));
            Ok(update)
        });
        self.store().update_sets(Durability::Synced, update.await?).await?.map(drop).ok_or(ChangeError::Answered)
    }

    /// Deletes held sets that were never put to anyone, or that a later call has taken over.
    pub async fn forget(&self, proposal: Proposal) -> Result<(), ChangeError> {
        self.store().update_sets(Durability::Committed, proposal.ending_as(None)).await?;
        Ok(())
    }
}
