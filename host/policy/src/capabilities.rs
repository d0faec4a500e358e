//! What a call gets: whatever its tool needs and its component was also granted.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Serialize, Serializer};
use url::Url;

use crate::{
    HostPattern, Need, Risk, UrlPattern, UserId,
    config::{Credentials, FileGrant, Grants, HttpGrant, StateScope},
};

/// Serialises without the values of variables or credentials, so it may be shown.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Capabilities {
    pub files: Vec<FileGrant>,
    #[serde(serialize_with = "names_only")]
    pub env: BTreeMap<String, String>,
    pub http: Vec<HttpAccess>,
    pub state: Option<StateAccess>,
    pub tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct StateAccess {
    pub scope: StateScope,
    pub write: bool,
}

/// One network grant, narrowed to one need.
#[derive(Clone, Debug, Serialize)]
pub struct HttpAccess {
    /// As the operator wrote it. Only an exact host here opens private addresses.
    pub url: UrlPattern,
    #[serde(skip)]
    needed_host: HostPattern,
    pub methods: Vec<String>,
    #[serde(skip)]
    pub credentials: Credentials,
}

fn names_only<S: Serializer>(env: &BTreeMap<String, String>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(env.keys())
}

pub(crate) fn only_reads(method: &str) -> bool {
    matches!(method, "GET" | "HEAD")
}

impl HttpAccess {
    fn new(grant: &HttpGrant, write: bool, host: &HostPattern) -> Option<Self> {
        let url = grant.pattern.clone()?;
        let needed_host = url.host.intersect(host)?;
        let methods: Vec<String> = grant.methods.iter().filter(|method| write || only_reads(method)).cloned().collect();
        (!methods.is_empty()).then(|| Self { url, needed_host, methods, credentials: grant.credentials() })
    }
}

impl Capabilities {
    /// `needs` is `None` for a component that declares nothing, and so needs whatever it is granted.
    pub fn new(needs: Option<&[Need]>, grants: &Grants) -> Self {
        let mut everything = Vec::new();
        if needs.is_none() {
            let http = Need::Http { write: true, host: HostPattern::Any };
            everything.extend([Need::Files { write: true }, Need::State { write: true }, http]);
            everything.extend(grants.env.keys().cloned().map(Need::Env));
            everything.extend(grants.tools.iter().cloned().map(Need::Tool));
        }
        let mut capabilities = Self::default();
        for need in needs.unwrap_or(&everything) {
            capabilities.add(need, grants);
        }
        capabilities
    }

    fn add(&mut self, need: &Need, grants: &Grants) {
        match need {
            Need::Files { write } if *write || self.files.is_empty() => {
                let narrowed = |grant: &FileGrant| FileGrant { write: grant.write && *write, ..grant.clone() };
                self.files = grants.files.iter().map(narrowed).collect();
            }
            Need::State { write } if *write || self.state.is_none() => {
                self.state = grants.state.map(|scope| StateAccess { scope, write: *write });
            }
            Need::Files { .. } | Need::State { .. } => {}
            Need::Http { write, host } => {
                self.http.extend(grants.http.iter().filter_map(|grant| HttpAccess::new(grant, *write, host)));
            }
            Need::Env(name) => self.env.extend(grants.env.get(name).map(|value| (name.clone(), value.clone()))),
            Need::Tool(name) => self.tools.extend(grants.tools.iter().find(|tool| *tool == name).cloned()),
        }
    }

    pub fn meets(&self, need: &Need) -> bool {
        match need {
            Need::Files { write } => self.files.iter().any(|grant| grant.write || !write),
            Need::State { write } => self.state.is_some_and(|state| state.write || !write),
            Need::Http { write, host } => self.http.iter().any(|access| {
                access.needed_host.intersect(host).is_some()
                    && (!write || !access.methods.iter().all(|m| only_reads(m)))
            }),
            Need::Env(name) => self.env.contains_key(name),
            Need::Tool(name) => self.tools.contains(name),
        }
    }

    /// The least risk that a tool with these capabilities can have.
    pub fn implied_risk(&self) -> Risk {
        let writes = self.files.iter().any(|grant| grant.write) || self.state.is_some_and(|state| state.write);
        if self.http.iter().flat_map(|access| &access.methods).any(|method| !only_reads(method)) {
            Risk::High
        } else if writes || self.http.iter().any(|access| !access.needed_host.is_exact()) {
            Risk::Low
        } else {
            Risk::Safe
        }
    }

    /// The grant that covers a request. Where several do, the narrowest decides which credentials go with it.
    pub fn http_access(&self, method: &str, url: &Url, user: &UserId) -> Option<&HttpAccess> {
        self.http
            .iter()
            .filter(|access| access.methods.iter().any(|allowed| allowed == method))
            .filter(|access| url.host_str().is_some_and(|host| access.needed_host.matches(host)))
            .filter(|access| access.url.matches(url, user))
            .min_by_key(|access| Reverse(access.url.narrowness()))
    }
}
