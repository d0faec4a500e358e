//! The URLs that a network grant covers.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;
use serde::{Serialize, Serializer};
use url::{Host, Url};

use crate::UserId;

const USER: &str = "{user}";

/// `*`, `*.example.com`, or one host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostPattern {
    Any,
    /// Holds the suffix with its leading dot.
    Below(String),
    Exact(String),
}

impl HostPattern {
    /// `host` is normalised, as by [`Url::host_str`].
    pub fn matches(&self, host: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Below(suffix) => host.len() > suffix.len() && host.ends_with(suffix),
            Self::Exact(exact) => host == exact,
        }
    }

    pub fn is_exact(&self) -> bool {
        matches!(self, Self::Exact(_))
    }

    /// The hosts that both patterns cover. Two patterns either nest or have none in common.
    pub fn intersect(&self, other: &Self) -> Option<Self> {
        let covers = |outer: &Self, inner: &Self| match inner {
            Self::Any => *outer == Self::Any,
            Self::Below(host) | Self::Exact(host) => outer == inner || outer.matches(host),
        };
        [(self, other), (other, self)].into_iter().find(|(a, b)| covers(a, b)).map(|(_, inner)| inner.clone())
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let normalised = |host: &str| match Host::parse(host) {
            Ok(parsed) if !host.contains(['*', '{']) && !host.starts_with('.') => Ok(parsed.to_string()),
            _ => Err(format!("{text:?} is not a host: write `example.com`, `*.example.com` or `*`")),
        };
        match text.strip_prefix("*.") {
            _ if text == "*" => Ok(Self::Any),
            Some(parent) => Ok(Self::Below(format!(".{}", normalised(parent)?))),
            None => normalised(text).map(Self::Exact),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Below(suffix) => write!(f, "*{suffix}"),
            Self::Exact(host) => f.write_str(host),
        }
    }
}

/// A scheme, host, port and path, where a final `*` is the rest of the path. Any query matches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UrlPattern {
    source: String,
    scheme: String,
    pub host: HostPattern,
    port: Option<u16>,
    /// Decoded segments. The last one is a prefix when the pattern is open.
    segments: Vec<String>,
    open: bool,
}

impl UrlPattern {
    pub fn matches(&self, url: &Url, user: &UserId) -> bool {
        url.scheme() == self.scheme
            && url.username().is_empty()
            && url.password().is_none()
            && url.host_str().is_some_and(|host| self.host.matches(host))
            && url.port() == self.port
            && self.matches_path(url, user)
    }

    /// `None` for the scheme's own port.
    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// The one URL that a pattern with an exact host starts from, without its `*`.
    pub fn base(&self) -> Option<&str> {
        self.host.is_exact().then(|| self.source.trim_end_matches('*'))
    }

    /// Greater for a pattern that covers fewer URLs.
    pub(crate) fn narrowness(&self) -> impl Ord {
        (self.host.is_exact(), !self.open, self.segments.len(), self.segments.last().map(String::len))
    }

    fn matches_path(&self, url: &Url, user: &UserId) -> bool {
        if self.open && self.segments == [""] {
            return true;
        }
        let actual = decoded_segments(url);
        let fits = if self.open { actual.len() >= self.segments.len() } else { actual.len() == self.segments.len() };
        let same = |(index, (wanted, found)): (usize, (&String, &String))| {
            let is_prefix = self.open && index + 1 == self.segments.len();
            let wanted = wanted.replace(USER, user.as_str());
            if is_prefix { found.starts_with(&wanted) } else { *found == wanted }
        };
        fits && self.segments.iter().zip(&actual).enumerate().all(same) && !actual.iter().any(|found| climbs(found))
    }
}

fn decoded_segments(url: &Url) -> Vec<String> {
    let segments = url.path_segments().into_iter().flatten();
    segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned()).collect()
}

/// Whether a server that decodes again, or splits at `\` or `;`, could read `..` in this segment.
fn climbs(segment: &str) -> bool {
    let again = percent_decode_str(segment).decode_utf8_lossy().to_ascii_lowercase();
    // Bytes that are not UTF-8 include the overlong spellings of `.` and `/`, and the rest are their wide forms.
    again.contains(['\u{fffd}', '．', '／', '＼', '․', '‥'])
        || ["%25", "%2e", "%2f", "%5c", "%u00"].iter().any(|escape| again.contains(escape))
        || again.split(['/', '\\', ';', '?', '#', '\0']).any(|part| part.trim() == "..")
}

impl FromStr for UrlPattern {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        let wrong = |why: &str| format!("{source:?} {why}; a grant looks like \"https://example.com/docs/*\"");
        let (scheme, rest) = source.split_once("://").ok_or_else(|| wrong("has no scheme"))?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if rest.contains(['?', '#']) || authority.contains('@') {
            return Err(wrong("has a query, a fragment or a user name, which are not matched"));
        }
        let (host, port) = match authority.rfind(':') {
            Some(colon) if !authority.ends_with(']') => authority.split_at(colon),
            _ => (authority, ""),
        };
        let host: HostPattern = host.parse()?;
        let path = if path.is_empty() && host == HostPattern::Any { "/*" } else { path };
        let (path, open) = path.strip_suffix('*').map_or((path, false), |fixed| (fixed, true));
        if path.contains('*') {
            return Err(wrong("has a `*` inside its path, where it may only come last"));
        }
        if open && path.rsplit('/').next().is_some_and(|last| last.contains(USER)) {
            return Err(wrong("would also match other users whose names start alike: write `{user}/*`"));
        }
        if path.split(['/', '\\']).any(|segment| climbs(&percent_decode_str(segment).decode_utf8_lossy())) {
            return Err(wrong("has `..` or an escape that no request may have"));
        }
        let url =
            Url::parse(&format!("{scheme}://host{port}{path}")).map_err(|error| wrong(&format!("has an {error}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(wrong("is neither http nor https"));
        }
        let (scheme, port, segments) = (url.scheme().to_owned(), url.port(), decoded_segments(&url));
        Ok(Self { source: source.to_owned(), scheme, host, port, segments, open })
    }
}

impl fmt::Display for UrlPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

impl Serialize for UrlPattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests;
