//! The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose.
//!
//! A proxy resolves names itself, past the filter on private addresses. So under a wildcard grant the name is resolved
//! and filtered here, and the proxy is asked for a tunnel to that very address.

use std::{
    net::SocketAddr,
    sync::{Arc, LazyLock},
};

use anyhow::{Context, ensure};
use http::{Request, header};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::{
    client::proxy::matcher::{Intercept, Matcher},
    rt::TokioIo,
};
use reqwest::Body;
use rustls::{ClientConfig, crypto::aws_lc_rs, pki_types::ServerName};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use toolward_policy::is_loopback;
use url::{Position, Url};

use super::clients::USER_AGENT;

static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
static TLS: LazyLock<Result<Arc<ClientConfig>, rustls::Error>> = LazyLock::new(|| {
    let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    Ok(Arc::new(builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth()))
});

/// To a proxy, this machine's own names would mean the proxy's machine.
pub(super) fn for_url(url: &Url) -> Option<Intercept> {
    let origin = url.origin().ascii_serialization().parse().ok()?;
    PROXIES.intercept(&origin).filter(|_| !url.host_str().is_some_and(is_loopback))
}

/// Sends `request` to `address` and to no other, whatever its host's name would resolve to.
pub(super) async fn send_by_tunnel(
    proxy: &Intercept,
    address: SocketAddr,
    request: reqwest::Request,
) -> anyhow::Result<reqwest::Response> {
    ensure!(
        proxy.uri().scheme_str() == Some("http"),
        "a wildcard grant can only use a proxy whose URL starts with http://"
    );
    let host = proxy.uri().host().unwrap_or_default().trim_matches(['[', ']']);
    let stream = TcpStream::connect((host, proxy.uri().port_u16().unwrap_or(80))).await.context("the proxy is away")?;
    let mut connect =
        Request::connect(address.to_string()).header(header::HOST, address.to_string()).body(Body::from(""))?;
    connect.headers_mut().extend(proxy.basic_auth().map(|auth| (header::PROXY_AUTHORIZATION, auth.clone())));
    let answer = exchange(TokioIo::new(stream), connect).await?;
    ensure!(answer.status().is_success(), "the proxy answered {} when it was asked for a tunnel", answer.status());
    let tunnel = hyper::upgrade::on(answer).await?;

    let url = request.url().clone();
    let mut request = Request::<Body>::try_from(request)?;
    *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse()?;
    request.headers_mut().insert(header::HOST, url[Position::BeforeHost..Position::AfterPort].parse()?);
    request.headers_mut().entry(header::USER_AGENT).or_insert(USER_AGENT.parse()?);
    let answer = if url.scheme() == "https" {
        let name = ServerName::try_from(url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned())?;
        let secured = TlsConnector::from(TLS.clone()?).connect(name, TokioIo::new(tunnel)).await?;
        exchange(TokioIo::new(secured), request).await?
    } else {
        exchange(tunnel, request).await?
    };
    Ok(answer.map(Body::wrap).into())
}

async fn exchange(
    stream: impl hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
    request: Request<Body>,
) -> hyper::Result<http::Response<Incoming>> {
    let (mut sender, connection) = http1::handshake(stream).await?;
    tokio::spawn(connection.with_upgrades());
    sender.send_request(request).await
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
        net::TcpListener,
    };

    use super::*;

    #[tokio::test]
    async fn the_proxy_is_told_the_checked_address_and_never_the_name() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let proxy = tokio::spawn(async move {
            let mut stream = BufReader::new(listener.accept().await.unwrap().0);
            let mut heads = Vec::new();
            for answer in ["HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nhi"] {
                let mut head = String::new();
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                heads.push(head);
                stream.write_all(answer.as_bytes()).await.unwrap();
            }
            heads
        });
        let url = "http://site.test/a?b";
        let chosen =
            Matcher::builder().all(format!("http://me:pw@{address}")).build_lossy().intercept(&url.parse().unwrap());
        let request = reqwest::Request::new(http::Method::GET, url.parse().unwrap());
        let answer = send_by_tunnel(&chosen.unwrap(), address, request).await.unwrap();
        assert_eq!(answer.text().await.unwrap(), "hi");
        let [connect, get] = &proxy.await.unwrap()[..] else { panic!() };
        assert!(connect.starts_with(&format!("CONNECT {address} ")) && !connect.contains("site.test"), "{connect}");
        assert!(connect.contains("proxy-authorization: Basic") && !get.contains("proxy-authorization"));
        assert!(get.starts_with("GET /a?b HTTP/1.1\r\nhost: site.test\r\n"), "{get}");
    }
}
