//! Where a server would take a URL to lead.
//!
//! A value that spells another operation's path would reach that operation, past its rules and past `expose`.
//! Escaping is not enough: `export` in `/items/{id}` needs none, and many servers decode `%2F` before they route.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{ArgumentError, path::PathTemplate};

/// The method and the path of every operation in a document, whether or not it is a tool.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Routes(pub(crate) Vec<(String, PathTemplate)>);

impl Routes {
    /// Refuses a `url` that was made from `own`, if a server could take it for something else.
    pub(crate) fn check(&self, method: &str, own: &PathTemplate, base: &Url, url: &Url) -> Result<(), ArgumentError> {
        let rest = path_below(base, url).ok_or(ArgumentError::LeavesApi)?;
        let as_sent: Vec<_> = rest.split('/').filter(|segment| !segment.is_empty()).map(decoded).collect();
        for segments in [as_sent, resolve(rest).segments] {
            let own_fit = own.fit(&segments);
            if self.0.iter().any(|(other, path)| other == method && path.fit(&segments) > own_fit) {
                return Err(ArgumentError::OtherOperation);
            }
        }
        Ok(())
    }
}

/// Whether `url` is `base` or lies below it, however a server reads it.
pub fn is_below(base: &Url, url: &Url) -> bool {
    path_below(base, url).is_some()
}

fn path_below<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    let base_path = base.path().trim_end_matches('/');
    let rest = url.path().strip_prefix(base_path).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    // There is nothing above the root to climb to.
    let stays = base_path.is_empty() || !resolve(rest).climbs_out;
    (stays && url.origin() == base.origin()).then_some(rest)
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[derive(Default)]
struct ResolvedPath {
    segments: Vec<String>,
    climbs_out: bool,
}

/// A path as a server reads it that decodes first, and then resolves `..`.
fn resolve(path: &str) -> ResolvedPath {
    let mut resolved = ResolvedPath::default();
    for segment in decoded(path).split(['/', '\\']).filter(|segment| !segment.is_empty()) {
        // Java's servers drop what follows a `;`.
        match segment.split(';').next() {
            Some(".") => {}
            Some("..") => resolved.climbs_out |= resolved.segments.pop().is_none(),
            _ => resolved.segments.push(segment.to_owned()),
        }
    }
    resolved
}
