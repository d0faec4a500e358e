//! The little SQL that both engines speak, so that the store's logic is written once.
//!
//! Statements number their parameters `?1`, `?2`.

use serde::de::DeserializeOwned;

#[derive(Clone, Debug, thiserror::Error)]
#[error("the store failed: {0}")]
pub struct StoreError(pub(crate) String);

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self(format!("a stored value is damaged ({error})"))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Param<'a> {
    Int(i64),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

impl From<i64> for Param<'_> {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(value: &'a str) -> Self {
        Self::Text(Some(value))
    }
}

impl<'a> From<&'a String> for Param<'a> {
    fn from(value: &'a String) -> Self {
        Self::Text(Some(value))
    }
}

impl<'a> From<Option<&'a str>> for Param<'a> {
    fn from(value: Option<&'a str>) -> Self {
        Self::Text(value)
    }
}

impl<'a> From<&'a [u8]> for Param<'a> {
    fn from(value: &'a [u8]) -> Self {
        Self::Bytes(value)
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::sql::Param::from($value)),*] };
}
pub(crate) use params;

pub(crate) enum Cell {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// Each accessor takes the next column.
pub(crate) struct Row(pub(super) std::vec::IntoIter<Cell>);

fn wrong_type<T>() -> Result<T> {
    Err(StoreError("a column has the wrong type".into()))
}

impl Row {
    pub fn int(&mut self) -> Result<i64> {
        if let Some(Cell::Int(value)) = self.0.next() { Ok(value) } else { wrong_type() }
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        if let Some(Cell::Bytes(value)) = self.0.next() { Ok(value) } else { wrong_type() }
    }

    pub fn text(&mut self) -> Result<String> {
        self.optional_text()?.map_or_else(wrong_type, Ok)
    }

    pub fn optional_text(&mut self) -> Result<Option<String>> {
        match self.0.next() {
            Some(Cell::Text(value)) => Ok(Some(value)),
            Some(Cell::Null) => Ok(None),
            _ => wrong_type(),
        }
    }

    /// A damaged value is reported and left out, so that it hides no other row.
    pub fn undamaged_json<T: DeserializeOwned>(&mut self, table: &str) -> Option<T> {
        self.json().inspect_err(|error| tracing::warn!("a row of `{table}` is left out: {error}")).ok()
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(serde_json::from_str(&self.text()?)?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Durability {
    /// Survives the death of the process.
    Committed,
    /// Survives a power cut.
    Synced,
}

pub(crate) trait Connection: Send {
    /// Returns how many rows changed.
    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64>;

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>>;

    /// Runs one statement for each set of parameters.
    fn execute_each(&mut self, sql: &str, each: &[[Param<'_>; 2]]) -> Result<()> {
        each.iter().try_for_each(|params| self.execute(sql, params).map(drop))
    }

    /// Runs statements of the schema, filling in this engine's `{rowid}`, `{text}` and `{compact}`.
    fn define(&mut self, script: &str) -> Result<()>;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// Starts a transaction as the only writer, waiting a bounded time for the turn.
    fn begin(&mut self, durability: Durability) -> Result<()>;

    /// Starts a [`Durability::Committed`] transaction, if that needs no waiting at all.
    fn try_begin(&mut self) -> bool {
        false
    }

    /// False once the other end has gone.
    fn is_alive(&self) -> bool {
        true
    }

    /// Fails once what this connection reads and writes is no longer the store that others would open.
    fn check_in_place(&self) -> Result<()> {
        Ok(())
    }

    /// The room left on the store's disk, where that is known.
    fn free_bytes(&self) -> Option<u64> {
        None
    }

    /// Gives the room of deleted rows back to the disk, unless the engine sees to that.
    fn shrink(&mut self) -> Result<()> {
        Ok(())
    }

    fn first(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<Row>> {
        Ok(self.query(sql, params)?.into_iter().next())
    }

    /// The first column of the first row, or 0 when there is no row.
    fn int(&mut self, sql: &str, params: &[Param<'_>]) -> Result<i64> {
        self.first(sql, params)?.map_or(Ok(0), |mut row| row.int())
    }
}
