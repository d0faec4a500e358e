//! A confined program's network, in which the host is every server, and passes each request to the HTTP gateway.

mod dns;
mod tls;

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::join_all;
use http::{Request, Response, StatusCode, Uri, Version, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
pub(super) use tls::Authority;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream, UdpSocket},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;
use toolward_runtime::sandbox::capabilities::{HttpBody, HttpError, HttpGateway};

use super::{launch::SandboxPlan, process::Sockets, view::Mount};

/// On each port. Further connections wait, which bounds the host's memory and open files.
const MAX_CONNECTIONS: usize = 128;
const TLS_HANDSHAKE: u8 = 0x16;
/// Where Debian and Fedora keep their roots, and so where programs look when no variable tells them.
const ROOT_FILES: [&str; 2] = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const ROOT_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"];

/// Gives the gateway of the call that a request now counts toward.
pub type GatewaySource = Arc<dyn Fn() -> HttpGateway + Send + Sync>;

/// Points the program's resolver and its trust at the host.
pub(super) fn configure(plan: &mut SandboxPlan, authority: &Authority) {
    plan.view.put("/etc/hosts", Mount::Text("127.0.0.1 localhost sandbox\n".to_owned()));
    plan.view.put("/etc/resolv.conf", Mount::Text("nameserver 127.0.0.1\n".to_owned()));
    plan.view.put("/etc/nsswitch.conf", Mount::Text("passwd: files\ngroup: files\nhosts: files dns\n".to_owned()));
    ROOT_FILES.iter().for_each(|file| plan.view.put(file, Mount::Text(authority.certificate.clone())));
    plan.env.extend(ROOT_VARIABLES.map(|name| (name.to_owned(), ROOT_FILES[0].into())));
    // The host's gateway uses the host's proxy. The program has no way to one.
    plan.env.retain(|name, _| !["http_proxy", "https_proxy", "all_proxy"].contains(&name.to_lowercase().as_str()));
}

/// Answers until the handle is dropped.
pub(super) fn answer(
    sockets: Sockets,
    authority: Authority,
    gateway: GatewaySource,
) -> io::Result<AbortOnDropHandle<()>> {
    sockets.dns.set_nonblocking(true)?;
    let dns = dns::answer(UdpSocket::from_std(sockets.dns)?);
    let authority = Arc::new(authority);
    let mut ports = Vec::new();
    for listener in sockets.web {
        listener.set_nonblocking(true)?;
        ports.push(accept(TcpListener::from_std(listener)?, authority.clone(), gateway.clone()));
    }
    Ok(AbortOnDropHandle::new(tokio::spawn(async {
        tokio::join!(dns, join_all(ports));
    })))
}

async fn accept(listener: TcpListener, authority: Arc<Authority>, gateway: GatewaySource) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(serve(stream, authority.clone(), gateway.clone()))),
            // The host is out of open files, for now.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn serve(stream: TcpStream, authority: Arc<Authority>, gateway: GatewaySource) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let port = stream.local_addr()?.port();
    let mut first = [0];
    stream.peek(&mut first).await?;
    if first == [TLS_HANDSHAKE] {
        serve_http(authority.accept(stream).await?, "https", port, gateway).await
    } else {
        serve_http(stream, "http", port, gateway).await
    }
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    scheme: &'static str,
    port: u16,
    gateway: GatewaySource,
) -> io::Result<()> {
    let service = service_fn(move |request| forward(request, scheme, port, gateway()));
    let connection = http1::Builder::new().max_buf_size(64 << 10).serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}

async fn forward(
    mut request: Request<Incoming>,
    scheme: &str,
    port: u16,
    gateway: HttpGateway,
) -> Result<Response<HttpBody>, Infallible> {
    let Some(uri) = whole_uri(&request, scheme, port) else {
        return Ok(refusal(StatusCode::BAD_REQUEST, "a request needs a path and a Host header"));
    };
    *request.uri_mut() = uri;
    Ok(match gateway.send(request).await {
        Ok(mut response) => {
            *response.version_mut() = Version::HTTP_11;
            response.headers_mut().remove(header::CONNECTION);
            response.headers_mut().remove(header::TRANSFER_ENCODING);
            response
        }
        Err(error @ HttpError::Refused(_)) => refusal(StatusCode::FORBIDDEN, &error.to_string()),
        Err(error) => refusal(StatusCode::BAD_GATEWAY, &error.to_string()),
    })
}

/// The gateway checks this URI and sends to the same one, so a false `Host` gains the program nothing.
fn whole_uri(request: &Request<Incoming>, scheme: &str, port: u16) -> Option<Uri> {
    let named: http::uri::Authority = request.headers().get(header::HOST)?.to_str().ok()?.parse().ok()?;
    let path = request.uri().path_and_query().filter(|path| path.as_str().starts_with('/'))?;
    let port = if matches!((scheme, port), ("http", 80) | ("https", 443)) { String::new() } else { format!(":{port}") };
    format!("{scheme}://{}{port}{path}", named.host()).parse().ok()
}

fn refusal(status: StatusCode, why: &str) -> Response<HttpBody> {
    let body = Full::new(Bytes::from(format!("toolward: {why}\n")));
    let mut response = Response::new(body.map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain; charset=utf-8"));
    response
}
