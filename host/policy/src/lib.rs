//! What the operator allows: the configuration, and [`decide`], which applies it to one call.
//!
//! Nothing here reads a file, a clock or the network.

mod capabilities;
pub mod config;
mod decide;
mod expression;
mod loopback;
mod need;
mod risk;
mod suggest;
pub mod text;
mod tool_policy;
pub mod units;
mod url_pattern;
mod user;

pub use capabilities::{ANY_TOOL, Capabilities, HttpAccess, StateAccess};
pub use config::{Config, ConfigError};
pub use decide::{Ask, Decision, DecisionInput, DecisionKind, Quorum, decide};
pub use expression::{Expression, Facts, PathReader, Spellings};
pub use loopback::is_loopback;
pub use need::Need;
pub use risk::{Autonomy, Risk};
pub use suggest::{did_you_mean, nearest};
pub use tool_policy::{Hidden, ToolPolicy};
pub use url_pattern::{HostPattern, UrlPattern};
pub use user::UserId;
