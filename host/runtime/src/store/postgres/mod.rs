//! The store on PostgreSQL, which replicas share.

mod client;
mod tls;

use std::collections::HashMap;

use client::BlockingClient;
use tokio_postgres::{
    Statement,
    types::{ToSql, Type},
};

use super::sql::{Cell, Connection, Durability, Param, Result, Row, params};

/// The hash chain has one tail, so writers take turns on this lock. The number spells "toolward".
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(8390047166527140452)";

pub(super) struct Postgres {
    blocking: BlockingClient,
    statements: HashMap<String, Statement>,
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

impl Postgres {
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self { blocking: BlockingClient::open(url)?, statements: HashMap::new() })
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.blocking.wait(self.blocking.client.prepare(&sql.replace('?', "$")))?;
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
        self.blocking.wait(self.blocking.client.execute(&statement, &bound(params)))
    }

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql)?;
        let cells = |row: &tokio_postgres::Row| {
            let cells = row.columns().iter().enumerate().map(|(index, column)| cell(row, index, column.type_()));
            Ok(Row(cells.collect::<Result<Vec<_>, _>>()?.into_iter()))
        };
        self.blocking
            .wait(async { self.blocking.client.query(&statement, &bound(params)).await?.iter().map(cells).collect() })
    }

    /// Sends them all before waiting for any, which makes one round trip of a group commit.
    fn execute_each(&mut self, sql: &str, each: &[[Param<'_>; 2]]) -> Result<()> {
        let statement = self.prepare(sql)?;
        let sent = each.iter().map(|params| self.blocking.client.execute_raw(&statement, bound(params)));
        self.blocking.wait(futures::future::try_join_all(sent)).map(drop)
    }

    fn define(&mut self, script: &str) -> Result<()> {
        let script = script.replace("{rowid}", "BIGINT PRIMARY KEY").replace("{text}", "TEXT COLLATE \"C\"");
        self.blocking.wait(self.blocking.client.batch_execute(&script.replace("{compact}", "")))
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename::text = ?1";
        Ok(self.first(sql, params![name])?.is_some())
    }

    /// Every commit is synced, because the database can crash while the host lives on.
    fn begin(&mut self, _: Durability) -> Result<()> {
        self.blocking.wait(self.blocking.client.batch_execute(BEGIN))
    }

    fn is_alive(&self) -> bool {
        self.blocking.is_alive()
    }
}
