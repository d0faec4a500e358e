//! `[commands.NAME]`: a fixed program as a tool.

use serde::Deserialize;

use super::{error::Mistake, variables::Variables};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {}

impl Command {
    pub(super) fn finish(&mut self, _: &mut Variables<'_>) -> Result<(), Mistake> {
        Ok(())
    }
}
