//! A server on loopback that describes each request, over HTTP and over HTTPS.

use std::{fs, net::TcpListener, process::Command, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{Html, Redirect},
    routing::any,
};
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::Barrier;
use tokio_rustls::TlsAcceptor;

use super::{Ran, Workspace};

pub struct Mirror {
    /// `http://127.0.0.1:PORT`, then the same for `https`.
    pub addresses: [String; 2],
    certificate: NamedTempFile,
}

/// The method, the path, the header `X-Probe`, whether the grant's `X-Key` came, and the body.
async fn describe(method: Method, uri: Uri, headers: HeaderMap, body: String) -> Json<Value> {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap());
    let has_key = header("x-key") == Some("from the host");
    Json(json!([method.as_str(), uri.to_string(), header("x-probe"), has_key, body]))
}

fn routes() -> Router {
    let meeting = Arc::new(Barrier::new(3));
    Router::new()
        .route("/api/moved", any(async || Redirect::to("/api/here")))
        // A server that answers before it has read a long body breaks the connection.
        .route("/api/kept", any(async |_: String| Redirect::temporary("here")))
        .route("/api/away", any(async || Redirect::to("/private")))
        .route("/api/page", any(async || Html("<ul><li>Tea &amp; café</li><li><b>Milk</b></li></ul>")))
        .route("/api/bad", any(async |_: String| (StatusCode::UNPROCESSABLE_ENTITY, "no such city")))
        .route("/api/never", any(async || tokio::time::sleep(Duration::MAX).await))
        // Answers only once three requests are waiting.
        .route("/api/together", any(async move || meeting.wait().await.is_leader().to_string()))
        .fallback(describe)
}

async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>) {
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    let service = TowerToHyperService::new(routes());
    while let Ok((stream, _)) = listener.accept().await {
        let service = service.clone();
        let tls = tls.clone();
        tokio::spawn(async move {
            let http = hyper::server::conn::http1::Builder::new();
            match tls {
                Some(tls) => http.serve_connection(TokioIo::new(tls.accept(stream).await.ok()?), service).await.ok(),
                None => http.serve_connection(TokioIo::new(stream), service).await.ok(),
            }
        });
    }
}

impl Mirror {
    pub fn start() -> Self {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let certificate = NamedTempFile::new().unwrap();
        fs::write(&certificate, own.cert.pem()).unwrap();
        let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
        let tls = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tls.with_single_cert(vec![own.cert.der().clone()], key.into()).unwrap();
        let addresses = [("http", None), ("https", Some(Arc::new(tls).into()))].map(|(scheme, tls)| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let address = format!("{scheme}://{}", listener.local_addr().unwrap());
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            std::thread::spawn(move || runtime.block_on(serve(listener, tls)));
            address
        });
        Self { addresses, certificate }
    }

    /// The lines that let `component` GET and POST below `/api/`, at both addresses, with a key.
    pub fn grants(&self, component: &str) -> String {
        let rest = "methods = [\"GET\", \"POST\"]\nheaders = { X-Key = \"from the host\" }";
        let grant = |address| format!("[[components.{component}.http]]\nurl = \"{address}/api/*\"\n{rest}\n");
        self.addresses.iter().map(grant).collect()
    }

    /// Makes the binary trust this server, and no other.
    fn trusted<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("SSL_CERT_FILE", self.certificate.path()).env_remove("SSL_CERT_DIR")
    }

    /// As [`Workspace::call`], for a tool that is to reach this server.
    pub fn call(&self, workspace: &Workspace, tool: &str, arguments: Value) -> Value {
        Ran::fed(self.trusted(&mut workspace.command(&["call", "--json", tool, "-"])), arguments.to_string()).json()
    }
}
