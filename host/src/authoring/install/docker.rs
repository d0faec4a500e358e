//! The credentials that `docker login` stored.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{ErrorKind, Write},
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;

/// The name under which Docker files its own registry.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: BTreeMap<String, Stored>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    /// `NAME:PASSWORD` in Base64.
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
}

/// The credentials for `registry`, which is a host with an optional port, and for no other.
pub fn credentials(registry: &str) -> Result<RegistryAuth> {
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")) else { return Ok(RegistryAuth::Anonymous) };
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(RegistryAuth::Anonymous),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    // serde's own message could quote a password.
    let config: DockerConfig = match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(config) => config,
        Err(_) if text.trim().is_empty() => DockerConfig::default(),
        Err(error) => bail!("{} is not a Docker configuration: see line {}", path.display(), error.line()),
    };
    let server = if registry == host_of(DOCKER_HUB) { DOCKER_HUB } else { registry };
    let helper = config.cred_helpers.iter().find(|(key, _)| host_of(key) == registry).map(|(_, helper)| helper);
    let helper = helper.unwrap_or(&config.creds_store);
    let from_helper = if helper.is_empty() { None } else { ask_helper(helper, server) };
    let from_file = || config.auths.into_iter().find(|(key, _)| host_of(key) == registry).map(|(_, stored)| stored);
    let stored = from_helper.or_else(from_file).unwrap_or_default();
    stored.into_auth().with_context(|| format!("{}: the entry for {registry} is damaged", path.display()))
}

fn host_of(key: &str) -> &str {
    let address = key.split_once("://").map_or(key, |(_, rest)| rest);
    match address.split('/').next().unwrap_or(address) {
        "docker.io" => "index.docker.io",
        host => host,
    }
}

/// A helper that is missing or knows nothing leaves the pull anonymous, which suits a public artifact.
fn ask_helper(helper: &str, server: &str) -> Option<Stored> {
    let mut command = Command::new(format!("docker-credential-{helper}"));
    let mut child = command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    let sent = child.stdin.take()?.write_all(server.as_bytes());
    let output = child.wait_with_output().ok().filter(|output| sent.is_ok() && output.status.success())?;
    serde_json::from_slice(&output.stdout).ok()
}

impl Stored {
    fn into_auth(self) -> Option<RegistryAuth> {
        if self.auth.is_empty() {
            let is_empty = self.username.is_empty();
            return Some(if is_empty {
                RegistryAuth::Anonymous
            } else {
                RegistryAuth::Basic(self.username, self.password)
            });
        }
        let joined = String::from_utf8(BASE64_STANDARD.decode(&self.auth).ok()?).ok()?;
        let (username, password) = joined.split_once(':')?;
        Some(RegistryAuth::Basic(username.into(), password.into()))
    }
}
