//! Makes room for the adapter in a module built by Go 1.24 or later.
//!
//! The adapter normally grows the memory by two pages of its own. Go takes all memory past its data
//! for its heap, and would overwrite them. So at start the memory is grown as far as the call's limit
//! allows, which costs nothing until it is touched, and the adapter gets the very top: Go fills the
//! memory from below, and gets there only as it runs out.

use wasm_encoder::{
    BlockType, Encode, ExportKind, Function, MemArg, Module, RawSection, SectionId, StartSection, ValType,
};
use wasmparser::{BinaryReader, KnownCustom, Parser, Payload, TypeRef};

const PAGE_BITS: i32 = 16;
const ALLOCATOR: &str = "cabi_realloc_adapter";

/// The indices that the added types and functions start at.
#[derive(Default)]
struct Next {
    ty: u32,
    function: u32,
}

/// Returns any other module as it is.
pub(super) fn make_room(module: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let Some(next) = survey(&module)? else { return Ok(module) };
    let mut patched = Module::new();
    for payload in Parser::new(0).parse_all(&module) {
        let Some((id, range)) = payload?.as_section() else { continue };
        patched.section(&RawSection { id, data: &extend(id, module.get(range).unwrap_or_default(), &next)? });
        if id == SectionId::Export as u8 {
            patched.section(&StartSection { function_index: next.function });
        }
    }
    Ok(patched.finish())
}

fn survey(module: &[u8]) -> anyhow::Result<Option<Next>> {
    let (mut next, mut is_recent_go, mut has_own_plan) = (Next::default(), false, false);
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::TypeSection(types) => next.ty = types.count(),
            Payload::ImportSection(imports) => {
                let functions = imports.into_imports().flatten().filter(|import| matches!(import.ty, TypeRef::Func(_)));
                next.function += u32::try_from(functions.count())?;
            }
            Payload::FunctionSection(functions) => next.function += functions.count(),
            Payload::StartSection { .. } => has_own_plan = true,
            Payload::ExportSection(exports) => {
                has_own_plan |= exports.into_iter().flatten().any(|export| export.name.starts_with("cabi_realloc"));
            }
            Payload::CustomSection(section) => {
                if let KnownCustom::Producers(fields) = section.as_known() {
                    let mut producers = fields.into_iter().flatten().flat_map(|field| field.values).flatten();
                    is_recent_go |= producers.any(|by| by.name == "Go" && minor_version(by.version) >= Some(24));
                }
            }
            _ => {}
        }
    }
    Ok((is_recent_go && !has_own_plan).then_some(next))
}

/// 26 for `go1.26.3`.
fn minor_version(version: &str) -> Option<u32> {
    version.split_once("go1.")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A section, which is a count and then its entries, with the entries for the two new functions.
fn extend(id: u8, section: &[u8], next: &Next) -> anyhow::Result<Vec<u8>> {
    const FUNCTION_TYPE: u8 = 0x60;
    let mut entries = Vec::new();
    let added = match id {
        _ if id == SectionId::Type as u8 => {
            for (parameters, results) in [(&[][..], &[][..]), (&[ValType::I32; 4], &[ValType::I32])] {
                entries.push(FUNCTION_TYPE);
                parameters.encode(&mut entries);
                results.encode(&mut entries);
            }
            2
        }
        _ if id == SectionId::Function as u8 => {
            [next.ty, next.ty + 1].iter().for_each(|ty| ty.encode(&mut entries));
            2
        }
        _ if id == SectionId::Export as u8 => {
            ALLOCATOR.encode(&mut entries);
            ExportKind::Func.encode(&mut entries);
            (next.function + 1).encode(&mut entries);
            1
        }
        _ if id == SectionId::Code as u8 => {
            [grow_to_limit(), next_page_from_top()].iter().for_each(|body| body.encode(&mut entries));
            2
        }
        _ => return Ok(section.to_vec()),
    };
    let (mut reader, mut extended) = (BinaryReader::new(section, 0), Vec::new());
    (reader.read_var_u32()? + added).encode(&mut extended);
    extended.extend_from_slice(reader.read_bytes(reader.bytes_remaining())?);
    extended.extend(entries);
    Ok(extended)
}

/// Tries to grow by each power of two, from the largest down.
fn grow_to_limit() -> Function {
    let mut function = Function::new([(1, ValType::I32)]);
    let (mut code, pages) = (function.instructions(), 0);
    code.i32_const(1 << 15).local_set(pages).loop_(BlockType::Empty);
    code.local_get(pages).memory_grow(0).drop();
    code.local_get(pages).i32_const(1).i32_shr_u().local_tee(pages).br_if(0).end().end();
    function
}

/// The adapter asks for a page at a time. The topmost page only counts how many it has had.
fn next_page_from_top() -> Function {
    let mut function = Function::new([(1, ValType::I32)]);
    let (mut code, top, word) = (function.instructions(), 4, MemArg { offset: 0, align: 2, memory_index: 0 });
    code.memory_size(0).i32_const(1).i32_sub().i32_const(PAGE_BITS).i32_shl().local_tee(top);
    code.local_get(top).i32_load(word).i32_const(1).i32_add().i32_store(word);
    code.local_get(top).local_get(top).i32_load(word).i32_const(PAGE_BITS).i32_shl().i32_sub().end();
    function
}
