//! `[apis.NAME]`: a REST API whose operations are tools.

use std::{collections::BTreeMap, sync::Arc};

use globset::{Glob, GlobMatcher};
use serde::Deserialize;
use url::Url;

use super::{
    BasicAuth, Credentials, Grants, HttpGrant, Secret,
    error::{At, Mistake, require},
    grants::finish_identity,
    variables::Variables,
};
use crate::{Capabilities, HostPattern, Need};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
/// A name that is cut to fit behind its prefix must still say something.
const MAX_PREFIX_BYTES: usize = 32;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Api {
    /// The OpenAPI document's path, from the workspace.
    pub spec: String,
    /// Where requests go, whatever the document says.
    pub url: String,
    #[serde(default)]
    pub prefix: String,
    expose: Option<Vec<String>>,
    /// These three are as they were written. Their values are expanded in `capabilities`.
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    #[serde(default)]
    query: BTreeMap<String, Secret>,
    basic_auth: Option<BasicAuth>,
    #[serde(skip)]
    base: Option<Url>,
    #[serde(skip)]
    expose_globs: Option<Vec<GlobMatcher>>,
    #[serde(skip)]
    capabilities: Arc<Capabilities>,
}

impl Api {
    /// `url`, parsed.
    pub fn base(&self) -> Option<&Url> {
        self.base.as_ref()
    }

    /// The globs for the prefixed names of the tools that are not hidden. `None` exposes all.
    pub fn exposed(&self) -> Option<&[GlobMatcher]> {
        self.expose_globs.as_deref()
    }

    /// One HTTP grant, with the credentials.
    pub fn capabilities(&self) -> Arc<Capabilities> {
        self.capabilities.clone()
    }

    pub fn header_names(&self) -> Vec<&str> {
        self.headers.keys().map(String::as_str).collect()
    }

    pub fn query_names(&self) -> Vec<&str> {
        self.query.keys().map(String::as_str).collect()
    }

    pub(super) fn finish(&mut self, variables: &mut Variables<'_>) -> Result<(), Mistake> {
        finish_identity(&mut None, &self.prefix)?;
        let message = format!("a prefix here has at most {MAX_PREFIX_BYTES} characters");
        require(self.prefix.len() <= MAX_PREFIX_BYTES, "prefix", &message)?;
        variables.expand(&mut self.spec).at(&["spec"])?;
        let message = "a document is never fetched: save it as a file, and give that file's path";
        require(!self.spec.contains("://"), "spec", message)?;
        let compile = |glob: &String| Glob::new(glob).map(|glob| glob.compile_matcher()).map_err(|e| e.to_string());
        let globs = self.expose.as_ref().map(|globs| globs.iter().map(compile).collect::<Result<_, _>>());
        self.expose_globs = globs.transpose().at(&["expose"])?;

        variables.expand_web_address(&mut self.url).at(&["url"])?;
        let base = Url::parse(&self.url).map_err(|error| error.to_string()).at(&["url"])?;
        let is_plain = base.username().is_empty() && base.password().is_none() && !self.url.contains(['?', '#']);
        require(is_plain, "url", "this address ends with its path; use `query` or `basic_auth` for the rest")?;
        let message = "this is one address, such as \"https://example.com/v2\", with no `*` or `{…}`";
        require(!self.url.contains(['*', '{']), "url", message)?;

        // The grant is for the whole origin, since one with a path refuses any value with `..` or `%25` in it.
        // No tool writes a URL here: the host makes each one, and keeps it below `url`.
        let credentials = Credentials {
            headers: self.headers.clone(),
            query: self.query.clone(),
            basic_auth: self.basic_auth.clone(),
        };
        let mut grant = HttpGrant::new(format!("{}/*", base.origin().ascii_serialization()), &METHODS, credentials);
        grant.finish(variables)?;
        let everything = [Need::Http { write: true, host: HostPattern::Any }];
        self.capabilities =
            Arc::new(Capabilities::new(Some(&everything), &Grants { http: vec![grant], ..Grants::default() }));
        self.base = Some(base);
        Ok(())
    }
}
