//! REST APIs whose operations are tools.

mod call;
mod derive;
mod reply;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use futures::future::{BoxFuture, join_all};
use globset::GlobMatcher;
use parking_lot::Mutex;
use toolward_openapi::Routes;
use toolward_policy::{Config, config::Api, did_you_mean};
use toolward_runtime::{Permit, Run, RunEnding, SourceKind, SourceListing, ToolInfo, ToolProvider};

use self::derive::{DerivedApi, SkippedTool};

/// The rest are only named.
const MAX_EXPLAINED: usize = 10;

pub struct Apis {
    workspace: PathBuf,
    cache: PathBuf,
    /// By the API's name, from the last time that its document was read. They can only refuse a call.
    routes: Mutex<HashMap<String, Arc<Routes>>>,
}

impl Apis {
    /// `cache` is the user's private cache.
    pub fn new(workspace: PathBuf, cache: PathBuf) -> Self {
        Self { workspace, cache, routes: Mutex::default() }
    }

    async fn listing(&self, name: &str, api: &Api) -> SourceListing {
        let mut listing = SourceListing {
            kind: SourceKind::Api,
            name: name.to_owned(),
            prefix: api.prefix.clone(),
            capabilities: api.capabilities(),
            is_sandboxed: true,
            destination: api.url.as_str().into(),
            is_linted: true,
            ..SourceListing::default()
        };
        let load = {
            let (file, cache, api) = (self.workspace.join(&api.spec), self.cache.clone(), api.clone());
            move || DerivedApi::load(&file, &api, &cache)
        };
        match tokio::task::spawn_blocking(load).await {
            Ok(Ok(derived)) => {
                self.routes.lock().insert(name.to_owned(), derived.routes.clone());
                add_tools(&mut listing, derived, api.exposed());
            }
            Ok(Err(error)) => listing.unavailable = Some(format!("{}: {error}", api.spec)),
            Err(crash) => listing.unavailable = Some(format!("{}: {crash}", api.spec)),
        }
        listing
    }
}

fn add_tools(listing: &mut SourceListing, derived: DerivedApi, globs: Option<&[GlobMatcher]>) {
    let DerivedApi { digest, tools, mut skipped, .. } = derived;
    let prefixed = |name: &str| format!("{}{name}", listing.prefix);
    listing.left_out = skipped.iter().filter_map(|tool| tool.name.clone()).collect();
    if let Some(globs) = globs {
        let is_exposed = |name: &str| globs.iter().any(|glob| glob.is_match(name));
        let names: Vec<_> =
            tools.iter().map(|tool| &tool.name).chain(&listing.left_out).map(|name| prefixed(name)).collect();
        for glob in globs.iter().filter(|glob| !names.iter().any(|name| glob.is_match(name))) {
            let hint = did_you_mean(glob.glob().glob(), names.iter().map(String::as_str));
            listing.notes.push(format!("`{}` in `expose` matches none of its tools.{hint}", glob.glob()));
        }
        // Nobody misses an operation that they did not ask for.
        skipped.retain(|tool| tool.name.as_ref().is_none_or(|name| is_exposed(&prefixed(name))));
        listing.expose = Some(names.into_iter().filter(|name| is_exposed(name)).collect());
    }
    listing.notes.extend(explain(&skipped));
    listing.digest = Some(digest);
    listing.tools = tools;
}

fn explain(skipped: &[SkippedTool]) -> Vec<String> {
    let (explained, rest) = skipped.split_at(skipped.len().min(MAX_EXPLAINED));
    let mut notes: Vec<_> =
        explained.iter().map(|tool| format!("{} cannot be a tool: {}", tool.label, tool.why)).collect();
    if !rest.is_empty() {
        let names: Vec<_> = rest.iter().map(|tool| tool.name.as_ref().unwrap_or(&tool.label).as_str()).collect();
        notes.push(format!("nor can {}; name one in `expose` to see why", names.join(", ")));
    }
    notes
}

impl ToolProvider for Apis {
    fn list<'a>(&'a self, config: &'a Arc<Config>) -> BoxFuture<'a, Vec<SourceListing>> {
        Box::pin(join_all(config.apis.iter().map(|(name, api)| self.listing(name, api))))
    }

    fn call<'a>(&'a self, config: &'a Config, tool: &'a ToolInfo, permit: Permit) -> BoxFuture<'a, Run> {
        Box::pin(async move {
            let base = config.apis.get(&*permit.source).and_then(Api::base);
            let routes = self.routes.lock().get(&*permit.source).cloned();
            match (base, routes, derive::endpoint_of(tool)) {
                (Some(base), Some(routes), Some(endpoint)) => call::call(base, &routes, &endpoint, &permit).await,
                _ => RunEnding::Crashed("this operation is not one of a configured API".to_owned()).into(),
            }
        })
    }
}
