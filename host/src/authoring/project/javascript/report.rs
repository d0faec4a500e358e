//! What the SDK's own code has to say about a failed build, from among all that jco printed.

use serde::Deserialize;

const MARKER: &str = "toolward-report ";

#[derive(Debug, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum Report {
    #[error("the source could not be bundled:\n{0}")]
    BundlingFailed(String),
    #[error("the tool failed while it was loaded:\n{0}")]
    LoadFailed(String),
    #[error("the packages that supply `Intl` are not installed")]
    NeedsIntl,
}

impl Report {
    pub fn find(printed: &str) -> Option<Self> {
        printed.split(MARKER).skip(1).find_map(|rest| serde_json::Deserializer::from_str(rest).into_iter().next()?.ok())
    }
}
