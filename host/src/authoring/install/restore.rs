//! Gets the pinned files of a workspace that has only its toolward.toml and toolward.lock, as after a clone.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use toolward_runtime::Digest;

use super::{Pins, file_of};
use crate::workspace::{bundled, starter::write_atomically};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Restored {
    Present,
    Installed,
}

/// A file with other bytes may be someone's own build, so it is replaced only if `replace` says so.
pub async fn restore(workspace: &Path, pins: &Pins, name: &str, replace: bool) -> Result<Restored> {
    let file = file_of(workspace, name)?;
    let pin = pins.config.pin(name)?;
    if file.exists() {
        let present = Digest::of(fs::read(&file)?);
        if pin.is_none_or(|pin| pin == present) {
            return Ok(Restored::Present);
        }
        ensure!(replace, "the file in tools/ is not the pinned one. `toolward install --replace` overwrites it");
    }
    write_atomically(&file, &obtain(workspace, pins, name, pin).await?)?;
    Ok(Restored::Installed)
}

async fn obtain(workspace: &Path, pins: &Pins, name: &str, pin: Option<Digest>) -> Result<Vec<u8>> {
    let Some(origin) = pins.origin(name) else {
        return match bundled::TOOLS.iter().find(|tool| tool.name == name) {
            Some(tool) if pin.is_none_or(|pin| pin == Digest::of(tool.wasm)) => Ok(tool.wasm.to_vec()),
            Some(_) => bail!("its pin is not of this toolward's own {name}. Run `toolward init`, then `toolward pin`"),
            None => bail!("toolward.lock does not say where it came from. Build it, or get it with `toolward add`"),
        };
    };
    // toolward.lock is not among the files that a person trusts, so it never chooses the bytes.
    let pin = pin.context("toolward.toml does not pin it. Get it with `toolward add`")?;
    let bytes = origin.fetch_recorded(workspace).await?.bytes;
    ensure!(
        Digest::of(&bytes) == pin,
        "{} is not the pinned file. `toolward update` shows what differs",
        origin.source
    );
    Ok(bytes)
}
