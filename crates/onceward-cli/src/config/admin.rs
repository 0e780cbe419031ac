//! `[admin]`.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::values::Address;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Admin {
    pub listen: Address,
}

impl Default for Admin {
    fn default() -> Self {
        Self { listen: Address(([127, 0, 0, 1], 8081).into()) }
    }
}

impl Admin {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.listen.0.ip().is_loopback(),
            "admin.listen must be a loopback address: the API asks for no token"
        );
        Ok(())
    }
}
