//! Builds a catalog from `tools/`, the servers and the configuration.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures::future::join_all;
use toolward_policy::{
    Config, ConfigError,
    config::{Grants, Known},
};

use super::{Catalog, Problem, Tool, tool::ToolSource};
use crate::{
    call::{Secrets, ToolInfo},
    catalog::GateOptions,
    sandbox::{Component, Sandbox, capabilities::Boundaries},
};

/// The `.wasm` files in `folder`, by name without the extension. Hidden files, such as editors' drafts, are left out.
pub fn component_files(folder: &Path) -> io::Result<BTreeMap<String, Vec<PathBuf>>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
        entries => entries?,
    };
    let mut files = BTreeMap::<String, Vec<PathBuf>>::new();
    for entry in entries {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm")) && !name.starts_with('.') {
            files.entry(name).or_default().push(path);
        }
    }
    Ok(files)
}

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

#[derive(Default)]
struct Found {
    /// Each tool with the place that it came from. More than one is a conflict.
    tools: BTreeMap<Arc<str>, Vec<(String, Tool)>>,
    problems: Vec<Problem>,
}

impl Found {
    fn report(&mut self, place: &str, message: String) {
        self.problems.push(Problem { place: place.to_owned(), message });
    }

    fn add(&mut self, config: &Config, place: &str, source: &ToolSource<'_>, info: &ToolInfo) {
        match Tool::new(config, source, info) {
            Ok(tool) => self.tools.entry(tool.name.clone()).or_default().push((place.to_owned(), tool)),
            Err(why) => self.report(place, format!("the tool {:.80?} is refused: {why}", info.name)),
        }
    }

    /// Neither of two tools with one name is taken, or a dropped-in file could stand in for a trusted one.
    fn settle(mut self) -> (BTreeMap<Arc<str>, Arc<Tool>>, Vec<Problem>) {
        let mut settled = BTreeMap::new();
        for (name, mut rivals) in std::mem::take(&mut self.tools) {
            if rivals.len() > 1 {
                let places = rivals.iter().map(|(place, _)| place.as_str()).collect::<Vec<_>>().join(" and ");
                let fix = "give one of them a `prefix` in toolward.toml, or remove it";
                self.report(&places, format!("each has a tool `{name}`, so neither is loaded; {fix}"));
            } else if let Some((_, tool)) = rivals.pop() {
                settled.insert(name, Arc::new(tool));
            }
        }
        (settled, self.problems)
    }
}

impl Loader<'_> {
    pub async fn load(&self) -> Result<Catalog, Box<Mismatch>> {
        let mut found = Found::default();
        let mut files = component_files(&self.options.workspace.join("tools")).unwrap_or_else(|error| {
            found.report("tools/", format!("cannot be read: {error}"));
            BTreeMap::new()
        });
        files.extend(self.options.built_in.iter().map(|(name, file)| (name.clone(), vec![file.clone()])));
        let loading = join_all(files.iter().map(|(name, paths)| self.load_file(name, paths)));
        let (loaded, listed) = tokio::join!(loading, self.list_servers());

        let mut components = BTreeMap::new();
        let no_grants = Grants::default();
        for ((name, paths), component) in files.iter().zip(loaded) {
            let file = paths.first().and_then(|path| path.file_name()).unwrap_or_default();
            let place = format!("tools/{}", file.display());
            let grants = self.config.components.get(name).unwrap_or(&no_grants);
            let component = component.or_else(|why| {
                let earlier = self.before.and_then(|before| before.components.get(name));
                found.report(
                    &place,
                    if earlier.is_some() { format!("{why}; its last good version stays") } else { why },
                );
                earlier.cloned().ok_or(())
            });
            let Ok(component) = component else { continue };
            let (prefix, expose) = (grants.prefix.as_str(), grants.expose.as_deref());
            let source =
                ToolSource { name: name.as_str().into(), component: Some((&component, grants)), prefix, expose };
            component.tools.iter().for_each(|info| found.add(&self.config, &place, &source, info));
            components.insert(name.clone(), component);
        }
        for (name, listing) in listed {
            self.add_server(&mut found, &name, listing);
        }

        let (tools, problems) = found.settle();
        let private = [self.options.private.as_slice(), std::slice::from_ref(&self.options.cache)].concat();
        let mut catalog = Catalog {
            config: self.config.clone(),
            secrets: Arc::new(Secrets::new(&self.config.secrets)),
            boundaries: Arc::new(Boundaries::new(&self.options.workspace, &private)),
            tools,
            components,
            problems,
        };
        match self.check(&catalog, files.keys()) {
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

    async fn list_servers(&self) -> BTreeMap<String, Result<Vec<ToolInfo>, String>> {
        match &self.options.federation {
            Some(federation) => federation.list(&self.config.servers).await,
            None => self
                .config
                .servers
                .keys()
                .map(|name| (name.clone(), Err("this host has no MCP client".into())))
                .collect(),
        }
    }

    fn add_server(&self, found: &mut Found, name: &str, listing: Result<Vec<ToolInfo>, String>) {
        let place = format!("server {name}");
        let Some(server) = self.config.servers.get(name) else { return };
        let source =
            ToolSource { name: name.into(), component: None, prefix: &server.prefix, expose: server.expose.as_deref() };
        let scrub = |why: String| Secrets::new(&self.config.secrets).scrub(&why).into_owned();
        for info in listing.map_err(|why| found.report(&place, scrub(why))).unwrap_or_default() {
            let digest = Tool::definition_digest(&info).to_string();
            if server.pins.as_ref().is_none_or(|pins| pins.get(&info.name) == Some(&digest)) {
                found.add(&self.config, &place, &source, &info);
            } else {
                let why = "is withheld: it is new or has changed since it was pinned; review it with `toolward pin`";
                found.report(&place, format!("the tool {:.80?} {why}", info.name));
            }
        }
    }

    fn check<'a>(
        &self,
        catalog: &'a Catalog,
        files: impl Iterator<Item = &'a String>,
    ) -> Result<Vec<ConfigError>, ConfigError> {
        for (name, grants) in &self.config.components {
            for (index, grant) in grants.files.iter().enumerate() {
                let refused = |why| self.config.error_at(&["components", name, "files", &index.to_string()], why);
                catalog.boundaries.check(grant).map_err(refused)?;
            }
        }
        self.config.check_names(&Known {
            components: files.map(String::as_str).collect(),
            tools: catalog.tools.values().map(|tool| (&*tool.name, (&*tool.source, &tool.info.input_schema))).collect(),
            incomplete: !catalog.problems.is_empty(),
        })
    }
}
