//! Sizes, spans of time and rates, as the configuration writes them.

use std::{fmt, ops::Deref, time::Duration};

use serde::{Deserialize, Deserializer, de};

const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// A number of bytes, written as `"64MiB"` or as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub fn bytes(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&bytesize::ByteSize(self.0).to_string().replace(".0 ", " "))
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(bytes) => u64::try_from(bytes).ok(),
            toml::Value::String(text) => text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.0),
            _ => None,
        };
        bytes.map(Self).ok_or_else(|| de::Error::custom("expected a size, such as \"64MiB\""))
    }
}

/// A length of time, written as `"30s"` or `"5m"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    pub const fn seconds(count: u64) -> Self {
        Self(Duration::from_secs(count))
    }
}

impl Deref for Span {
    type Target = Duration;

    fn deref(&self) -> &Duration {
        &self.0
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl std::str::FromStr for Span {
    type Err = String;

    /// A bare unit, as in `per = "day"`, means one of it.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let count = if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "1" };
        humantime::parse_duration(&format!("{count}{text}"))
            .ok()
            .filter(|span| !span.is_zero() && *span <= YEAR * 100)
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a length of time: write it as \"30s\", \"5m\" or \"1day\""))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text.parse().map_err(de::Error::custom),
            _ => Err(de::Error::custom("expected a length of time with its unit, such as \"30s\"")),
        }
    }
}

/// How often one user may call a tool, written as `"60/min"` or `"unlimited"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Rate {
    Unlimited,
    AtMost { calls: u32, per: Span },
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text == "unlimited" {
            return Ok(Self::Unlimited);
        }
        text.split_once('/')
            .and_then(|(calls, per)| Some(Self::AtMost { calls: calls.trim().parse().ok()?, per: per.parse().ok()? }))
            .ok_or_else(|| format!("{text:?} is not a rate: write it as \"60/min\", \"1000/day\" or \"unlimited\""))
    }
}
