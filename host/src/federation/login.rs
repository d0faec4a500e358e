//! OAuth for a server at a URL. rmcp speaks the protocol; this keeps the tokens, which are secrets.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolward_policy::config::Secret;
use toolward_runtime::{Digest, Secrets};

use crate::{programs::HostFolders, workspace::write_privately};

#[derive(Serialize, Deserialize)]
struct SavedLogin {
    credentials: StoredCredentials,
    client_secret: Option<String>,
}

/// One server's login, in a folder that no grant may touch. A section that comes to name another URL has none.
#[derive(Clone)]
pub struct TokenFile {
    path: PathBuf,
    client_secret: Option<String>,
    /// The tokens that this process has seen, and a scrubber of them.
    seen: Arc<Mutex<(Vec<Secret>, Arc<Secrets>)>>,
}

fn store_error(error: impl ToString) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

impl TokenFile {
    pub fn new(host: &HostFolders, name: &str, url: &str) -> Self {
        let key = Digest::of_parts(&[&host.workspace.as_os_str().as_encoded_bytes(), &name, &url]);
        let path = host.trust.join("logins").join(format!("{key}.json"));
        Self { path, client_secret: None, seen: Arc::new(Mutex::new((Vec::new(), Arc::new(Secrets::new(&[]))))) }
    }

    /// Says whether there was a login.
    pub fn remove(&self) -> io::Result<bool> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    fn read(&self) -> Result<Option<SavedLogin>, AuthError> {
        let saved: SavedLogin = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => {
                serde_json::from_slice(&bytes.map_err(store_error)?).map_err(|_| store_error("its file is damaged"))?
            }
        };
        self.note_tokens(&saved.credentials);
        Ok(Some(saved))
    }

    fn note_tokens(&self, credentials: &StoredCredentials) {
        let response = json!(credentials.token_response);
        let tokens =
            ["access_token", "refresh_token"].into_iter().filter_map(|key| response.get(key).and_then(Value::as_str));
        let (values, scrubber) = &mut *self.seen.lock();
        for token in tokens.map(Secret::new) {
            if !values.contains(&token) {
                values.push(token);
                *scrubber = Arc::new(Secrets::new(values));
            }
        }
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read()?.map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.note_tokens(&credentials);
        let saved = SavedLogin { credentials, client_secret: self.client_secret.clone() };
        write_privately(&self.path, &serde_json::to_vec(&saved).map_err(store_error)?).map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop).map_err(store_error)
    }

    /// A refresh token may work only once, so two processes must not both spend it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let file = File::create(self.path.with_extension("lock")).map_err(store_error)?;
        let locked = tokio::task::spawn_blocking(|| file.lock().map(|()| file)).await.map_err(store_error)?;
        Ok(Some(CredentialRefreshGuard::new(locked.map_err(store_error)?)))
    }
}

/// Discovers how the server wants people to sign in, and registers a client unless `request` names one.
pub async fn begin(
    url: &str,
    mut file: TokenFile,
    request: AuthorizationRequest,
) -> Result<AuthorizationSession, AuthError> {
    file.client_secret.clone_from(&request.client_secret);
    let mut manager = AuthorizationManager::new(url).await?;
    manager.set_credential_store(file);
    let discovered = manager.resolve_metadata().await?;
    manager.set_metadata(discovered.metadata);
    AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)
}

/// A saved login in use.
pub struct Login {
    manager: tokio::sync::Mutex<AuthorizationManager>,
    file: TokenFile,
}

impl Login {
    pub async fn resume(url: &str, mut file: TokenFile) -> Result<Option<Self>, AuthError> {
        let Some(saved) = file.read()? else { return Ok(None) };
        file.client_secret.clone_from(&saved.client_secret);
        let mut manager = AuthorizationManager::new(url).await?;
        manager.set_credential_store(file.clone());
        if !manager.initialize_from_store().await? {
            return Ok(None);
        }
        if let Some(secret) = saved.client_secret {
            manager.configure_client(
                OAuthClientConfig::new(saved.credentials.client_id, url).with_client_secret(secret),
            )?;
        }
        Ok(Some(Self { manager: manager.into(), file }))
    }

    /// Renewed first, if it is about to expire.
    pub async fn token(&self) -> Result<String, AuthError> {
        self.manager.lock().await.get_access_token().await
    }

    /// A token other than the one that the server has `refused`.
    pub async fn token_after(&self, refused: &str) -> Result<String, AuthError> {
        let manager = self.manager.lock().await;
        if manager.get_access_token().await? == refused {
            manager.refresh_token().await?;
        }
        manager.get_access_token().await
    }

    pub fn secrets(&self) -> Arc<Secrets> {
        self.file.seen.lock().1.clone()
    }
}
