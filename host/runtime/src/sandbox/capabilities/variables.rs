//! `wasi:config/store`, where components written for other hosts look for their settings.
//!
//! It holds the same granted variables as the environment.

use wasmtime::{
    StoreContextMut,
    component::{ComponentType, Linker, Lower},
};

use crate::sandbox::Guest;

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface's type has these cases, though reading from memory never fails")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for version in ["0.2.0-draft", "0.2.0-rc.1"] {
        let mut config = linker.instance(&format!("wasi:config/store@{version}"))?;
        config.func_wrap("get", |store: StoreContextMut<'_, Guest>, (name,): (String,)| {
            Ok((Ok::<_, Error>(store.data().call.capabilities().env.get(&name).cloned()),))
        })?;
        config.func_wrap("get-all", |store: StoreContextMut<'_, Guest>, (): ()| {
            Ok((Ok::<_, Error>(Vec::from_iter(store.data().call.capabilities().env.clone())),))
        })?;
    }
    Ok(())
}
