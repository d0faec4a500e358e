//! Keeps other sites' pages out, by checking `Host` and `Origin`.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderMap, Method, header, uri::Authority};
use toolward_policy::{config::Http, is_loopback};
use tower_http::cors::{AllowHeaders, AllowOrigin, Any, CorsLayer};
use url::Url;

use super::{HttpError, Site};

pub struct Listening {
    /// The host as the operator typed it.
    name: String,
    port: u16,
}

impl Listening {
    pub fn new(address: &str, bound: SocketAddr) -> Self {
        Self { name: address.rsplit_once(':').map_or(address, |(name, _)| name).to_owned(), port: bound.port() }
    }

    /// A stranger can point a name of theirs at this server, but not an address. Ports change on the way here.
    fn accepts_host(&self, http: &Http, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let name = authority.host();
        let is_named = |known: &str| known.eq_ignore_ascii_case(name) || known.eq_ignore_ascii_case(host);
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || is_loopback(name)
            || is_named(&self.name)
            || http.hosts.iter().any(|known| is_named(known))
            || http.url.iter().flat_map(|url| Url::parse(url)).any(|url| url.host_str().is_some_and(is_named))
    }

    /// `host` has been accepted.
    fn accepts_origin(&self, http: &Http, host: &str, origin: &str) -> bool {
        let Ok(url) = Url::parse(origin) else { return false };
        let is_same =
            |known: &str| known == origin || Url::parse(known).is_ok_and(|known| known.origin() == url.origin());
        is_same(&format!("{}://{host}", url.scheme())) && matches!(url.scheme(), "http" | "https")
            || url.scheme() == "http"
                && url.host_str().is_some_and(is_loopback)
                && url.port_or_known_default() == Some(self.port)
            || http.url.iter().chain(&http.origins).any(|known| is_same(known))
    }
}

fn host(headers: &HeaderMap) -> &str {
    headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()
}

/// The address at which this request's sender reaches the server, with no slash at its end.
pub fn base_url(http: &Http, headers: &HeaderMap) -> String {
    http.url.as_ref().map_or_else(|| format!("http://{}", host(headers)), |url| url.trim_end_matches('/').to_owned())
}

pub async fn check(State(site): State<Arc<Site>>, request: Request, next: Next) -> Result<Response, HttpError> {
    let config = site.config();
    let host = host(request.headers());
    if !site.listening.accepts_host(&config.http, host) {
        return Err(HttpError::forbidden(format!(
            "this server does not answer to the name {host:.200?}; to allow it, add it to `hosts` under [http]"
        )));
    }
    for origin in request.headers().get_all(header::ORIGIN) {
        let origin = origin.to_str().unwrap_or_default();
        if !site.listening.accepts_origin(&config.http, host, origin) {
            return Err(HttpError::forbidden(format!(
                "pages from {origin:.200?} may not use this server; to allow them, add it to `origins` under [http]"
            )));
        }
    }
    Ok(next.run(request).await)
}

/// Lets a page from an origin that [`check`] accepted read the answer. The console is never shared.
pub fn share() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .expose_headers(Any)
}
