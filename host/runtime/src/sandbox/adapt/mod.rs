//! Wraps a core module that is a WASI command into a component.

mod answers;
mod answers_adapter;
mod go;

use anyhow::{Context, ensure};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasm_encoder::{
    ImportSection, Module, RawSection,
    reencode::{Reencode, RoundtripReencoder},
};
use wasmparser::{Parser, Payload};
use wasmtime::component::Linker;
use wasmtime_wasi::I32Exit;
use wit_component::{ComponentEncoder, StringEncoding};

use super::Guest;

/// The stock adapter reduces an exit status to success or failure, so `proc_exit` is routed past it.
const EXIT_INTERFACE: &str = "toolward:tool/process";
const EXIT_WIT: &str =
    "package toolward:tool; interface process { exit: func(code: s32); } world command { import process; }";

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let exit = |(code,): (i32,)| Err::<(), _>(I32Exit(code).into());
    linker.instance(EXIT_INTERFACE)?.func_wrap("exit", move |_, code| exit(code))?;
    answers::link(linker)
}

pub(super) fn into_component(module: &[u8]) -> anyhow::Result<Vec<u8>> {
    let module = embed_world(go::make_room(reroute_exit(module)?)?, EXIT_WIT)?;
    ComponentEncoder::default()
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)?
        .adapter(answers_adapter::NAME, &answers_adapter::module()?)?
        .encode()
        .context(
            "it imports what the host does not provide; a core module may import wasi_snapshot_preview1 and toolward",
        )
}

/// Records in a module the one world of `wit`, which gives its imports their types.
fn embed_world(mut module: Vec<u8>, wit: &str) -> anyhow::Result<Vec<u8>> {
    let mut resolve = wit_parser::Resolve::new();
    let package = resolve.push_str("world.wit", wit)?;
    let world = resolve.select_world(&[package], None)?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    Ok(module)
}

fn reroute_exit(module: &[u8]) -> anyhow::Result<Vec<u8>> {
    let (mut rewritten, mut is_command) = (Module::new(), false);
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if let Payload::ExportSection(exports) = &payload {
            is_command = exports.clone().into_iter().flatten().any(|export| export.name == "_start");
        }
        if let Payload::ImportSection(section) = payload {
            let mut imports = ImportSection::new();
            for import in section.into_imports() {
                let import = import?;
                let (from, name) = match (import.module, import.name) {
                    (WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, "proc_exit") => (EXIT_INTERFACE, "exit"),
                    other => other,
                };
                imports.import(from, name, RoundtripReencoder.entity_type(import.ty)?);
            }
            rewritten.section(&imports);
        } else if let Some((id, range)) = payload.as_section() {
            rewritten.section(&RawSection { id, data: module.get(range).context("unexpected end-of-file")? });
        }
    }
    ensure!(is_command, "it is a core module without `_start`: build it as a WASI command, or as a component");
    Ok(rewritten.finish())
}
