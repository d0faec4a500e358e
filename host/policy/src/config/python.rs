//! `[python]`: the host's own `run_python`.

use serde::Deserialize;

use super::{error::Mistake, variables::Variables};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Python {}

impl Python {
    pub(super) fn finish(&mut self, _: &mut Variables<'_>) -> Result<(), Mistake> {
        Ok(())
    }
}
