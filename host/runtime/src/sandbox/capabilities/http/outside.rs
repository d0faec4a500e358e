//! The same gateway, for tools that are not components.

use std::{
    mem::take,
    sync::{Arc, LazyLock, atomic::Ordering::Relaxed},
};

use bytes::Bytes;
use http::{Request, Response};
use http_body::Body;
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use toolward_policy::config::Limits;
use wasmtime_wasi_http::{Error, RequestOptions};

use super::{Clients, Exchange, Gateway, HttpRights};
use crate::{
    call::{Failure, HttpRecord, Run, RunEnding},
    sandbox::{Permit, capabilities::RunningCall},
};

static CLIENTS: LazyLock<Arc<Clients>> = LazyLock::new(Arc::default);

/// A response's body: without secrets, and an error once it passes the `body` limit.
pub type HttpBody = UnsyncBoxBody<Bytes, HttpError>;

/// Why a request has no answer, or no whole one. The words hold no secret, and a model may see them.
#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    /// A grant or a limit forbade it, and nothing was sent.
    #[error("{0}")]
    Refused(String),
    /// No connection was made, so nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// It may have been sent, and acted on.
    #[error("{0}")]
    Interrupted(String),
}

/// What passed through a gateway.
#[derive(Debug, Default)]
pub struct HttpReport {
    pub requests: Vec<HttpRecord>,
    /// For the operator: each refusal, with the lines that would allow it.
    pub hints: Vec<String>,
}

/// Sends the requests of one call. Clones share the call's count of requests and its records.
#[derive(Clone)]
pub struct HttpGateway(Gateway);

impl HttpGateway {
    /// `table` is the table of toolward.toml in which `permit.source` is a name.
    pub fn for_call(permit: &Permit, table: &'static str) -> Self {
        permit.gateway.clone().unwrap_or_else(|| {
            let Self(gateway) = Self::new(HttpRights::of(permit, table), permit.limits);
            Self(Gateway { stand_in: permit.http_stand_in.clone(), ..gateway })
        })
    }

    /// For requests that a program makes outside any call.
    pub fn new(rights: HttpRights, limits: Limits) -> Self {
        Self(Gateway::with_rights(Arc::new(RunningCall::new(None, limits)), Some(rights), CLIENTS.clone()))
    }

    /// Sends a request whose URI is absolute, if a grant covers it. Redirects are not followed.
    pub async fn send<B>(&self, request: Request<B>) -> Result<Response<HttpBody>, HttpError>
    where
        B: Body<Data = Bytes> + Send + 'static,
    {
        let request = request.map(|body| body.map_err(|_| Error::HttpProtocolError).boxed_unsync());
        let Ok(exchange) = self.0.begin(&request) else {
            let limit = self.0.call.limits.requests;
            return Err(HttpError::Refused(format!("not permitted: more than {limit} HTTP requests in one call")));
        };
        let (head, body) = request.into_parts();
        let authorised = self.0.authorise(&exchange, head).map_err(|code| exchange.error_for(&code))?;
        let sent = self.0.clone().send(exchange.clone(), authorised, body, RequestOptions::default()).await;
        let response = sent.map_err(|code| exchange.error_for(&code))?;
        Ok(response.map(|body| body.map_err(move |code| exchange.error_for(&code)).boxed_unsync()))
    }

    /// A call's ending, with the records of its requests and what it was refused.
    pub fn conclude(&self, tool: &str, mut ending: RunEnding) -> Run {
        let failure = match &mut ending {
            RunEnding::Failed(Failure { message, .. }) | RunEnding::Crashed(message) => Some(message),
            _ => None,
        };
        let HttpReport { requests, hints } = self.report(tool, failure);
        let mut run = Run { requests, hints, ..ending.into() };
        run.usage.requests = self.0.call.requests.load(Relaxed);
        run
    }

    /// Takes the records so far. If the call failed, its message is told what `tool` was refused.
    pub fn report(&self, tool: &str, failure: Option<&mut String>) -> HttpReport {
        let mut journal = take(&mut *self.0.call.journal.lock());
        let source = self.0.rights.as_ref().map_or("", |rights| &rights.source);
        let hints = journal.refusals.explain_for(source, tool, None, failure);
        if let Some(rights) = &self.0.rights {
            let causes = journal.requests.iter_mut().flat_map(|record| &mut record.error);
            causes.for_each(|cause| rights.secrets.scrub_in_place(cause));
        }
        HttpReport { requests: journal.requests, hints }
    }
}

impl Exchange {
    fn error_for(&self, code: &Error) -> HttpError {
        let mut cause = None;
        self.update(|record| cause.clone_from(&record.error));
        let mut words = format!("{}: {}", self.action, cause.unwrap_or_else(|| code.to_string()));
        self.rights.iter().for_each(|rights| rights.secrets.scrub_in_place(&mut words));
        match code {
            Error::HttpRequestDenied
            | Error::HttpRequestUriInvalid
            | Error::HttpRequestBodySize(_)
            | Error::ConfigurationError => HttpError::Refused(words),
            Error::DnsError { .. }
            | Error::DestinationUnavailable
            | Error::ConnectionRefused
            | Error::TlsCertificateError => HttpError::Unreachable(words),
            _ => HttpError::Interrupted(words),
        }
    }
}
