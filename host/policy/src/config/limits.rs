//! `[limits]`: what one call may use.

use serde::Deserialize;

use crate::units::{Size, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub fuel: u64,
    /// All of a call's memories and tables together.
    pub memory: Size,
    pub time: Span,
    /// Text past this is cut.
    pub output: Size,
    /// Bytes written to files.
    pub disk: Size,
    /// HTTP requests.
    pub requests: u32,
    /// The body of one HTTP request or response.
    pub body: Size,
    /// The keys and values of one state bucket.
    pub state: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 20_000_000_000,
            memory: Size::mib(256),
            time: Span::seconds(30),
            output: Size::kib(64),
            disk: Size::mib(64),
            requests: 100,
            body: Size::mib(32),
            state: Size::mib(16),
        }
    }
}

/// The keys that the operator wrote, under `[limits]` or in one tool's `limits`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LimitOverrides {
    fuel: Option<u64>,
    memory: Option<Size>,
    time: Option<Span>,
    output: Option<Size>,
    disk: Option<Size>,
    requests: Option<u32>,
    body: Option<Size>,
    state: Option<Size>,
}

impl Limits {
    /// The defaults of the host's own tools, which are known not to spin: it is `time` that stops them.
    pub fn for_own_tools() -> Self {
        Self { fuel: 1 << 60, ..Self::default() }
    }

    pub fn with(self, overrides: &LimitOverrides) -> Self {
        Self {
            fuel: overrides.fuel.unwrap_or(self.fuel),
            memory: overrides.memory.unwrap_or(self.memory),
            time: overrides.time.unwrap_or(self.time),
            output: overrides.output.unwrap_or(self.output),
            disk: overrides.disk.unwrap_or(self.disk),
            requests: overrides.requests.unwrap_or(self.requests),
            body: overrides.body.unwrap_or(self.body),
            state: overrides.state.unwrap_or(self.state),
        }
    }

    /// An inner call's limits: it spends from what the outer call has left.
    pub fn within(self, left: &Self) -> Self {
        Self {
            fuel: self.fuel.min(left.fuel),
            memory: self.memory.min(left.memory),
            time: self.time.min(left.time),
            disk: self.disk.min(left.disk),
            requests: self.requests.min(left.requests),
            ..self
        }
    }
}
