//! A confined program's requests. The host's proxy is a server of the test's own, which is also every HTTPS site.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use rcgen::{CertifiedKey, generate_simple_self_signed};
use rustls::{ServerConfig, ServerConnection, StreamOwned, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};

use super::{AUTONOMOUS, assert_says, probing};
use crate::support::{Ran, Workspace};

const TOKEN: &str = "the-real-token-value";
const GRANT: &str = r#"http = [{ url = "https://api.test/open/*", headers = { Authorization = "Bearer ${TOKEN}" } }]"#;

/// Answers each request with the request's own head.
struct Site {
    port: u16,
    certificate: String,
    heads: Arc<Mutex<Vec<String>>>,
}

fn read_head(stream: impl std::io::Read) -> std::io::Result<String> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 2 {}
    Ok(head)
}

impl Site {
    fn start() -> Self {
        let CertifiedKey { cert, signing_key } = generate_simple_self_signed(["api.test".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der()).into();
        let tls = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![cert.der().clone()], key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), certificate: cert.pem(), heads: Arc::default() };
        let heads = site.heads.clone();
        let answer = move |mut stream: TcpStream| -> std::io::Result<()> {
            assert!(read_head(&stream)?.starts_with("CONNECT api.test:443 "));
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream);
            let head = read_head(&mut stream)?;
            heads.lock().unwrap().push(head.clone());
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{head}", head.len())
        };
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| drop(answer(stream))));
        site
    }

    fn call(&self, workspace: &Workspace, tool: &str, arguments: &Value) -> Ran {
        let mut call = workspace.command(&["call", "--json", tool, &arguments.to_string()]);
        call.env("HTTPS_PROXY", format!("http://127.0.0.1:{}", self.port))
            .env_remove("NO_PROXY")
            .env_remove("no_proxy");
        Ran::of(call.env("SSL_CERT_FILE", workspace.write("site.crt", &self.certificate)).env("TOKEN", TOKEN))
    }
}

#[test]
#[ignore = "needs bubblewrap, Node, curl and httpx"]
fn ordinary_clients_reach_what_was_granted_and_are_refused_the_rest() {
    let python = std::env::var("PROGRAMS_PYTHON").expect("PROGRAMS_PYTHON names a Python that has httpx");
    let by_node =
        "fetch(process.argv[2], { method: process.argv[1] }).then(async r => console.log(await r.text(), r.status))";
    let by_httpx = "import httpx, sys; r = httpx.request(*sys.argv[1:]); print(r.text, r.status_code)";
    for command in [
        json!(["node", "-e", by_node, "{method}", "{url}"]),
        json!([python, "-c", by_httpx, "{method}", "{url}"]),
        json!(["curl", "-sS", "-w", "%{{http_code}}", "-X", "{method}", "{url}"]),
    ] {
        let arguments = r#"arguments = { method = { type = "string" }, url = { type = "string" } }"#;
        let config =
            format!("{AUTONOMOUS}[commands.get]\ndescription = \"Gets.\"\ncommand = {command}\n{arguments}\n{GRANT}");
        let (workspace, site) = (Workspace::new().config(&config), Site::start());
        let send = |method, url| site.call(&workspace, "get", &json!({ "method": method, "url": url }));

        assert_says(&send("GET", "https://api.test/open/a?b=1").json(), "ok", "authorization: Bearer [secret]");
        assert_says(&send("GET", "https://api.test/closed").json(), "ok", "403");
        assert_says(&send("GET", "https://other.test/open/a").json(), "ok", "403");
        let refused = send("POST", "https://api.test/open/a").says("[[commands.get.http]]");
        assert_says(&refused.json(), "ok", "not permitted");
        let [head] = &site.heads.lock().unwrap().clone()[..] else { panic!("{command}") };
        assert!(head.starts_with("GET /open/a?b=1 ") && head.contains(TOKEN), "{head}");
    }
}

#[test]
#[ignore = "needs bubblewrap, Python and curl"]
fn a_servers_requests_are_recorded_under_its_call_and_a_refusal_prints_the_grant() {
    let (workspace, site) = (probing(GRANT), Site::start());
    let both = json!({ "sh": "curl -sSf https://api.test/open/a && curl -sSf https://api.test/closed" });
    let ran =
        site.call(&workspace, "shell", &both).says("[[servers.probe.http]]\n").says("url = \"https://api.test/*\"");
    assert_says(&ran.json(), "failed", "may not GET https://api.test/closed");
    let audit = Ran::of(workspace.command(&["audit", "--json", "--last", "1"]).env("TOKEN", TOKEN)).json();
    let expected = json!([
        { "method": "GET", "url": "https://api.test/open/a", "status": 200 },
        { "method": "GET", "url": "https://api.test/closed", "error": "not permitted" },
    ]);
    assert_eq!(audit["requests"], expected);
}

#[test]
#[ignore = "needs bubblewrap, Python and curl"]
fn a_granted_port_of_this_machine_is_reached_through_the_gateway() {
    let server = crate::sandbox::server::Server::saying("hello");
    let workspace = probing(&format!("http = [{{ url = \"{}/open/*\", methods = [\"POST\"] }}]", server.url));
    let post = |path| {
        super::shell(&workspace, &format!("curl -sS -H 'Transfer-Encoding: chunked' -d body {}/{path}", server.url))
    };
    assert_says(&post("open/a"), "ok", "hello");
    assert_says(&post("closed"), "ok", "not permitted");
    let [request] = &server.requests()[..] else { panic!() };
    assert!(request.ends_with("\r\n\r\nbody") && !request.contains("chunked"), "{request}");
}
