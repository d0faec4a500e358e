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

/// In a `tools` grant or a `tool:` need: every tool that the session may use.
pub const ANY_TOOL: &str = "*";

fn names_tool(tools: &[String], name: &str) -> bool {
    tools.iter().any(|tool| tool == name || tool == ANY_TOOL)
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
            Need::Tool(name) if name == ANY_TOOL => self.tools.extend(grants.tools.iter().cloned()),
            Need::Tool(name) => self.tools.extend(names_tool(&grants.tools, name).then(|| name.clone())),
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
            Need::Tool(name) => self.may_call(name) || (name == ANY_TOOL && !self.tools.is_empty()),
        }
    }

    pub fn may_call(&self, tool: &str) -> bool {
        names_tool(&self.tools, tool)
    }

    pub fn writes_files(&self) -> bool {
        self.files.iter().any(|grant| grant.write)
    }

    pub fn writes_state(&self) -> bool {
        self.state.is_some_and(|state| state.write)
    }

    /// Whether it may send more than GET and HEAD.
    pub fn sends_changes(&self) -> bool {
        self.http.iter().flat_map(|access| &access.methods).any(|method| !only_reads(method))
    }

    /// What other tools may do for it is not counted.
    pub fn may_change_something(&self) -> bool {
        self.writes_files() || self.writes_state() || self.sends_changes()
    }

    /// The least risk that a tool with these capabilities can have.
    pub fn implied_risk(&self) -> Risk {
        if self.sends_changes() {
            Risk::High
        } else if self.may_change_something() || self.http.iter().any(|access| !access.needed_host.is_exact()) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;

    const GRANTS: &str = r#"
        [components.c]
        files = [{ path = "in" }, { path = "out", write = true }]
        env = { A = "first value", B = "2" }
        state = "shared"
        tools = ["t", "u"]
        http = [
            { url = "https://*" },
            { url = "https://api.test/*", methods = ["GET", "POST"] },
            { url = "https://api.test/v1/*", headers = { Key = "a credential" } },
        ]
    "#;

    fn needing(needs: Option<&str>) -> Capabilities {
        let needs = needs.map(|needs| Vec::from_iter(needs.split_whitespace().map(|need| need.parse().unwrap())));
        Capabilities::new(needs.as_deref(), &Config::parse(GRANTS, &|_| None).unwrap().components["c"])
    }

    fn grant_for(needs: &str, method: &str, url: &str) -> Option<String> {
        let capabilities = needing(Some(needs));
        Some(capabilities.http_access(method, &url.parse().unwrap(), &"u".parse().unwrap())?.url.to_string())
    }

    #[test]
    fn a_call_gets_what_is_both_needed_and_granted() {
        let every =
            "files:read files:write state:read state:write http:read http:write env:A env:B env:C tool:t tool:v";
        let met = |needs| {
            let capabilities = needing(needs);
            Vec::from_iter(every.split(' ').filter(|need| capabilities.meets(&need.parse().unwrap()))).join(" ")
        };
        assert_eq!(met(Some("")), "");
        assert_eq!(
            met(Some("files:read state:read http:read env:A env:C tool:v")),
            "files:read state:read http:read env:A"
        );
        assert_eq!(
            met(Some("files:write files:read state:write state:read")),
            "files:read files:write state:read state:write"
        );
        assert_eq!(met(None), every.replace(" env:C", "").replace(" tool:v", ""));
    }

    #[test]
    fn risk_follows_from_what_the_call_really_gets() {
        for (needs, risk) in [
            ("files:read state:read http:read:api.test tool:t", Risk::Safe),
            ("http:write:other.test", Risk::Safe),
            ("files:write", Risk::Low),
            ("state:write", Risk::Low),
            ("http:read:*.test", Risk::Low),
            ("http:write:api.test", Risk::High),
        ] {
            assert_eq!(needing(Some(needs)).implied_risk(), risk, "{needs}");
        }
    }

    #[test]
    fn the_narrowest_grant_carries_a_request() {
        assert_eq!(grant_for("http:read", "GET", "https://api.test/v1/x").unwrap(), "https://api.test/v1/*");
        assert_eq!(grant_for("http:read", "GET", "https://api.test/v2").unwrap(), "https://api.test/*");
        assert_eq!(grant_for("http:read", "POST", "https://api.test/v2"), None);
        assert_eq!(grant_for("http:read:api.test", "GET", "https://other.test/"), None);
    }

    #[test]
    fn a_tool_that_names_a_host_does_not_make_a_wildcard_grant_exact() {
        assert_eq!(grant_for("http:read:localhost", "GET", "https://localhost/").unwrap(), "https://*");
    }

    #[test]
    fn what_is_shown_holds_no_value() {
        let shown = serde_json::to_string(&needing(None)).unwrap();
        assert!(
            shown.contains("api.test") && !shown.contains("first value") && !shown.contains("a credential"),
            "{shown}"
        );
    }
}
