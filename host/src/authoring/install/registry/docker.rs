//! The credentials that `docker login` stored.

use std::{env, fs, io::ErrorKind, path::PathBuf};

use anyhow::{Context, Result, bail};
use docker_credential::{CredentialRetrievalError as Error, DockerCredential, get_credential_from_reader};
use oci_client::secrets::RegistryAuth;
use toolward_policy::text::BYTE_ORDER_MARK;

/// The credentials for `registry`, which is a host with an optional port, and for no other.
pub fn credentials(registry: &str) -> Result<RegistryAuth> {
    // The crate would open the file itself, but cannot then tell a missing one from a damaged one.
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")) else { return Ok(RegistryAuth::Anonymous) };
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim();
    if text.is_empty() {
        return Ok(RegistryAuth::Anonymous);
    }
    // Docker files its own registry under an older name.
    let server = if registry == "index.docker.io" { "https://index.docker.io/v1/" } else { registry };
    match get_credential_from_reader(text.as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(name, password)) => Ok(RegistryAuth::Basic(name, password)),
        // Azure, which issues these, takes one as the password of the all-zero user.
        Ok(DockerCredential::IdentityToken(token)) => {
            Ok(RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".to_owned(), token))
        }
        Err(Error::ConfigReadError) => bail!("{} is not a Docker configuration", path.display()),
        Err(Error::CredentialDecodingError | Error::CredentialMismatchError) => {
            bail!("{}: the entry for {registry} is damaged\n  Run `docker login {registry}`.", path.display())
        }
        // No entry, or a helper that is missing or knows nothing, suits a public artifact.
        Err(_) => Ok(RegistryAuth::Anonymous),
    }
}
