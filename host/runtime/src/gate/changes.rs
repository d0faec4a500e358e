//! What becomes of a call's changes to files: applied at once, staged, held, or handed to the call that made it.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use toolward_policy::{Ask, Autonomy};

use super::call::GateCall;
use crate::{
    call::{Content, Outcome, Status, Via},
    catalog::Tool,
    changes::{Author, Base, ChangeError, ChangeSet, ChangedPath, Layer},
    store::{Approval, WaitingFiles},
};

/// Each time that calls conflict, one of them is applied, so this many can edit one line at once.
const RERUNS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(2))
    .with_max_delay(Duration::from_millis(100))
    .with_jitter()
    .with_max_times(32);

const UNCHANGED: &str = "No file was changed.";
const STAGED: &str = "(Staged. Later calls see this change, and the user is asked to apply it when you answer.)";

/// One call's dealings with files.
#[derive(Default)]
pub(super) struct CallFiles {
    /// What the call runs on. An inner call runs on its outer call's layer instead.
    pub base: Base,
    /// What its last run changed, if that ended `ok`. Nothing of it is on disk.
    pub changed: ChangeSet,
    /// What its record names.
    pub recorded: Vec<ChangedPath>,
    /// Present if the call may run, but its changes need a yes.
    pub ask: Option<Ask>,
    /// The run that has been held, until an approval has it.
    pub held: Option<WaitingFiles>,
    /// The approval whose held run stands in for this one.
    pub approved: Option<Box<Approval>>,
    /// Tells the model what has become of the changes.
    pub note: Option<String>,
}

pub(super) fn cannot_be_undone() -> Ask {
    let reason = "the old files are too large to keep, so this could not be undone".to_owned();
    Ask { rule: None, reason, quorums: Vec::new(), taint_only: false }
}

/// The outcome of a call that ended `ok`, but whose changes cannot be used.
pub(super) fn unapplied(error: ChangeError, set: &ChangeSet, outcome: Outcome) -> Outcome {
    let mut hints = outcome.hints;
    let why = match error.within(set) {
        error @ ChangeError::Conflict(_) => format!("{error}. {UNCHANGED} Read it again, and redo the change."),
        error @ (ChangeError::Store(_) | ChangeError::Scratch(_)) => {
            hints.push(error.to_string());
            format!("the host could not keep the call's changes to files. {UNCHANGED}")
        }
        error => format!("{error}. {UNCHANGED}"),
    };
    Outcome { usage: outcome.usage, logs: outcome.logs, hints, ..Outcome::ended(Status::Failed, why) }
}

impl GateCall<'_> {
    pub fn new_layer(&self) -> Arc<Layer> {
        let base = self.outer.map_or(&self.files.base, |(outer, _)| outer.layer.view());
        Arc::new(Layer::new(self.gate.file_changes().clone(), base.clone()))
    }

    /// Puts what a run changed in `files.changed`, or else says in its outcome that this is dropped.
    pub async fn close_layer(&mut self, layer: &Layer, mut outcome: Outcome) -> Outcome {
        self.files.changed = ChangeSet::default();
        if !layer.has_changes() || outcome.status == Status::Pending {
            return outcome;
        }
        if outcome.status != Status::Ok {
            if let Some(Content::Text(text)) = outcome.content.last_mut() {
                text.push_str(&format!("\n{UNCHANGED}"));
            }
            return outcome;
        }
        match Box::pin(layer.seal()).await {
            Ok(set) => self.files.changed = set,
            Err(error) => return unapplied(error, &ChangeSet::default(), outcome),
        }
        Outcome { changes_files: !self.files.changed.is_empty(), ..outcome }
    }

    /// Runs the call and delivers its changes, unless they are to be held: those stay in `files.changed`.
    /// If they conflict, and nobody could tell, it runs again.
    pub async fn run_and_apply(&mut self, tool: &Tool, arguments: &str) -> Outcome {
        let mut reruns = None;
        loop {
            let outcome = self.run_with_retries(tool, arguments).await;
            if self.files.changed.is_empty() {
                return outcome;
            }
            self.ask_if_it_cannot_be_undone();
            let can_stage = self.caller.via == Via::Agent && !self.caller.scope.deny_asks;
            if self.files.ask.is_some() && self.outer.is_none() && !can_stage {
                return outcome;
            }
            let set = std::mem::take(&mut self.files.changed);
            let error = match Box::pin(self.deliver(set.clone())).await {
                Ok(files_wait) => return Outcome { files_wait, ..outcome },
                Err(error) => error,
            };
            let may_rerun =
                matches!(error, ChangeError::Conflict(_)) && self.trail.approval.is_none() && tool.reaches_only_files();
            let Some(pause) = reruns.get_or_insert_with(|| RERUNS.build()).next().filter(|_| may_rerun) else {
                self.completion.writes = None;
                return unapplied(error, &set, outcome);
            };
            tokio::time::sleep(pause).await;
        }
    }

    fn ask_if_it_cannot_be_undone(&mut self) {
        let is_asked = self.outer.is_none() && self.caller.scope.autonomy(&self.catalog.config) < Autonomy::Autonomous;
        if is_asked && !self.gate.file_changes().can_keep(&self.files.changed) {
            self.files.ask = Some(cannot_be_undone());
        }
    }

    pub fn author(&self) -> Author {
        Author { session: self.caller.session.to_string(), call: self.id.clone() }
    }

    /// Returns whether the changes still wait for a yes.
    pub async fn deliver(&mut self, set: ChangeSet) -> Result<bool, ChangeError> {
        let (changes, author) = (self.gate.file_changes(), self.author());
        if self.outer.is_some() {
            // The outer call takes them from the store, and so does any later run of it, for which this call
            // does not run again. Its record names them, if it ends `ok`.
            changes.hand_to_outer(&author, set).await?;
            return Ok(self.files.ask.is_some());
        }
        // Once anything is staged, all joins it. Otherwise a tool that is allowed could copy staged text to the disk.
        let joins_staged = self.files.ask.is_some() || !self.files.base.is_empty();
        if joins_staged {
            changes.stage(&author, set).await?;
            self.files.note = Some(STAGED.to_owned());
        } else {
            self.files.recorded = changes.apply_now(&author, set).await?.changed_paths();
        }
        Ok(joins_staged)
    }
}
