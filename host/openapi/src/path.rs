//! An operation's path, such as `/files/{name}.{format}`.

use serde::{Deserialize, Serialize};

use crate::OperationError;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PathTemplate {
    path: String,
    /// Some documents tell operations apart by a fixed query, as in `/objects?uploads`.
    pub fixed_query: Option<String>,
}

/// What lies between two slashes.
#[derive(Clone, Copy)]
pub(crate) struct SegmentTemplate<'a>(&'a str);

impl PathTemplate {
    pub fn parse(text: &str) -> Result<Self, OperationError> {
        // Others do it by a fragment, which is not sent.
        let text = text.split_once('#').map_or(text, |(sent, _)| sent);
        let (path, query) = text.split_once('?').map_or((text, None), |(path, query)| (path, Some(query)));
        let is_closed = |rest: &str| rest.split_once('}').is_some_and(|(name, _)| !name.contains('/'));
        if !path.starts_with('/') || !path.split('{').skip(1).all(is_closed) {
            return Err(OperationError::Path);
        }
        if query.is_some_and(|query| query.contains('{')) {
            return Err(OperationError::QueryInPath);
        }
        Ok(Self { path: path.to_owned(), fixed_query: query.map(str::to_owned) })
    }

    /// The first is empty, and so is the last of a path that ends in a slash.
    pub fn segments(&self) -> impl Iterator<Item = SegmentTemplate<'_>> {
        self.path.split('/').map(SegmentTemplate)
    }

    pub fn variables(&self) -> Vec<&str> {
        self.segments().flat_map(SegmentTemplate::variables).map(|(name, _)| name).collect()
    }

    /// How much of each of these segments is fixed text here, if they match at all.
    /// A server takes the template that compares greatest, as `/items/export` does beside `/items/{id}`.
    pub fn fit(&self, segments: &[String]) -> Option<Vec<usize>> {
        let mut templates = self.segments().filter(|template| !template.0.is_empty());
        let fixed = segments.iter().map(|segment| templates.next()?.fixed_bytes_in(segment)).collect();
        if templates.next().is_none() { fixed } else { None }
    }
}

impl<'a> SegmentTemplate<'a> {
    /// The fixed text before the first variable.
    pub fn start(self) -> &'a str {
        self.0.split_once('{').map_or(self.0, |(start, _)| start)
    }

    /// Each variable's name, with the fixed text that follows it.
    pub fn variables(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.split('{').skip(1).filter_map(|rest| rest.split_once('}'))
    }

    /// Letter case is ignored, since many servers ignore it.
    fn fixed_bytes_in(self, segment: &str) -> Option<usize> {
        let (start, mut rest) = segment.split_at_checked(self.start().len())?;
        if !start.eq_ignore_ascii_case(self.start()) {
            return None;
        }
        let mut fixed_bytes = start.len();
        for (_, fixed) in self.variables().filter(|(_, fixed)| !fixed.is_empty()) {
            let at = rest.to_ascii_lowercase().rfind(&fixed.to_ascii_lowercase())?;
            rest = rest.get(at + fixed.len()..)?;
            fixed_bytes += fixed.len();
        }
        (rest.is_empty() || self.0.ends_with('}')).then_some(fixed_bytes)
    }
}
