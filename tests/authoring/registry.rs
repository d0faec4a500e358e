//! Pulling and pushing, against a real registry on loopback.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::{Child, Command},
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use oci_client::{
    Client,
    client::{ClientConfig, ClientProtocol, Config, ImageLayer},
    manifest::OciImageManifest,
    secrets::RegistryAuth,
};
use serde_json::{Value, json};
use toolward_runtime::Digest;

use super::weather;
use crate::support::{Ran, Workspace, eventually, guests::guest};

const PASSWORD: &str = "correct horse";
/// The user `alice`, with the bcrypt hash of that password.
const HTPASSWD: &str = "alice:$2b$04$93WFcRmPUlsw8lDlICpibe7bM4Po4F4w7.U8h2kVVHQcQ9Z2O7RyS\n";

struct Registry {
    workspace: Workspace,
    folder: PathBuf,
    host: String,
    server: Child,
}

impl Registry {
    fn start() -> Self {
        let workspace = Workspace::new();
        let folder = workspace.outside("registry");
        let config = json!({
            "version": 0.1,
            "http": {"addr": "127.0.0.1:0"},
            "storage": {"filesystem": {"rootdirectory": folder}},
            "auth": {"htpasswd": {"realm": "test", "path": folder.join("htpasswd")}},
        });
        fs::write(folder.join("htpasswd"), HTPASSWD).unwrap();
        fs::write(folder.join("config.yml"), config.to_string()).unwrap();
        let log = File::create(folder.join("log")).unwrap();
        let mut serve = Command::new("docker-registry");
        serve.arg("serve").arg(folder.join("config.yml")).stdout(log.try_clone().unwrap()).stderr(log);
        let mut registry =
            Self { workspace, folder, host: String::new(), server: serve.spawn().expect("docker-registry") };
        registry.host = eventually("the registry listens", || {
            let log = fs::read_to_string(registry.folder.join("log")).ok()?;
            Some(log.split_once("listening on ")?.1.split_once('"')?.0.to_owned())
        });
        registry.log_in(PASSWORD);
        registry
    }

    fn docker_config(&self, config: Value) {
        fs::write(self.folder.join("config.json"), config.to_string()).unwrap();
    }

    fn log_in(&self, password: &str) {
        self.docker_config(
            json!({"auths": {&self.host: {"auth": BASE64_STANDARD.encode(format!("alice:{password}"))}}}),
        );
    }

    /// Pushes `acme/weather:TAG` with one layer, whose entry in the manifest `change` may alter. Returns the digest.
    fn push(&self, tag: &str, wasm: &[u8], change: impl FnOnce(&mut oci_client::manifest::OciDescriptor)) -> String {
        let layers = [ImageLayer::new(wasm.to_vec(), "application/wasm".into(), None)];
        let config =
            Config::new(r#"{"architecture":"wasm","os":"wasip1"}"#, "application/vnd.wasm.config.v0+json".into(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        change(&mut manifest.layers[0]);
        let reference = format!("{}/acme/weather:{tag}", self.host).parse().unwrap();
        let auth = RegistryAuth::Basic("alice".into(), PASSWORD.into());
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let client = Client::new(ClientConfig { protocol: ClientProtocol::Http, ..ClientConfig::default() });
            client.push(&reference, &layers, config, &auth, Some(manifest)).await.unwrap();
            client.fetch_manifest_digest(&reference, &auth).await.unwrap()
        })
    }

    /// The file in which the registry keeps these bytes.
    fn blob(&self, digest: &str) -> PathBuf {
        self.folder.join(format!("docker/registry/v2/blobs/sha256/{}/{digest}/data", &digest[..2]))
    }

    fn run(&self, command: &str, version: &str) -> Ran {
        self.run_in(&self.workspace, &[command, &format!("oci://{}/acme/weather{version}", self.host)])
    }

    fn run_in(&self, workspace: &Workspace, args: &[&str]) -> Ran {
        let path = format!("{}:{}", self.folder.display(), env::var("PATH").unwrap());
        Ran::of(workspace.command(args).env("DOCKER_CONFIG", &self.folder).env("PATH", path))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_pull_needs_the_password_that_docker_stored_for_that_host() {
    let (registry, wasm) = (Registry::start(), weather(json!({})));
    let manifest = registry.push("1.0", &wasm, |_| {});
    registry.docker_config(json!({"auths": {"other.example": {"username": "alice", "password": PASSWORD}}}));
    registry.run("add", ":1.0").exits(1).says("wants a password").says("docker login");
    registry.log_in("wrong");
    registry.run("add", ":1.0").exits(1).says("refused the stored password");
    registry.log_in(PASSWORD);
    registry.run("add", ":2.0").exits(1).says("has no");
    registry.run("check", &format!("@{manifest}")).ok().says("tool weather");
    assert!(registry.workspace.tool_files().is_empty());

    registry.run("add", ":1.0").ok();
    assert!(registry.workspace.read_text("toolward.toml").contains(&Digest::of(&wasm).to_string()));
    assert_eq!(registry.workspace.call("weather", json!({}))["text"], "ran");
}

#[test]
#[ignore = "needs docker-registry"]
fn a_credential_helper_is_asked_for_the_password() {
    let registry = Registry::start();
    registry.push("latest", &weather(json!({})), |_| {});
    let (helper, answer) =
        (registry.folder.join("docker-credential-test"), json!({"Username": "alice", "Secret": PASSWORD}));
    fs::write(&helper, format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {}' ] && echo '{answer}'\n", registry.host)).unwrap();
    fs::set_permissions(helper, PermissionsExt::from_mode(0o755)).unwrap();
    registry.docker_config(json!({"auths": {&registry.host: {}}, "credsStore": "test"}));
    registry.run("add", "").ok();
}

#[test]
#[ignore = "needs docker-registry"]
fn a_tampered_or_foreign_artifact_is_not_installed() {
    let (registry, wasm) = (Registry::start(), weather(json!({})));
    let manifest = registry.push("good", &wasm, |_| {});
    registry.push("short", &wasm, |layer| layer.size -= 1);
    registry.push("long", &wasm, |layer| layer.size += 1);
    registry.push("huge", &wasm, |layer| layer.size = 1 << 40);
    registry.push("image", &wasm, |layer| layer.media_type = "application/vnd.oci.image.layer.v1.tar".into());
    for (tag, problem) in
        [(":short", "altered"), (":long", "altered"), (":huge", "larger than"), (":image", "not a Wasm")]
    {
        registry.run("add", tag).exits(1).says(problem);
    }

    // The same size, and a tool that would load.
    let impostor = weather(json!({"version": "6.6.6"}));
    assert_eq!(impostor.len(), wasm.len());
    let digest = Digest::of(&wasm).to_string();
    fs::write(registry.blob(&digest), &impostor).unwrap();
    registry.run("add", ":good").exits(1).says("altered");

    // A manifest that is rewritten to match is not the one that a digest names.
    registry.push("impostor", &impostor, |_| {});
    super::edit(&registry.blob(manifest.trim_start_matches("sha256:")), &digest, &Digest::of(&impostor).to_string());
    registry.run("add", &format!("@{manifest}")).exits(1).says("igest");
    assert!(registry.workspace.tool_files().is_empty());
    assert!(!registry.workspace.dir.join("toolward.lock").exists());
}

#[test]
#[ignore = "needs docker-registry"]
fn what_is_pushed_is_added_installed_in_a_clone_after_its_tag_has_moved_and_updated() {
    let registry = Registry::start();
    let (author, user) = (Workspace::new(), Workspace::on_sqlite());
    let reference = format!("oci://{}/acme/weather:1", registry.host);
    let push = |wasm: &[u8]| {
        author.write("tools/weather.wasm", wasm);
        registry.run_in(&author, &["push", "weather", &reference, "--json"])
    };
    push(b"damaged").exits(1).says("does not load");
    registry.log_in("wrong");
    push(&weather(json!({}))).exits(1).says("refused the stored password");
    registry.log_in(PASSWORD);
    let first = push(&weather(json!({}))).ok().json();
    registry.run_in(&user, &["add", &reference]).ok();
    let locked: Value = serde_json::from_str(&user.read_text("toolward.lock")).unwrap();
    assert_eq!(locked["components"]["weather"]["source"], reference);
    assert_eq!(locked["components"]["weather"]["manifest"], first["manifest"]);

    push(&weather(json!({"version": "1.1.0"}))).ok();
    let clone = user.cloned();
    registry.run_in(&clone, &["install"]).ok();
    assert_eq!(clone.version(), "1.0.0");
    registry.run_in(&clone, &["update", "--yes"]).ok().says("version: 1.0.0 -> 1.1.0");
    assert_eq!(clone.version(), "1.1.0");

    // Other clients read what a component imports and exports from the artifact's configuration.
    let pushed = push(&fs::read(guest("basic")).unwrap()).ok().json();
    let read = |digest: &Value| -> Value {
        let file = registry.blob(digest.as_str().unwrap().trim_start_matches("sha256:"));
        serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
    };
    let config = read(&read(&pushed["manifest"])["config"]["digest"]);
    assert_eq!(config["os"], "wasip2");
    assert_eq!(config["component"]["exports"], json!(["toolward:tool/provider@1.0.0"]));
}

#[test]
fn a_manifest_is_not_read_past_its_limit() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let reference = format!("oci://{}/acme/weather:1", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n").unwrap();
            while head[0].contains("/manifests/") && stream.write_all(&[b' '; 65_536]).is_ok() {}
        }
    });
    let workspace = Workspace::new();
    let mut check = workspace.command(&["check", &reference]);
    Ran::of(check.env("DOCKER_CONFIG", &workspace.dir)).exits(1).says("manifest is larger than 4 MiB");
}
