//! `[apis.NAME]`: a REST API whose operations are tools.

use serde::Deserialize;

use super::{error::Mistake, variables::Variables};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Api {}

impl Api {
    pub(super) fn finish(&mut self, _: &mut Variables<'_>) -> Result<(), Mistake> {
        Ok(())
    }
}
