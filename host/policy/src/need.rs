//! The capabilities that a tool asks for. Asking grants nothing.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{HostPattern, capabilities::only_reads, text::is_name_char};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Need {
    Files { write: bool },
    State { write: bool },
    Http { write: bool, host: HostPattern },
    Env(String),
    Tool(String),
}

impl Need {
    /// The lines of toolward.toml that would meet this need of `component`.
    pub fn grant_lines(&self, component: &str) -> String {
        self.grant_lines_with(component, None)
    }

    /// The same, where it is known which folder of the host a call was after. The tool sees it at its own path.
    pub fn grant_lines_with(&self, component: &str, folder: Option<&str>) -> String {
        let (path, at) = folder.map_or(("data", "/data"), |folder| (folder, folder));
        let place = format!("path = {}, at = {}", quoted(path), serde_json::Value::from(at));
        let line = match self {
            Self::Files { write: false } => format!("files = [{{ {place} }}]"),
            Self::Files { write: true } => format!("files = [{{ {place}, write = true }}]"),
            Self::State { .. } => r#"state = "per-user""#.to_owned(),
            Self::Env(name) => {
                format!("env = {{ {} = {} }}", key(name), serde_json::Value::from(format!("${{{name}}}")))
            }
            Self::Tool(name) => format!("tools = [{}]", quoted(name)),
            Self::Http { write, host } => {
                let host = if host == &HostPattern::Any { "example.com".to_owned() } else { host.to_string() };
                let method = if *write { "POST" } else { "GET" };
                return http_lines("components", component, &format!("https://{host}"), method);
            }
        };
        format!("[components.{}]\n{line}", key(component))
    }

    /// The lines of toolward.toml that would allow this request under `[table.name]`.
    pub fn request_lines(table: &str, name: &str, method: &str, url: &Url) -> String {
        http_lines(table, name, &url.origin().ascii_serialization(), method)
    }

    /// Whether a tool that declares this need has thereby asked for `other` too.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Files { write }, Self::Files { write: wanted })
            | (Self::State { write }, Self::State { write: wanted }) => write >= wanted,
            (Self::Http { write, host }, Self::Http { write: wanted, host: inner }) => {
                write >= wanted && host.intersect(inner).as_ref() == Some(inner)
            }
            (Self::Tool(name), Self::Tool(_)) if name == crate::ANY_TOOL => true,
            _ => self == other,
        }
    }
}

/// A tool may have chosen the text, which must neither end the string nor expand a variable if it is pasted.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text.replace("${", "$${")).to_string()
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(is_name_char);
    if is_bare { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}

fn http_lines(table: &str, name: &str, origin: &str, method: &str) -> String {
    let lines = format!("[[{table}.{}.http]]\nurl = {}", key(name), quoted(&format!("{origin}/*")));
    if only_reads(method) { lines } else { format!("{lines}\nmethods = [\"GET\", {}]", quoted(method)) }
}

impl FromStr for Need {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_variable = |name: &str| !name.is_empty() && name.chars().all(|c| is_name_char(c) || c == '.');
        let parts: Vec<&str> = text.splitn(3, ':').collect();
        Ok(match parts.as_slice() {
            ["files", access @ ("read" | "write")] => Self::Files { write: *access == "write" },
            ["state", access @ ("read" | "write")] => Self::State { write: *access == "write" },
            ["http", access @ ("read" | "write"), host @ ..] => {
                let host = host.first().copied().unwrap_or("*");
                // The grant fixes the port; a need only names the host.
                let host = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |h| h.0);
                Self::Http { write: *access == "write", host: host.parse()? }
            }
            ["env", name] if is_variable(name) => Self::Env((*name).to_owned()),
            ["tool", name] if !name.is_empty() => Self::Tool((*name).to_owned()),
            _ => {
                return Err(format!(
                    "{text:?} is not a need: use files:read, files:write, state:read, state:write, \
                     http:read[:HOST], http:write[:HOST], env:NAME or tool:NAME"
                ));
            }
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let access = |write: &bool| if *write { "write" } else { "read" };
        match self {
            Self::Files { write } => write!(f, "files:{}", access(write)),
            Self::State { write } => write!(f, "state:{}", access(write)),
            Self::Http { write, host: HostPattern::Any } => write!(f, "http:{}", access(write)),
            Self::Http { write, host } => write!(f, "http:{}:{host}", access(write)),
            Self::Env(name) => write!(f, "env:{name}"),
            Self::Tool(name) => write!(f, "tool:{name}"),
        }
    }
}

impl TryFrom<String> for Need {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Need> for String {
    fn from(need: Need) -> Self {
        need.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Capabilities, Config};

    const NEEDS: &str = "files:read files:write state:read state:write http:read http:write http:read:*.a.test \
        http:write:a.test http:read:[::1] env:API_URL env:a.b tool:calculator";

    fn need(text: &str) -> Need {
        text.parse().unwrap()
    }

    #[test]
    fn a_need_is_written_as_it_is_read() {
        NEEDS.split(' ').for_each(|text| assert_eq!(need(text).to_string(), text));
        assert_eq!(need("http:read:A.Test:8080"), need("http:read:a.test"));
        for text in
            ["", "files", "files:read:x", "http:get", "http:read:", "http:read:a.test/x", "env:", "env:A}", "tool:"]
        {
            assert!(text.parse::<Need>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_suggested_lines_meet_the_need_whatever_the_file_is_called() {
        for need in NEEDS.split(' ').map(need) {
            let config = Config::parse(&need.grant_lines("my \"tool\".v2"), &|_| Some("x".into())).unwrap();
            let grants = &config.components["my \"tool\".v2"];
            assert!(Capabilities::new(Some(std::slice::from_ref(&need)), grants).meets(&need), "{need}");
        }
    }

    #[test]
    fn a_host_chosen_by_a_tool_expands_no_variable_when_its_hint_is_pasted() {
        let lines = Need::request_lines("components", "c", "GET", &"https://${token}.a.test/".parse().unwrap());
        drop(Config::parse(&lines, &|name| panic!("{name} was looked up")));
    }

    #[test]
    fn writing_covers_reading_and_a_wildcard_its_hosts() {
        for (wide, narrow) in [
            ("files:write", "files:read"),
            ("http:write", "http:read:a.test"),
            ("http:read:*.test", "http:read:a.test"),
        ] {
            assert!(need(wide).covers(&need(narrow)) && !need(narrow).covers(&need(wide)));
        }
    }
}
