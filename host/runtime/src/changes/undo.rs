//! Takes back what was applied, by applying its inverse.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
};

use serde::Serialize;

use super::{
    ChangeError, ChangeSet, Changes, Entry,
    apply::OnDrift,
    contents::{blank_row, new_set_id, parse},
    entry::Content,
    wait,
};
use crate::store::{
    audit::{AuditEntry, AuditStatus},
    changes::{SetRow, SetState, SetUpdate, Transition},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftBecause {
    ChangedSince,
    NotKept,
    /// It is the other end of a move that is left, or a folder that holds something that is.
    DependsOnAnother,
}

/// Which of a session's calls are taken back.
pub enum UndoScope {
    /// A file that has changed since is left.
    AllBut(HashSet<String>),
    /// Later changes to other lines are kept, since the session's own later calls will often have made some.
    Call(String),
}

#[derive(Default)]
pub struct Restored {
    /// The changes that were taken back, the way round that they were made.
    pub undone: ChangeSet,
    pub left: BTreeMap<PathBuf, LeftBecause>,
}

/// A stored set, and how much of it stays.
struct Target {
    row: SetRow,
    state: SetState,
    set: ChangeSet,
    remains: ChangeSet,
}

/// The inverse of the targets, newest first, without what is in `left`. Adds what must then be left as well.
fn plan(targets: &mut [Target], left: &mut BTreeMap<PathBuf, LeftBecause>) -> ChangeSet {
    let mut plan = ChangeSet::default();
    let mut blocked = left.clone();
    for target in targets.iter_mut().rev() {
        let inverse = target.set.inverse();
        // Somebody else changed these between two of the session's changes.
        blocked.extend(plan.disagreements(&inverse).into_iter().map(|path| (path, LeftBecause::ChangedSince)));
        let (possible, rest) = inverse.without(|path| blocked.contains_key(path));
        for path in rest.changes.keys() {
            blocked.entry(path.clone()).or_insert(LeftBecause::DependsOnAnother);
        }
        target.remains = rest.inverse();
        plan.push(possible);
    }
    *left = blocked;
    plan.drop_idle();
    plan
}

impl Changes {
    /// Restores the files that a session changed, in one transaction. `audit` says who undoes.
    pub async fn undo(&self, session: &str, scope: UndoScope, audit: AuditEntry) -> Result<Restored, ChangeError> {
        let session = session.to_owned();
        self.blocking(move |changes| {
            let mut found = BTreeMap::new();
            loop {
                let (paths, why) = match changes.try_undo(&session, &scope, found.clone(), &audit) {
                    Err(ChangeError::Conflict(paths)) => (paths, LeftBecause::ChangedSince),
                    Err(ChangeError::NotKept(paths)) => (paths, LeftBecause::NotKept),
                    // Another `undo` came first, and there may be nothing left to do.
                    Err(ChangeError::Answered) => continue,
                    done => return done,
                };
                if paths.iter().all(|path| found.contains_key(path)) {
                    return Err(ChangeError::Conflict(paths));
                }
                found.extend(paths.into_iter().map(|path| (path, why)));
            }
        })
        .await
    }

    fn targets(&self, session: &str, state: SetState) -> Result<Vec<Target>, ChangeError> {
        let target = |row| Ok(Target { set: parse(&row)?, row, state, remains: ChangeSet::default() });
        wait(self.store().sets(session, state))?.into_iter().map(target).collect()
    }

    /// The call's own sets. One that was applied with others finds its large old files in their common record.
    fn targets_of_call(&self, session: &str, call: &str) -> Result<Vec<Target>, ChangeError> {
        let mut applied = self.targets(session, SetState::Applied)?;
        let mut targets = self.targets(session, SetState::Joined)?;
        targets.retain(|target| target.row.call == call);
        for set in targets.iter_mut().map(|target| &mut target.set) {
            let moved = set.merely_moved();
            for (path, change) in set.changes.iter_mut().filter(|(path, _)| !moved.contains(*path)) {
                let Entry::File(old) = &mut change.before else { continue };
                if old.is_original() {
                    let mut kept = applied.iter().filter_map(|all| all.set.changes.get(path)?.before.file());
                    let kept = kept.find(|kept| kept.matches(old) && !kept.is_original());
                    old.content = kept.map_or(Content::NotKept, |kept| kept.content.clone());
                }
            }
        }
        targets.extend(applied.extract_if(.., |target| target.row.call == call));
        targets.sort_by_key(|target| target.row.seq);
        Ok(targets)
    }

    fn try_undo(
        &self,
        session: &str,
        scope: &UndoScope,
        mut left: BTreeMap<PathBuf, LeftBecause>,
        audit: &AuditEntry,
    ) -> Result<Restored, ChangeError> {
        let mut targets = match scope {
            UndoScope::Call(call) => self.targets_of_call(session, call)?,
            UndoScope::AllBut(spared) => {
                let applied = self.targets(session, SetState::Applied)?.into_iter();
                applied.filter(|target| !spared.contains(&target.row.call)).collect()
            }
        };
        let is_one_call = matches!(scope, UndoScope::Call(_));
        let inverse = plan(&mut targets, &mut left);
        targets.retain(|target| target.remains.changes.len() < target.set.changes.len());
        if targets.is_empty() {
            return Ok(Restored { undone: ChangeSet::default(), left });
        }
        let on_drift = if is_one_call { OnDrift::MergeBack } else { OnDrift::Refuse };
        let restored = self.transact(inverse, on_drift, |id, restored| {
            let mut update = SetUpdate { session: session.into(), ..SetUpdate::default() };
            let mut undone = restored.inverse();
            update.new.push(self.to_row(&mut undone, blank_row(id, session, ""), SetState::Undone)?);
            update.audit = Some(undone.record(AuditStatus::Undone, audit.clone()));
            if is_one_call {
                // The history must lead to what is on disk, or the session could not be undone afterwards.
                update.new.push(self.to_row(restored, blank_row(new_set_id(), session, ""), SetState::Applied)?);
            }
            if !is_one_call && left.is_empty() {
                targets.extend(self.targets(session, SetState::Joined)?);
            }
            for target in targets {
                self.retire(target, is_one_call, &mut update)?;
            }
            Ok(update)
        })?;
        Ok(Restored { undone: restored.inverse(), left })
    }

    /// Replaces a set by what is still to be undone of it.
    fn retire(&self, mut target: Target, is_one_call: bool, update: &mut SetUpdate) -> Result<(), ChangeError> {
        let SetRow { id, seq, session, call, .. } = target.row;
        update.transitions.push(Transition { id, from: target.state, to: None });
        let row = |call: &str| SetRow { seq, ..blank_row(new_set_id(), &session, call) };
        let mut state = target.state;
        if is_one_call && state == SetState::Applied {
            // It stays in the history, which its inverse has just joined, but no longer as the call's.
            update.new.push(self.to_row(&mut target.set, row(""), state)?);
            state = SetState::Joined;
        }
        if !target.remains.is_empty() {
            update.new.push(self.to_row(&mut target.remains, row(&call), state)?);
        }
        Ok(())
    }
}
