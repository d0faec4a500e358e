//! What a task may spend: the configuration's budgets, under `--budget` and a person's leave to go on.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};
use toolward_policy::{config::Budget, did_you_mean, units::Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetKind {
    Steps,
    Calls,
    Denials,
    Tokens,
    Time,
}

impl BudgetKind {
    const ALL: [Self; 5] = [Self::Steps, Self::Calls, Self::Denials, Self::Tokens, Self::Time];

    /// Its key under `[budget]`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Steps => "steps",
            Self::Calls => "calls",
            Self::Denials => "denials",
            Self::Tokens => "tokens",
            Self::Time => "time",
        }
    }

    pub fn configured(self, budget: &Budget) -> u64 {
        match self {
            Self::Steps => budget.steps,
            Self::Calls => budget.calls,
            Self::Denials => budget.denials,
            Self::Tokens => budget.tokens,
            Self::Time => milliseconds(*budget.time),
        }
    }
}

pub fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BudgetLimit {
    pub kind: BudgetKind,
    /// Time is in milliseconds.
    pub amount: u64,
}

impl BudgetLimit {
    /// The latest of `limits` for this kind.
    pub fn find(limits: &[Self], kind: BudgetKind) -> Option<u64> {
        limits.iter().rfind(|limit| limit.kind == kind).map(|limit| limit.amount)
    }

    fn span(self) -> Span {
        Span(Duration::from_millis(self.amount))
    }

    /// As `--budget` takes it.
    pub fn as_argument(self) -> String {
        match self.kind {
            BudgetKind::Time => format!("time={}", self.span()).replace(' ', ""),
            kind => format!("{}={}", kind.key(), self.amount),
        }
    }
}

/// As it is written under `[budget]`.
impl fmt::Display for BudgetLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            BudgetKind::Time => write!(f, "time = \"{}\"", self.span()),
            kind => write!(f, "{} = {}", kind.key(), self.amount),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BudgetSyntaxError {
    #[error("write KEY=VALUE, as in steps=200 or time=2h")]
    NoValue,
    #[error("the budgets are steps, calls, denials, tokens and time.{suggestion}")]
    UnknownKey { suggestion: String },
    #[error("a count is a whole number, as in steps=200 or tokens=2_000_000")]
    NotACount,
    #[error("a time has a unit, as in time=90m or time=2h")]
    NotATime,
}

impl FromStr for BudgetLimit {
    type Err = BudgetSyntaxError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or(BudgetSyntaxError::NoValue)?;
        let key = key.trim();
        let value = value.trim().trim_matches('"');
        let kind = BudgetKind::ALL.into_iter().find(|kind| kind.key() == key).ok_or_else(|| {
            BudgetSyntaxError::UnknownKey { suggestion: did_you_mean(key, BudgetKind::ALL.map(BudgetKind::key)) }
        })?;
        let amount = match kind {
            BudgetKind::Time => milliseconds(*value.parse::<Span>().map_err(|_| BudgetSyntaxError::NotATime)?),
            _ => value.replace('_', "").parse().map_err(|_| BudgetSyntaxError::NotACount)?,
        };
        Ok(Self { kind, amount })
    }
}

/// A budget that a task has used up.
#[derive(Clone, Copy, Debug)]
pub struct SpentBudget {
    pub limit: BudgetLimit,
    /// A limit that would let the task go on for as long again.
    pub raised: BudgetLimit,
}
