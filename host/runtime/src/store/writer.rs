//! Group commit: writes that arrive together share one transaction.

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    Store,
    audit::Chain,
    sql::{Connection, Durability, Result, StoreError},
};

/// A transaction in which this is the only writer.
pub(crate) struct Tx<'a> {
    pub db: &'a mut dyn Connection,
    pub now: Timestamp,
    pub(super) chain: &'a mut Chain,
}

trait Job: Send {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<()>;
    fn answer(self: Box<Self>, committed: Result<()>);
}

struct Queued<F, T> {
    work: Option<F>,
    value: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: FnOnce(&mut Tx<'_>) -> Result<T> + Send> Job for Queued<F, T> {
    fn run(&mut self, tx: &mut Tx<'_>) -> Result<()> {
        self.value = self.work.take().map(|work| work(tx)).transpose()?;
        Ok(())
    }

    fn answer(self: Box<Self>, committed: Result<()>) {
        let Self { value, reply, .. } = *self;
        if let Some(answer) = committed.map(|()| value).transpose() {
            // The caller may have stopped waiting.
            let _ = reply.send(answer);
        }
    }
}

#[derive(Default)]
struct Queue {
    jobs: Vec<Box<dyn Job>>,
    needs_sync: bool,
    /// Someone has taken on committing the queue.
    has_leader: bool,
    /// How many commits in a row have held one write.
    lone_commits: u32,
}

impl Queue {
    fn take_jobs(&mut self) -> Vec<Box<dyn Job>> {
        self.lone_commits = if self.jobs.len() == 1 { self.lone_commits.wrapping_add(1) } else { 0 };
        std::mem::take(&mut self.jobs)
    }

    /// Yielding wakes another worker, which then takes over with cold caches. So while calls come
    /// one at a time, a leader only now and then looks whether that has changed.
    fn expects_company(&self) -> bool {
        self.lone_commits < 4 || self.lone_commits.is_multiple_of(32)
    }
}

#[derive(Default)]
pub(super) struct Writer {
    queue: Mutex<Queue>,
    /// Only the leader locks this.
    connection: Mutex<Option<WriterConnection>>,
    failing: AtomicBool,
}

struct WriterConnection {
    db: Box<dyn Connection>,
    chain: Chain,
}

/// The duty to commit the queue. However its holder ends, a blocking thread does what is left.
struct Leader<'a>(&'a Store);

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        if self.0.0.writer.keeps_leading() {
            let store = self.0.clone();
            tokio::task::spawn_blocking(move || store.commit_all());
        }
    }
}

impl Writer {
    fn keeps_leading(&self) -> bool {
        let mut queue = self.queue.lock();
        queue.has_leader = !queue.jobs.is_empty();
        queue.has_leader
    }

    fn take(&self) -> (Vec<Box<dyn Job>>, Durability) {
        let mut queue = self.queue.lock();
        let durability = if std::mem::take(&mut queue.needs_sync) { Durability::Synced } else { Durability::Committed };
        (queue.take_jobs(), durability)
    }

    /// Runs `jobs` in the transaction that has `begun`. After a failure the connection is dropped, which rolls back.
    fn finish(
        &self,
        slot: &mut Option<WriterConnection>,
        begun: Result<WriterConnection>,
        mut jobs: Vec<Box<dyn Job>>,
    ) {
        let committed = begun.and_then(|mut connection| {
            let mut tx = Tx { db: connection.db.as_mut(), now: Timestamp::now(), chain: &mut connection.chain };
            jobs.iter_mut().try_for_each(|job| job.run(&mut tx))?;
            connection.chain.flush(connection.db.as_mut())?;
            connection.db.check_in_place()?;
            connection.db.execute("COMMIT", &[])?;
            *slot = Some(connection);
            Ok(())
        });
        self.failing.store(committed.is_err(), Ordering::Relaxed);
        jobs.into_iter().for_each(|job| job.answer(committed.clone()));
    }

    /// Commits on this thread when that cannot block, which saves two thread wake-ups a call.
    fn commit_in_place(&self) {
        let mut slot = self.connection.lock();
        let mut queue = self.queue.lock();
        if let Some(connection) = slot.take_if(|connection| !queue.needs_sync && connection.db.try_begin()) {
            let jobs = queue.take_jobs();
            drop(queue);
            self.finish(&mut slot, Ok(connection), jobs);
        }
    }
}

impl Store {
    /// Runs `work` in a transaction, and returns once that has committed.
    ///
    /// An `Err` from `work` fails every write in its group, so it is for database errors only.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let (leads, expects_company) = {
            let mut queue = self.0.writer.queue.lock();
            queue.jobs.push(Box::new(Queued { work: Some(work), value: None, reply }));
            queue.needs_sync |= durability == Durability::Synced;
            (!std::mem::replace(&mut queue.has_leader, true), queue.expects_company())
        };
        if leads {
            let _leader = Leader(self);
            if expects_company {
                // Lets the other calls that are ready join this commit.
                tokio::task::yield_now().await;
            }
            self.0.writer.commit_in_place();
        }
        answer.await.map_err(|_| StoreError("it is shutting down".into()))?
    }

    /// Connects in the background, so that the first call need not wait for it.
    pub(crate) fn warm(&self) {
        if !std::mem::replace(&mut self.0.writer.queue.lock().has_leader, true) {
            let store = self.clone();
            tokio::task::spawn_blocking(move || {
                // A failure here is met again, and reported, by the first write.
                *store.0.writer.connection.lock() = store.connection().ok();
                drop(Leader(&store));
            });
        }
    }

    fn connection(&self) -> Result<WriterConnection> {
        self.connect().map(|db| WriterConnection { db, chain: Chain::default() })
    }

    /// Whether the last write failed.
    pub(crate) fn is_failing(&self) -> bool {
        self.0.writer.failing.load(Ordering::Relaxed)
    }

    fn commit_all(&self) {
        let writer = &self.0.writer;
        loop {
            let mut slot = writer.connection.lock();
            let (jobs, durability) = writer.take();
            let begun = slot
                .take()
                .filter(|connection| connection.db.is_alive())
                .map_or_else(|| self.connection(), Ok)
                .and_then(|mut connection| {
                    connection.db.begin(durability)?;
                    Ok(connection)
                });
            writer.finish(&mut slot, begun, jobs);
            drop(slot);
            if !writer.keeps_leading() {
                return;
            }
        }
    }
}
