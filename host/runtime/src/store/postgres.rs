//! The store on PostgreSQL, which replicas share.

use std::{collections::HashMap, future::Future};

use rustls_platform_verifier::ConfigVerifierExt;
use tokio::runtime::Handle;
use tokio_postgres::{
    Client, Config, NoTls, Statement,
    config::SslMode,
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    PATIENCE,
    sql::{Cell, Connection, Durability, Param, Result, Row, StoreError, params},
};

/// The hash chain has one tail, so writers take turns on this lock. The number spells "toolward".
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8390047166527140452)";

pub(super) struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
}

/// Waits for the server, from a thread that may block.
fn wait<T>(work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    match Handle::current().block_on(async { tokio::time::timeout(PATIENCE, work).await }) {
        Ok(result) => result.map_err(|error| StoreError(format!("PostgreSQL: {:#}", anyhow::Error::from(error)))),
        Err(_) => Err(StoreError(format!("PostgreSQL did not answer within {PATIENCE:?}"))),
    }
}

fn bound<'a>(params: &'a [Param<'a>]) -> Vec<&'a (dyn ToSql + Sync)> {
    let one = |param: &'a Param<'a>| -> &'a (dyn ToSql + Sync) {
        match param {
            Param::Int(value) => value,
            Param::Text(text) => text,
            Param::Bytes(bytes) => bytes,
        }
    };
    params.iter().map(one).collect()
}

async fn connect(config: &Config, tls: Option<MakeRustlsConnect>) -> Result<Client, tokio_postgres::Error> {
    Ok(match tls {
        Some(tls) => config.connect(tls).await.map(|(client, connection)| (client, tokio::spawn(connection)))?.0,
        None => config.connect(NoTls).await.map(|(client, connection)| (client, tokio::spawn(connection)))?.0,
    })
}

impl Postgres {
    pub fn open(url: &str) -> Result<Self> {
        // Certificates are always verified, so libpq's stricter modes mean the same as `require`.
        let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        let config: Config = wait(async { url.parse() })?;
        let is_local = |host: &tokio_postgres::config::Host| match host {
            tokio_postgres::config::Host::Tcp(name) => ["localhost", "127.0.0.1", "::1"].contains(&name.as_str()),
            tokio_postgres::config::Host::Unix(_) => true,
        };
        // A server on this machine usually offers a certificate that nothing vouches for.
        let is_plain = match config.get_ssl_mode() {
            SslMode::Prefer => config.get_hosts().iter().all(is_local),
            mode => mode == SslMode::Disable,
        };
        let roots = (!is_plain).then(rustls::ClientConfig::with_platform_verifier).transpose();
        let tls = roots.map_err(|error| StoreError(error.to_string()))?.map(MakeRustlsConnect::new);
        let client = wait(connect(&config, tls))?;
        // A replica that freezes in a transaction must not hold the others up for long.
        wait(client.batch_execute("SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '10s'"))?;
        Ok(Self { client, statements: HashMap::new() })
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = wait(self.client.prepare(&sql.replace('?', "$")))?;
        self.statements.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

fn cell(row: &tokio_postgres::Row, index: usize, kind: &Type) -> Result<Cell, tokio_postgres::Error> {
    let cell = match *kind {
        Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Cell::Int),
        Type::INT4 => row.try_get::<_, Option<i32>>(index)?.map(|value| Cell::Int(value.into())),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.map(Cell::Bytes),
        _ => row.try_get::<_, Option<String>>(index)?.map(Cell::Text),
    };
    Ok(cell.unwrap_or(Cell::Null))
}

impl Connection for Postgres {
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        let statement = self.prepare(sql)?;
        wait(self.client.execute(&statement, &bound(params)))
    }

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql)?;
        let cells = |row: &tokio_postgres::Row| {
            let cells = row.columns().iter().enumerate().map(|(index, column)| cell(row, index, column.type_()));
            Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
        };
        wait(async { self.client.query(&statement, &bound(params)).await?.iter().map(cells).collect() })
    }

    /// Sends them all before waiting for any, which makes one round trip of a group commit.
    fn execute_each(&mut self, sql: &str, each: &[[Param<'_>; 2]]) -> Result<()> {
        let statement = self.prepare(sql)?;
        let sent = each.iter().map(|params| self.client.execute_raw(&statement, bound(params)));
        wait(futures::future::try_join_all(sent)).map(drop)
    }

    fn define(&mut self, script: &str) -> Result<()> {
        let script = script.replace("{rowid}", "BIGINT PRIMARY KEY").replace("{text}", "TEXT COLLATE \"C\"");
        wait(self.client.batch_execute(&script.replace("{compact}", "")))
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename::text = ?1";
        Ok(self.first(sql, params![name])?.is_some())
    }

    /// Every commit is synced, because the database can crash while the host lives on.
    fn begin(&mut self, _: Durability) -> Result<()> {
        wait(self.client.batch_execute(BEGIN))
    }

    fn is_alive(&self) -> bool {
        !self.client.is_closed()
    }
}
