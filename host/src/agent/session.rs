//! A session that this process has taken up: its transcript, and the state that follows from it.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use toolward_policy::{UserId, config::Budget, text::start_of};
use toolward_runtime::{
    Digest, Store,
    store::{Headline, UnsuccessfulCalls},
};

use super::{
    budget::{BudgetKind, BudgetLimit, SpentBudget},
    conversation::Conversation,
    search::unwrapped,
    settings::SessionSettings,
    totals::TaskTotals,
    transcript::{TranscriptEntry, TranscriptLine},
};
use crate::terminal::usage;

const TITLE_BYTES: usize = 200;

pub struct AgentSession {
    pub id: String,
    pub user: UserId,
    pub settings: SessionSettings,
    pub conversation: Conversation,
    pub totals: TaskTotals,
    /// How many tasks have begun.
    pub tasks: u64,
    /// Of all its tasks.
    pub tokens: u64,
    pub cached_tokens: u64,
    unsuccessful: UnsuccessfulCalls,
    /// Why the model's last changes are gone. It is told with the person's next words.
    untold: Option<String>,
    title: String,
    position: i64,
    has_begun: bool,
    store: Store,
    _lock: SessionLock,
}

impl AgentSession {
    /// Reads what the session holds so far, which for a new one is nothing. `locks` is a private folder.
    pub async fn open(store: &Store, locks: &Path, user: UserId, id: String) -> Result<Self> {
        let mut session = Self {
            untold: None,
            _lock: SessionLock::make(locks, &id)?,
            id,
            user,
            settings: SessionSettings::default(),
            conversation: Conversation::default(),
            totals: TaskTotals::default(),
            tasks: 0,
            tokens: 0,
            cached_tokens: 0,
            unsuccessful: UnsuccessfulCalls::default(),
            title: String::new(),
            position: 0,
            has_begun: false,
            store: store.clone(),
        };
        for line in read(store, &session.id).await? {
            session.apply(line);
        }
        Ok(session)
    }

    /// Stores the settings, once, ahead of this process's first work on the session.
    pub async fn begin(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_begun, true) {
            return Ok(());
        }
        self.record(TranscriptEntry::Settings(self.settings.clone())).await
    }

    /// Stores an entry before anything is done about it.
    pub async fn record(&mut self, entry: TranscriptEntry) -> Result<()> {
        let status = match &entry {
            TranscriptEntry::Settings(_) if self.tasks > 0 => Some("unfinished".to_owned()),
            TranscriptEntry::Task { .. } => Some("unfinished".to_owned()),
            TranscriptEntry::Result(result) if !result.is_success() => Some("unfinished".to_owned()),
            TranscriptEntry::End { status, .. } => Some(status.to_string()),
            _ => None,
        };
        let line = TranscriptLine { elapsed: self.totals.elapsed, entry };
        let position = self.position;
        let text = serde_json::to_string(&line)?;
        self.apply(line);
        let headline = status.map(|status| Headline {
            session: self.id.clone(),
            user: self.user.to_string(),
            time: jiff::Timestamp::now(),
            status,
            task: self.title.clone(),
            unsuccessful: Some(self.unsuccessful),
        });
        // The claim holds on one machine. Between machines, whoever writes an entry first goes on.
        let is_ours = self.store.append_transcript(&self.id, position, text, headline).await?;
        ensure!(is_ours, "another process has taken up the session {}, so this one stops", self.id);
        Ok(())
    }

    fn apply(&mut self, line: TranscriptLine) {
        self.position += 1;
        self.totals.elapsed = line.elapsed;
        match line.entry {
            TranscriptEntry::Settings(settings) => self.settings = settings,
            TranscriptEntry::Task { text } => {
                if self.tasks == 0 {
                    self.title = start_of(&text, TITLE_BYTES).to_owned();
                }
                self.tasks += 1;
                self.totals = TaskTotals::default();
                self.conversation.begin_task();
                self.push_user(text);
            }
            TranscriptEntry::Note { text } => self.push_user(text),
            TranscriptEntry::Settled { applied, not_applied } => {
                self.totals.applied += applied;
                // A call that was refused for the same reason has said so itself.
                self.untold = not_applied.clone().filter(|_| self.conversation.answer().is_some());
                self.totals.not_applied = not_applied;
            }
            TranscriptEntry::Reply(reply) => {
                self.tokens = self.tokens.saturating_add(reply.tokens);
                self.cached_tokens = self.cached_tokens.saturating_add(reply.cached_tokens);
                self.totals.count_reply(&reply);
                self.conversation.push_reply(reply);
            }
            TranscriptEntry::Result(result) => {
                if let Some(call) = self.conversation.last_step().and_then(|step| step.reply.calls.get(result.call)) {
                    self.totals.count_result(&unwrapped(call), &result);
                }
                result.count_in(&mut self.unsuccessful);
                self.conversation.push_result(result);
            }
            TranscriptEntry::BudgetRaised(limit) => self.totals.raised_budgets.push(limit),
            // Whoever resumes a session that was stuck wants another try.
            TranscriptEntry::End { .. } => self.totals.repeating_tool = None,
        }
    }

    fn push_user(&mut self, text: String) {
        let untold = self.untold.take().map(|why| format!("[toolward: {why}]\n\n")).unwrap_or_default();
        self.conversation.push_user(untold + &text);
    }

    /// The present task's limit of this kind.
    pub fn budget(&self, kind: BudgetKind, configured: &Budget) -> u64 {
        let raised = BudgetLimit::find(&self.totals.raised_budgets, kind).unwrap_or(0);
        self.settings.budget(kind, configured).max(raised)
    }

    pub fn spent_budget(&self, kind: BudgetKind, configured: &Budget) -> Option<SpentBudget> {
        let amount = self.budget(kind, configured);
        let used = self.totals.used(kind);
        // `denials = 0` stops at the first denial, not before it.
        if used < amount || (kind == BudgetKind::Denials && used == 0) {
            return None;
        }
        let portion = self.settings.budget(kind, configured).max(1);
        let raised = (used / portion).saturating_add(1).saturating_mul(portion);
        Some(SpentBudget { limit: BudgetLimit { kind, amount }, raised: BudgetLimit { kind, amount: raised } })
    }

    /// Names a call of the last reply, the same in every process, so that the gate starts it at most once.
    pub fn key(&self, call: usize) -> String {
        format!("{}.{call}", self.conversation.replies())
    }
}

pub async fn find(store: &Store, id: &str) -> Result<Headline> {
    let missing = || usage(format!("this workspace has no session {id:.200}; `toolward sessions` lists those it has"));
    store.headline(id).await?.ok_or_else(missing)
}

pub async fn read(store: &Store, id: &str) -> Result<Vec<TranscriptLine>> {
    let lines = store.transcript(id).await?.into_iter().map(|text| serde_json::from_str(&text));
    lines.collect::<Result<_, _>>().with_context(|| format!("the transcript of {id} is damaged"))
}

/// A lock that the system lets go of when its process ends, however that comes.
struct SessionLock {
    path: PathBuf,
    _file: File,
}

impl SessionLock {
    fn make(folder: &Path, id: &str) -> Result<Self> {
        let path = folder.join(format!("{:.32}", Digest::of(id)));
        let file = DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| File::create(&path));
        let file = file.with_context(|| format!("cannot lock the session in {}", folder.display()))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { path, _file: file }),
            Err(TryLockError::WouldBlock) => {
                bail!("the session {id} is running in another process; wait for it to end")
            }
            Err(TryLockError::Error(error)) => Err(error).context("cannot lock the session"),
        }
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        // A file that is left behind does no harm.
        let _ = fs::remove_file(&self.path);
    }
}
