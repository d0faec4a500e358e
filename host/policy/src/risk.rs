//! Risk levels, and how much of each the operator lets run unasked.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// How much harm a call can do, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Safe,
    Low,
    High,
    Forbidden,
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How much a model may do, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Autonomy {
    #[serde(alias = "L0")]
    Chat,
    #[serde(alias = "L1")]
    ReadOnly,
    #[serde(alias = "L2")]
    LowWrite,
    #[default]
    #[serde(alias = "L3")]
    Supervised,
    #[serde(alias = "L4")]
    Autonomous,
}

impl Autonomy {
    /// The least autonomy at which a tool of this risk is offered at all.
    pub fn needed_for(risk: Risk) -> Option<Self> {
        match risk {
            Risk::Safe => Some(Self::ReadOnly),
            Risk::Low => Some(Self::LowWrite),
            Risk::High => Some(Self::Supervised),
            Risk::Forbidden => None,
        }
    }
}

impl fmt::Display for Autonomy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Autonomy {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}
