//! Builds a catalog from `tools/`, the providers and the configuration.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use futures::future::join_all;
use serde_json::Value;
use toolward_policy::{
    Config, ConfigError,
    config::{Grants, Known},
};

use super::{
    Catalog, Problem, Runner, SourceKind, SourceListing, Tool, ToolProvider, component_files,
    found::Found,
    renames::RestrictedNames,
    tool::{Reach, ToolSource},
};
use crate::{
    call::Secrets,
    catalog::GateOptions,
    sandbox::{Component, Sandbox, capabilities::Boundaries},
};

/// The configuration names something that the catalog does not have.
pub(crate) struct Mismatch {
    pub error: ConfigError,
    pub catalog: Catalog,
}

pub(crate) struct Loader<'a> {
    pub options: &'a GateOptions,
    pub sandbox: &'a Sandbox,
    pub config: Arc<Config>,
    /// The last catalog under the same configuration. Its components stand in for files that are half copied.
    pub before: Option<&'a Catalog>,
}

impl Loader<'_> {
    pub async fn load(&self) -> Result<Catalog, Box<Mismatch>> {
        let mut found = Found::default();
        let mut files = component_files(&self.options.workspace.join("tools")).unwrap_or_else(|error| {
            found.report_unavailable("tools/", format!("cannot be read: {error}"));
            BTreeMap::new()
        });
        files.extend(self.options.built_in.iter().map(|(name, file)| (name.clone(), vec![file.clone()])));
        let loading = join_all(files.iter().map(|(name, paths)| self.load_file(name, paths)));
        let (loaded, listed) =
            tokio::join!(loading, join_all(self.options.providers.iter().map(|provider| provider.list(&self.config))));

        let mut components = BTreeMap::new();
        let no_grants = Grants::default();
        for ((name, paths), component) in files.iter().zip(loaded) {
            let file = paths.first().and_then(|path| path.file_name()).unwrap_or_default();
            let place = format!("tools/{}", file.display());
            let grants = self.config.components.get(name).unwrap_or(&no_grants);
            let component = component.or_else(|why| {
                let earlier = self.before.and_then(|before| before.components.get(name));
                match earlier {
                    Some(_) => found.report(&place, format!("{why}; its last good version stays")),
                    None => found.report_unavailable(&place, why),
                }
                earlier.cloned().ok_or(())
            });
            let Ok(component) = component else { continue };
            let source = ToolSource {
                name: name.as_str().into(),
                kind: SourceKind::Component,
                runner: Runner::Sandbox(component.clone()),
                reach: Reach::Granted(grants),
                is_sandboxed: true,
                is_linted: component.is_sound,
                digest: Some(component.digest),
                is_own: self.options.built_in.contains_key(name) || self.options.bundled.contains(&component.digest),
                destination: Arc::default(),
                prefix: &grants.prefix,
                expose: grants.expose.as_deref(),
            };
            component.tools.iter().for_each(|info| found.add(&self.config, &place, &source, &info.clone().into()));
            components.insert(name.clone(), component);
        }
        let secrets = Arc::new(Secrets::new(&self.config.secrets));
        for (provider, listings) in self.options.providers.iter().zip(listed) {
            listings.into_iter().for_each(|listing| self.add_listing(&mut found, &secrets, provider, listing));
        }

        let private = [self.options.private.as_slice(), std::slice::from_ref(&self.options.cache)].concat();
        let specs = self.config.apis.values().map(|api| api.spec.as_str());
        let mut catalog = Catalog {
            config: self.config.clone(),
            secrets,
            boundaries: Arc::new(Boundaries::new(&self.options.workspace, &private).with_configuration(specs)),
            tools: found.take_tools(),
            components,
            problems: std::mem::take(&mut found.problems),
        };
        match self.check(&catalog, &found, files.keys()) {
            Ok(warnings) => {
                let warning = |warning: &ConfigError| Problem { place: String::new(), message: warning.to_string() };
                catalog.problems.extend(warnings.iter().map(warning));
                Ok(catalog)
            }
            Err(error) => Err(Box::new(Mismatch { error, catalog })),
        }
    }

    async fn load_file(&self, name: &str, paths: &[PathBuf]) -> Result<Arc<Component>, String> {
        let [path] = paths else {
            return Err("two files have this name, in different letter case, and would share its grants".to_owned());
        };
        let pin = self.config.components.get(name).and_then(|grants| grants.sha256.as_deref());
        self.sandbox.load(path, pin.map(str::parse).transpose()?).await
    }

    fn add_listing(
        &self,
        found: &mut Found,
        secrets: &Secrets,
        provider: &Arc<dyn ToolProvider>,
        listing: SourceListing,
    ) {
        let place = format!("{} {}", listing.kind, listing.name);
        if let Some(why) = &listing.unavailable {
            found.report_unavailable(&place, secrets.scrub(why).into_owned());
        }
        listing.notes.iter().for_each(|note| found.report(&place, secrets.scrub(note).into_owned()));
        let source = ToolSource {
            name: listing.name.into(),
            kind: listing.kind,
            runner: Runner::Provider(provider.clone()),
            reach: Reach::Fixed(listing.capabilities),
            is_sandboxed: listing.is_sandboxed,
            is_linted: listing.is_linted,
            digest: listing.digest,
            is_own: false,
            destination: Arc::new(listing.destination),
            prefix: &listing.prefix,
            expose: listing.expose.as_deref(),
        };
        for name in &listing.left_out {
            found.left_out.insert(format!("{}{name}", source.prefix), (source.name.clone(), Value::Null));
        }
        for info in &Vec::from_iter(listing.tools.into_iter().map(Arc::new)) {
            let is_as_pinned = |pins: &BTreeMap<String, String>| {
                pins.get(&info.name) == Some(&Tool::definition_digest(info).to_string())
            };
            if listing.pins.as_ref().is_none_or(is_as_pinned) {
                found.add(&self.config, &place, &source, info);
            } else {
                let why = "is withheld: it is new or has changed since it was pinned; review it with `toolward pin`";
                found.leave_out(&place, &source, info, why);
            }
        }
    }

    fn check<'a>(
        &self,
        catalog: &'a Catalog,
        found: &'a Found,
        files: impl Iterator<Item = &'a String>,
    ) -> Result<Vec<ConfigError>, ConfigError> {
        for (name, grants) in &self.config.components {
            for (index, grant) in grants.files.iter().enumerate() {
                let refused = |why| self.config.error_at(&["components", name, "files", &index.to_string()], why);
                catalog.boundaries.check(grant).map_err(refused)?;
            }
        }
        let left_out = found.left_out.iter().map(|(name, (source, schema))| (name.as_str(), (&**source, schema)));
        let loaded = catalog.tools.values().map(|tool| (&*tool.name, (&*tool.source, &tool.info.input_schema)));
        let mut known = Known {
            components: files.map(String::as_str).collect(),
            tools: left_out.chain(loaded).collect(),
            incomplete: found.is_incomplete,
        };
        let Some(restricted) = RestrictedNames::read(self.options, &self.config) else {
            return self.config.check_names(&known);
        };
        known.incomplete &= !restricted.has_one_gone(&self.config, &known);
        let warnings = self.config.check_names(&known)?;
        restricted.update(&self.config, &known);
        Ok(warnings)
    }
}
