//! The gateway under `wasi:http`: check the grant, add its credentials, send, and scrub what comes back.

mod address;
mod clients;
mod outside;
mod proxy;
mod request;
mod response;
mod stand_in;

use std::sync::{Arc, atomic::Ordering::Relaxed};

pub(crate) use clients::Clients;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
pub use outside::{HttpBody, HttpError, HttpGateway, HttpReport};
pub use stand_in::HttpStandIn;
use tokio::sync::Semaphore;
use toolward_policy::{Capabilities, HostPattern, Need, UserId, text::clip};
use url::Url;
use wasmtime::{
    StoreContextMut,
    component::{Linker, Resource},
};
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpHooks, WasiHttpView,
    p2::bindings::http::types::{self, HostOutgoingRequest},
};

use super::{RunningCall, refusal::Remedy};
use crate::{
    call::{HttpRecord, Secrets},
    sandbox::{Guest, Permit},
};

/// Further requests of the call wait their turn. This bounds the bodies that the host buffers.
const MAX_SENDING: usize = 8;
const MAX_METHOD_BYTES: usize = 32;
const MAX_RECORDED_URL_BYTES: usize = 2000;
const BODY_CHUNK_BYTES: usize = 64 << 10;

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    // wasmtime keeps a method of any length, outside the guest's memory limit.
    linker.instance("wasi:http/types@0.2.12")?.func_wrap(
        "[method]outgoing-request.set-method",
        |mut store: StoreContextMut<'_, Guest>, (request, method): (Resource<types::OutgoingRequest>, _)| match method {
            types::Method::Other(name) if name.len() > MAX_METHOD_BYTES => Ok((Err(()),)),
            method => Ok((store.data_mut().http().set_method(request, method)?,)),
        },
    )
}

/// Who sends requests, and what they were granted.
#[derive(Clone)]
pub struct HttpRights {
    /// The table of toolward.toml that holds the grants, such as `servers`.
    pub table: &'static str,
    /// The sender's name in that table.
    pub source: Arc<str>,
    pub user: UserId,
    pub capabilities: Arc<Capabilities>,
    pub secrets: Arc<Secrets>,
}

impl HttpRights {
    pub fn of(permit: &Permit, table: &'static str) -> Self {
        Self {
            table,
            source: permit.source.clone(),
            user: permit.user.clone(),
            capabilities: permit.capabilities.clone(),
            secrets: permit.secrets.clone(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Gateway {
    call: Arc<RunningCall>,
    /// Absent while a component describes itself.
    rights: Option<Arc<HttpRights>>,
    clients: Arc<Clients>,
    sending: Arc<Semaphore>,
    stand_in: Option<Arc<dyn HttpStandIn>>,
}

impl Gateway {
    pub fn new(call: Arc<RunningCall>, clients: Arc<Clients>) -> Self {
        let rights = call.permit.as_ref().map(|permit| HttpRights::of(permit, "components"));
        let stand_in = call.permit.as_ref().and_then(|permit| permit.http_stand_in.clone());
        Self { stand_in, ..Self::with_rights(call, rights, clients) }
    }

    fn with_rights(call: Arc<RunningCall>, rights: Option<HttpRights>, clients: Arc<Clients>) -> Self {
        Self {
            call,
            rights: rights.map(Arc::new),
            clients,
            sending: Arc::new(Semaphore::new(MAX_SENDING)),
            stand_in: None,
        }
    }

    /// Scrubbing comes first, since half a secret would no longer be found.
    fn excerpt(&self, text: &str, max_bytes: usize) -> String {
        clip(&self.rights.as_ref().map_or(text.into(), |rights| rights.secrets.scrub(text)), max_bytes)
    }

    /// Counts and records a request. Refused ones count too, which bounds the records.
    fn begin(&self, request: &Request<WasiBody>) -> Result<Exchange, Error> {
        let (call, limit) = (&self.call, self.call.limits.requests);
        if call.requests.fetch_update(Relaxed, Relaxed, |made| (made < limit).then(|| made + 1)).is_err() {
            let advice = Remedy::Advice("To allow more, raise `requests` under [limits] in toolward.toml.".into());
            call.refuse(&format!("make more than {limit} HTTP requests in one call"), advice);
            return Err(Error::HttpRequestDenied);
        }
        let method = self.excerpt(request.method().as_str(), MAX_METHOD_BYTES);
        let url = self.excerpt(&request.uri().to_string(), MAX_RECORDED_URL_BYTES);
        let action = format!("{method} {}", clip(&url, 200));
        let records = &mut call.journal.lock().requests;
        records.push(HttpRecord { method, url, status: None, error: None });
        Ok(Exchange { call: call.clone(), rights: self.rights.clone(), record: records.len() - 1, action })
    }

    /// Checks a request, and returns what is to be sent: the very URL that matched, with the grant's credentials.
    fn authorise(&self, exchange: &Exchange, head: http::request::Parts) -> Result<request::Authorised, Error> {
        let rights = self.rights.as_ref().ok_or(Error::HttpRequestDenied)?;
        let url =
            Url::parse(&head.uri.to_string()).map_err(|error| exchange.fail(Error::HttpRequestUriInvalid, error))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(exchange.refuse(": a URL may not hold a user name", Remedy::Advice("Use `basic_auth`.".into())));
        }
        let Some(access) = rights.capabilities.http_access(head.method.as_str(), &url, &rights.user) else {
            return Err(exchange.refuse("", exchange.grant_for(&head.method, &url)));
        };
        let wildcard = !access.url.host.is_exact();
        if wildcard && address::spells_private_address(&url) {
            return Err(exchange.refuse_private(&head.method, &url));
        }
        // A server may hand a credential back in answer to a later request that does not carry it.
        let knows_secret = rights.capabilities.http.iter().any(|other| {
            request::has_credentials(&other.credentials)
                && url.host_str().is_some_and(|host| other.url.host.matches(host))
        });
        request::Authorised::new(head, url, &access.credentials, wildcard, knows_secret)
            .map_err(|error| exchange.fail(Error::ConfigurationError, error))
    }

    async fn send(
        self,
        exchange: Exchange,
        mut authorised: request::Authorised,
        body: WasiBody,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let _turn = self.sending.acquire().await;
        authorised.take_body(body, &exchange).await?;
        let request::Authorised { request, asked, wildcard, knows_secret } = authorised;
        let method = request.method().clone();
        if let Some(stand_in) = &self.stand_in {
            let answer = stand_in.answer(&method, &asked);
            let answer =
                answer.ok_or_else(|| exchange.fail(Error::ConnectionRefused, "nothing answers this request"))?;
            return response::receive(answer.into(), exchange, knows_secret, None);
        }
        let answer = self.clients.execute(request, wildcard);
        let timeout =
            options.first_byte_timeout.map(|wait| wait.saturating_add(options.connect_timeout.unwrap_or_default()));
        match within(timeout, answer).await {
            Some(Ok(answer)) => response::receive(answer, exchange, knows_secret, options.between_bytes_timeout),
            Some(Err((Error::DestinationIpProhibited, _))) => Err(exchange.refuse_private(&method, &asked)),
            Some(Err((code, cause))) => Err(exchange.fail(code, cause)),
            None => Err(exchange.fail(Error::HttpResponseTimeout, "no answer came in time")),
        }
    }
}

async fn within<T>(timeout: Option<std::time::Duration>, work: impl Future<Output = T>) -> Option<T> {
    match timeout {
        Some(timeout) => tokio::time::timeout(timeout, work).await.ok(),
        None => Some(work.await),
    }
}

impl WasiHttpHooks for Gateway {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        // Decided before any task starts, so a refusal is on record even if the guest never waits for it.
        let begun = self.begin(&request);
        let (head, mut body) = request.into_parts();
        let has_body = !matches!(head.method, Method::GET | Method::HEAD);
        let checked = begun.and_then(|exchange| Ok((self.authorise(&exchange, head)?, exchange)));
        let gateway = self.clone();
        Box::new(async move {
            // Some languages' runtimes abort when a body that they are still writing is closed.
            while checked.is_err() && has_body && matches!(body.frame().await, Some(Ok(_))) {}
            let (authorised, exchange) = checked?;
            let response = gateway.send(exchange, authorised, body, options.unwrap_or_default()).await?;
            Ok((response, Box::new(async { Ok(()) }) as Done))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }
}

/// One request's place in the call's journal.
#[derive(Clone)]
struct Exchange {
    call: Arc<RunningCall>,
    rights: Option<Arc<HttpRights>>,
    record: usize,
    action: String,
}

impl Exchange {
    fn update(&self, change: impl FnOnce(&mut HttpRecord)) {
        self.call.journal.lock().requests.get_mut(self.record).map(change);
    }

    fn fail(&self, code: Error, cause: impl ToString) -> Error {
        self.update(|record| record.error = Some(cause.to_string()));
        code
    }

    fn refuse(&self, why: &str, remedy: Remedy) -> Error {
        self.call.refuse(&format!("{}{why}", self.action), remedy);
        self.fail(Error::HttpRequestDenied, format!("not permitted{why}"))
    }

    fn refuse_private(&self, method: &Method, url: &Url) -> Error {
        self.refuse(": a private address needs a grant that names its host", self.grant_for(method, url))
    }

    fn refuse_large_body(&self) {
        let advice = Remedy::Advice("To allow it, raise `body` under [limits] in toolward.toml.".into());
        self.refuse(&format!(": a body may not be larger than {}", self.call.limits.body), advice);
    }

    fn grant_for(&self, method: &Method, url: &Url) -> Remedy {
        let host = HostPattern::Exact(url.host_str().unwrap_or_default().to_owned());
        let lines = self.rights.as_ref().map(|rights| {
            let lines = Need::request_lines(rights.table, &rights.source, method.as_str(), url);
            rights.secrets.scrub(&lines).into_owned()
        });
        Remedy::Grant(Need::Http { write: !matches!(*method, Method::GET | Method::HEAD), host }, lines)
    }
}
