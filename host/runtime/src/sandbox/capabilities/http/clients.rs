//! The connection pools that all calls share.

use std::{error::Error as _, io, sync::OnceLock, time::Duration};

use reqwest::{Client, ClientBuilder, Request, Response, redirect};
use wasmtime_wasi_http::Error;

use super::{
    address::{Resolver, Unresolved},
    proxy,
};

pub(super) const USER_AGENT: &str = concat!("toolward/", env!("CARGO_PKG_VERSION"));
const MAX_IDLE_PER_HOST: usize = 32;
const IDLE_TIME: Duration = Duration::from_secs(30);

/// Wildcard grants have pools of their own, so they never inherit a connection to a private address.
#[derive(Default)]
pub(crate) struct Clients {
    named: Pools,
    wildcard: Pools,
    /// For grants that name their host.
    proxied: OnceLock<Client>,
}

/// Each is made at first use. Only the secure one has to read the system's roots.
#[derive(Default)]
struct Pools {
    plain: OnceLock<Client>,
    secure: OnceLock<Client>,
}

impl Clients {
    /// A failure is the guest's code for it, and its root cause.
    pub(super) async fn execute(&self, request: Request, wildcard: bool) -> Result<Response, (Error, String)> {
        let pools = if wildcard { &self.wildcard } else { &self.named };
        let direct = || Client::builder().dns_resolver(Resolver::system(wildcard)).no_proxy();
        let client = match proxy::for_url(request.url()) {
            None if request.url().scheme() == "https" => made_once(&pools.secure, direct),
            None => made_once(&pools.plain, || direct().tls_certs_only([])),
            // reqwest reads the same variables.
            Some(_) if !wildcard => made_once(&self.proxied, Client::builder),
            Some(proxy) => {
                let address = Resolver::system(true).one_address(request.url()).await.map_err(|error| match error {
                    Unresolved::Private => (Error::DestinationIpProhibited, error.to_string()),
                    Unresolved::Unknown(_) => {
                        let fix = "where only the proxy can resolve names, a grant must name its host";
                        (Error::DnsError { rcode: None, info_code: None }, format!("{error}; {fix}"))
                    }
                })?;
                let answer = proxy::send_by_tunnel(&proxy, address, request).await;
                return answer.map_err(|error| (Error::HttpProtocolError, format!("{error:#}")));
            }
        };
        client.map_err(diagnose)?.execute(request).await.map_err(diagnose)
    }
}

fn made_once(slot: &OnceLock<Client>, builder: impl Fn() -> ClientBuilder) -> reqwest::Result<&Client> {
    if let Some(client) = slot.get() {
        return Ok(client);
    }
    let client = builder()
        .redirect(redirect::Policy::none())
        .no_decompression()
        .user_agent(USER_AGENT)
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
        .pool_idle_timeout(IDLE_TIME)
        .build()?;
    Ok(slot.get_or_init(|| client))
}

/// The guest's code for a failed exchange, and its root cause. Neither holds the URL, which may carry a secret.
pub(super) fn diagnose(error: reqwest::Error) -> (Error, String) {
    let error = error.without_url();
    let mut code = if error.is_connect() { Error::DestinationUnavailable } else { Error::HttpProtocolError };
    let (mut words, mut next) = (error.to_string(), error.source());
    while let Some(cause) = next {
        let io = cause.downcast_ref::<io::Error>();
        code = match (cause.downcast_ref(), cause.downcast_ref(), io.map(io::Error::kind)) {
            (Some(Unresolved::Private), ..) => return (Error::DestinationIpProhibited, cause.to_string()),
            (Some(Unresolved::Unknown(_)), ..) => {
                return (Error::DnsError { rcode: None, info_code: None }, cause.to_string());
            }
            (_, Some(rustls::Error::InvalidCertificate(_)), _) => Error::TlsCertificateError,
            (_, Some(_), _) => Error::TlsProtocolError,
            (.., Some(io::ErrorKind::ConnectionRefused)) => Error::ConnectionRefused,
            (.., Some(io::ErrorKind::ConnectionReset)) => Error::ConnectionTerminated,
            (.., Some(io::ErrorKind::TimedOut)) => Error::ConnectionTimeout,
            _ => code,
        };
        words = cause.to_string();
        // An I/O error's `source` skips the error that it wraps.
        next = io.and_then(io::Error::get_ref).map(|inner| inner as _).or_else(|| cause.source());
    }
    (code, words)
}
