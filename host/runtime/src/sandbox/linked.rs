//! A component's native code, checked against the host's imports and ready to instantiate.

use wasmtime::{
    Store,
    component::{Component, InstancePre},
};

use super::{Guest, Kind, command::Command, engine::Engine, functions::Functions, provider::Provider};
use crate::call::RunEnding;

/// The packages whose interfaces the host provides.
const PROVIDED: [&str; 9] = [
    "wasi:cli/",
    "wasi:clocks/",
    "wasi:config/",
    "wasi:filesystem/",
    "wasi:http/",
    "wasi:io/",
    "wasi:random/",
    "wasi:sockets/",
    "toolward:tool/",
];

pub(super) struct Linked {
    pub pre: InstancePre<Guest>,
    pub exports: Exports,
}

pub(super) enum Exports {
    Provider(Provider),
    Command(Command),
    Functions(Functions),
}

impl Linked {
    pub fn new(engine: &Engine, code: &Component) -> Result<Self, String> {
        let pre = engine.linker.instantiate_pre(code).map_err(|error| {
            let ty = code.component_type();
            let imports = ty.imports(engine.wasmtime()).map(|(name, _)| name);
            let unknown: Vec<_> =
                imports.filter(|name| !PROVIDED.iter().any(|known| name.starts_with(known))).collect();
            let cause = if unknown.is_empty() { format!("{error:#}") } else { unknown.join(", ") };
            format!("it imports what the host does not provide: {cause}. A tool may import WASI 0.2 and toolward:tool")
        })?;
        let exports = match Provider::find(code)? {
            Some(provider) => Exports::Provider(provider),
            // Some compilers add `wasi:cli/run` to every component, so functions of its own come first.
            None => match (Functions::find(code), Command::find(code)) {
                (functions, Some(command)) if functions.is_empty() => Exports::Command(command),
                (functions, _) => Exports::Functions(functions),
            },
        };
        Ok(Self { pre, exports })
    }

    pub fn kind(&self) -> Kind {
        match self.exports {
            Exports::Provider(_) => Kind::Provider,
            Exports::Command(_) => Kind::Command,
            Exports::Functions(_) => Kind::Functions,
        }
    }

    /// Calls a tool in a fresh instance. `structured` says whether it declares an output schema.
    pub async fn call(
        &self,
        store: &mut Store<Guest>,
        arguments: String,
        structured: bool,
    ) -> wasmtime::Result<RunEnding> {
        let call = store.data().call.clone();
        let permit = call.permit.as_ref().ok_or_else(|| wasmtime::format_err!("a call needs a permit"))?;
        match &self.exports {
            Exports::Provider(provider) => provider.call(&self.pre, store, permit, arguments).await,
            Exports::Command(command) => command.call(&self.pre, store, permit, arguments, structured).await,
            Exports::Functions(functions) => functions.call(&self.pre, store, &permit.tool, &arguments).await,
        }
    }
}
