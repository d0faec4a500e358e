//! One connection to the server, used from a thread that may block.

use std::{future::Future, time::Duration};

use anyhow::ensure;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{
    Client, Config, NoTls,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::form_urlencoded;

use super::tls::TlsOptions;
use crate::store::{StoreError, TIMEOUT, sql::Result};

/// A replica that freezes in a transaction must not hold the others up for long, and no setting of the
/// server's may let a commit be acknowledged before it is on disk.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// Keeps an idle connection known to the firewalls on its way, and finds it dead when the server vanished.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub struct BlockingClient {
    pub client: Client,
    driver: Driver,
}

/// The connection's own runtime. On the shared one, busy tools would delay a writer that all replicas wait for.
struct Driver(Option<Runtime>);

impl Drop for Driver {
    fn drop(&mut self) {
        // A plain drop may not happen in async code, which is where a store ends.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

impl Driver {
    fn wait<T, E: Into<anyhow::Error>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T> {
        match self.0.as_ref().map(|runtime| runtime.block_on(async { tokio::time::timeout(TIMEOUT, work).await })) {
            Some(Ok(result)) => result.map_err(failure),
            _ => Err(StoreError(format!("PostgreSQL did not answer within {TIMEOUT:?}"))),
        }
    }
}

fn failure(error: impl Into<anyhow::Error>) -> StoreError {
    StoreError(format!("PostgreSQL: {:#}", error.into()))
}

impl BlockingClient {
    pub fn open(url: &str) -> Result<Self> {
        let driver = Driver(Some(Builder::new_current_thread().enable_all().build().map_err(failure)?));
        Ok(Self { client: driver.wait(connect(url))?, driver })
    }

    pub fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.driver.wait(work)
    }

    /// Reads what arrived while the connection was idle, such as the server's goodbye.
    pub fn is_alive(&self) -> bool {
        let listened = self.wait(async {
            // The first turn polls the socket, and the second runs the connection.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            Ok(())
        });
        listened.is_ok() && !self.client.is_closed()
    }
}

async fn connect(url: &str) -> anyhow::Result<Client> {
    let (config, tls) = parse(url)?;
    let client = if config.get_ssl_mode() == SslMode::Disable {
        config.connect(NoTls).await.map(|(client, connection)| (client, tokio::spawn(connection)))?.0
    } else {
        let connected = config.connect(MakeRustlsConnect::new(tls.client_config()?)).await;
        connected.map(|(client, connection)| (client, tokio::spawn(connection))).map_err(with_tls_advice)?.0
    };
    client.batch_execute(SETTINGS).await?;
    let encoding: String = client.query_one("SHOW server_encoding", &[]).await?.try_get(0)?;
    // In any other, one character in a tool's result could keep its outcome from being recorded.
    ensure!(["UTF8", "SQL_ASCII"].contains(&encoding.as_str()), "the database's encoding is {encoding}: use UTF8");
    Ok(client)
}

fn with_tls_advice(error: tokio_postgres::Error) -> anyhow::Error {
    let advice = "name the server's CA with sslrootcert=FILE in the store's URL, or turn TLS off with sslmode=disable";
    if error.to_string().contains("TLS") { anyhow::Error::from(error).context(advice) } else { error.into() }
}

/// Reads a URL as libpq would, except that TLS is either verified or off.
fn parse(url: &str) -> anyhow::Result<(Config, TlsOptions)> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut tls = TlsOptions::default();
    let mut options = Vec::new();
    for option in query.split('&').filter(|option| !option.is_empty()) {
        match form_urlencoded::parse(option.as_bytes()).next() {
            Some((name, path)) if name == "sslrootcert" => tls.root_file = Some(path.into_owned()),
            Some((name, path)) if name == "sslcert" => tls.certificate_file = Some(path.into_owned()),
            Some((name, path)) if name == "sslkey" => tls.key_file = Some(path.into_owned()),
            Some((name, mode)) if name == "sslmode" && mode.starts_with("verify-") => {
                tls.accepts_any_name = mode == "verify-ca";
                options.push("sslmode=require");
            }
            _ => options.push(option),
        }
    }
    let mut config: Config = format!("{address}?{}", options.join("&")).parse()?;
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => toolward_policy::is_loopback(name),
        Host::Unix(_) => true,
    };
    if config.get_ssl_mode() == SslMode::Prefer {
        // A server on this machine usually offers a certificate that nothing vouches for. Elsewhere,
        // `prefer` would let anyone on the way turn TLS off.
        let is_plain =
            tls.root_file.is_none() && tls.certificate_file.is_none() && config.get_hosts().iter().all(is_local);
        config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
    }
    if config.get_application_name().is_none() {
        config.application_name("toolward");
    }
    config.keepalives_idle(KEEPALIVE.min(config.get_keepalives_idle()));
    Ok((config, tls))
}

#[cfg(test)]
mod tests {
    use super::{SslMode, parse};

    #[test]
    fn tls_is_required_unless_the_server_is_local_or_the_url_says_otherwise() {
        for (url, mode) in [
            ("postgres://db.example.com/x", SslMode::Require),
            ("postgres://db.example.com/x?sslmode=prefer", SslMode::Require),
            ("postgres://localhost,db.example.com/x", SslMode::Require),
            ("postgres://localhost/x?sslmode=verify-full", SslMode::Require),
            ("postgres://localhost/x?sslrootcert=ca.pem", SslMode::Require),
            ("postgres://db.example.com/x?sslmode=disable", SslMode::Disable),
            ("postgres://me:secret@127.0.0.1:5432", SslMode::Disable),
        ] {
            assert_eq!(parse(url).unwrap().0.get_ssl_mode(), mode, "{url}");
        }
    }
}
