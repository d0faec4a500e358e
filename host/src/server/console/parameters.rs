//! The parameters of a request, and among them the audit's filters.

use std::{collections::HashMap, fmt::Display, str::FromStr};

use axum::extract::{FromRequestParts, Query};
use http::request::Parts;
use toolward_runtime::store::audit::Filter;

use crate::server::web::HttpError;

/// A request's query. Each parameter is taken out as it is read, so that one which nothing reads can be refused.
pub struct Parameters(HashMap<String, String>);

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        let query =
            Query::try_from_uri(&parts.uri).map_err(|rejection| HttpError::bad_request(rejection.body_text()))?;
        Ok(Self(query.0))
    }
}

impl Parameters {
    /// An empty value is the same as none.
    pub fn text(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).filter(|value| !value.is_empty())
    }

    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, HttpError> {
        self.read_with(name, str::parse)
    }

    /// The value that goes with the name which was given, or the first if none was.
    pub fn one_of<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<T, HttpError> {
        let given = self.text(name);
        let found = choices.iter().find(|(choice, _)| given.as_deref().is_none_or(|given| given == *choice));
        let names: Vec<&str> = choices.iter().map(|(choice, _)| *choice).collect();
        found
            .map(|(_, value)| *value)
            .ok_or_else(|| HttpError::bad_request(format!("`{name}` is one of {}", names.join(", "))))
    }

    fn read_with<T, E: Display>(&mut self, name: &str, read: fn(&str) -> Result<T, E>) -> Result<Option<T>, HttpError> {
        let read = |text: String| {
            read(&text).map_err(|why| HttpError::bad_request(format!("`{name}` cannot be {text:.80?}: {why}")))
        };
        self.text(name).map(read).transpose()
    }

    /// Takes the audit's filters, which must be all that is left.
    pub fn into_filter(mut self) -> Result<Filter, HttpError> {
        let filter = Filter {
            user: self.text("user"),
            tool: self.text("tool"),
            session: self.text("session"),
            status: self.text("status"),
            approver: self.text("approver"),
            approval: self.text("approval"),
            since: self.read_with("since", Filter::parse_time)?,
            until: self.read_with("until", Filter::parse_time)?,
        };
        self.finish().map(|()| filter)
    }

    pub fn finish(self) -> Result<(), HttpError> {
        self.0
            .keys()
            .next()
            .map_or(Ok(()), |name| Err(HttpError::bad_request(format!("there is no parameter {name:.80?} here"))))
    }
}
