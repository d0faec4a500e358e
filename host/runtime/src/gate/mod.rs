//! The gate, which every call passes. `call.rs` reads as its steps, in order.

mod admit;
mod arguments;
mod ask;
mod cache;
mod call;
mod caps;
mod changes;
mod cover;
mod description;
mod description_files;
mod explain;
mod held;
mod nested;
mod paths;
mod queue;
mod record;
mod record_arguments;
mod refusal;
mod repair;
mod request;
mod result;
mod run;
mod session;
mod shown;
mod staged;
mod suspend;
mod undo;
mod webhook;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

pub use ask::{Asked, Asker};
use call::GateCall;
pub use description::{CallDescription, Description};
pub use description_files::{FileDescription, FilesDescription};
pub use explain::Explanation;
use futures::future::join_all;
use refusal::Refusal;
pub use request::{Arguments, Request};
pub use session::JoinError;
pub use staged::{Settled, end_staging};
use tokio::sync::{Mutex, watch};
use tokio_util::task::TaskTracker;
use toolward_policy::{Config, ConfigError};
pub use undo::Compensation;

use crate::{
    call::{Caller, Digest, Outcome},
    catalog::{Catalog, GateOptions, Loader, Mismatch, Problem, Tool},
    changes::Changes,
    sandbox::{Sandbox, capabilities::HttpStandIn},
    store::Store,
};

type Observer = Box<dyn Fn(Option<&Tool>, &Caller, &Outcome) + Send + Sync>;

#[derive(Clone)]
pub struct Gate(Arc<GateState>);

struct GateState {
    options: GateOptions,
    sandbox: Sandbox,
    file_changes: Changes,
    catalog: watch::Sender<Option<Arc<Catalog>>>,
    /// Loads take turns, so that an older one cannot finish last.
    loading: Mutex<()>,
    cache: cache::ResultCache,
    /// The digest of each tool of the first catalog.
    first_tools: OnceLock<HashMap<Arc<str>, Digest>>,
    observer: OnceLock<Observer>,
    http_stand_in: OnceLock<Arc<dyn HttpStandIn>>,
    background: TaskTracker,
}

impl Gate {
    /// A gate with no tools yet. Calls wait until [`Self::load`] first succeeds.
    pub fn new(options: GateOptions) -> anyhow::Result<Self> {
        Ok(Self(Arc::new(GateState {
            sandbox: Sandbox::new(options.cache.clone(), options.compiler.clone())?,
            file_changes: Changes::new(options.store.clone(), &options.workspace, &options.cache),
            options,
            catalog: watch::Sender::new(None),
            loading: Mutex::new(()),
            cache: cache::ResultCache::default(),
            first_tools: OnceLock::new(),
            observer: OnceLock::new(),
            http_stand_in: OnceLock::new(),
            background: TaskTracker::new(),
        })))
    }

    /// Starts the engine and connects the store in the background, for a host that is about to make calls.
    pub fn warm(&self) {
        let gate = self.clone();
        tokio::task::spawn_blocking(move || gate.sandbox().warm());
        self.store().warm();
    }

    /// Passes one call. To stop it, cancel its token: a future that is dropped records no outcome.
    pub async fn call(&self, caller: &Caller, request: Request) -> Outcome {
        GateCall::new(self, &self.catalog().await, caller, request, None).pass().await
    }

    /// Records a call that its way in has already turned down, as `denied`.
    pub async fn refuse(&self, caller: &Caller, request: Request, why: String) -> Outcome {
        let catalog = self.catalog().await;
        let mut call = GateCall::new(self, &catalog, caller, request, None);
        let (arguments, _) = call.take_arguments();
        call.note_arguments(&arguments);
        call.record(Err(Refusal::Denied(why))).await
    }

    /// Loads the tools under this configuration. On an error, the catalog stays as it was.
    pub async fn load(&self, config: Config) -> Result<Arc<Catalog>, ConfigError> {
        config.check_was_parsed()?;
        if let Err(error) = self.file_changes().recover().await {
            tracing::warn!("an interrupted change to files could not be settled yet: {error}");
        }
        let _turn = self.0.loading.lock().await;
        Ok(self.publish(self.loader(Arc::new(config)).load().await.map_err(|mismatch| mismatch.error)?))
    }

    /// Loads `tools/` and the servers' tools again, under the present configuration.
    pub async fn rescan(&self) -> Arc<Catalog> {
        self.catalog().await;
        let _turn = self.0.loading.lock().await;
        let before = self.catalog().await;
        let loader = Loader { before: Some(&before), ..self.loader(before.config.clone()) };
        let catalog = loader.load().await.unwrap_or_else(|mismatch| {
            // A tool may have been renamed from under its restrictions, so only those that were checked stay.
            let Mismatch { error, mut catalog } = *mismatch;
            catalog.tools.retain(|name, tool| before.tools.get(name).is_some_and(|old| old.digest == tool.digest));
            let message = format!("{error}\nNew and changed tools are withheld until tools/ and toolward.toml agree.");
            catalog.problems.push(Problem { place: String::new(), message });
            catalog
        });
        self.publish(catalog)
    }

    /// The present snapshot, once there is one.
    pub async fn catalog(&self) -> Arc<Catalog> {
        loop {
            if let Some(catalog) = self.0.catalog.borrow().clone() {
                return catalog;
            }
            // The sender lives as long as `self`, so this cannot fail.
            let _ = self.changes().wait_for(Option::is_some).await;
        }
    }

    /// Is told of each new snapshot.
    pub fn changes(&self) -> watch::Receiver<Option<Arc<Catalog>>> {
        self.0.catalog.subscribe()
    }

    /// Sets the one function that is shown every outcome, for metrics and logs. Later ones are ignored.
    pub fn observe(&self, observer: impl Fn(Option<&Tool>, &Caller, &Outcome) + Send + Sync + 'static) {
        self.0.observer.get_or_init(|| Box::new(observer));
    }

    /// Sends the requests of components and APIs to `stand_in`, and no longer to the network. Later ones are ignored.
    pub fn answer_http_with(&self, stand_in: Arc<dyn HttpStandIn>) {
        self.0.http_stand_in.get_or_init(|| stand_in);
    }

    pub fn store(&self) -> &Store {
        &self.0.options.store
    }

    pub fn file_changes(&self) -> &Changes {
        &self.0.file_changes
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.0.sandbox
    }

    /// Waits for webhooks to be sent, and ends the providers' connections and processes.
    pub async fn close(&self) {
        self.0.background.close();
        self.0.background.wait().await;
        join_all(self.0.options.providers.iter().map(|provider| provider.close())).await;
    }

    fn loader(&self, config: Arc<Config>) -> Loader<'_> {
        Loader { options: &self.0.options, sandbox: self.sandbox(), config, before: None }
    }

    fn publish(&self, catalog: Catalog) -> Arc<Catalog> {
        let catalog = Arc::new(catalog);
        self.0
            .first_tools
            .get_or_init(|| catalog.tools.values().map(|tool| (tool.name.clone(), tool.digest)).collect());
        self.0.catalog.send_replace(Some(catalog.clone()));
        catalog
    }
}
