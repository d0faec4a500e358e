//! The adapter that gives a core module the imports of [`answers`](super::answers), under the name `toolward`.
//!
//! A component's import returns bytes by allocating in the caller, and a plain command has no allocator to
//! offer. So `read` takes the address that they are to go to, and the adapter's "allocator" returns just that.

use wasm_encoder::{
    CodeSection, ConstExpr, EntityType, ExportKind, ExportSection, Function, FunctionSection, GlobalSection,
    GlobalType, ImportSection, MemArg, MemoryType, Module, TypeSection,
    ValType::{I32, I64},
};

use super::{answers::INTERFACE, embed_world};

pub(super) const NAME: &str = "toolward";

const WIT: &str = "
    package toolward:tool;
    interface answers {
        http: func(head: list<u8>, body: list<u8>) -> u32;
        state: func(operation: u32, key: list<u8>, value: list<u8>) -> u32;
        wait: func(answer: u32, milliseconds: u32) -> s32;
        read: func(answer: u32) -> list<u8>;
        close: func(answer: u32);
    }
    world adapter { import answers; }";

/// Each function's name, and how many `i32`s it takes and returns. These are the same on both sides.
const FUNCTIONS: [(&str, u32, usize); 5] =
    [("http", 4, 1), ("state", 5, 1), ("wait", 2, 1), ("read", 2, 0), ("close", 1, 0)];

/// The index of the global that holds the address for the bytes.
const DESTINATION: u32 = 0;

pub(super) fn module() -> anyhow::Result<Vec<u8>> {
    let mut types = TypeSection::new();
    let mut imports = ImportSection::new();
    let mut functions = FunctionSection::new();
    let mut exports = ExportSection::new();
    let mut code = CodeSection::new();
    let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    imports.import("env", "memory", memory);

    let count = FUNCTIONS.len() as u32;
    for (index, (name, parameters, results)) in (0..).zip(FUNCTIONS) {
        types.ty().function((0..parameters).map(|_| I32), vec![I32; results]);
        imports.import(INTERFACE, name, EntityType::Function(index));
        functions.function(index);
        exports.export(name, ExportKind::Func, count + index);
        code.function(&if name == "read" { read_into(index) } else { forward(index, parameters) });
    }

    types.ty().function([I32; 4], [I32]);
    functions.function(count);
    exports.export("cabi_import_realloc", ExportKind::Func, 2 * count);
    let mut allocate = Function::new([]);
    allocate.instructions().global_get(DESTINATION).end();
    code.function(&allocate);

    let mut globals = GlobalSection::new();
    globals.global(GlobalType { val_type: I32, mutable: true, shared: false }, &ConstExpr::i32_const(0));
    let mut module = Module::new();
    module.section(&types).section(&imports).section(&functions).section(&globals).section(&exports).section(&code);
    embed_world(module.finish(), WIT)
}

fn forward(import: u32, parameters: u32) -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    for parameter in 0..parameters {
        code.local_get(parameter);
    }
    code.call(import).end();
    function
}

/// The import also writes where the bytes went. Address 0 is lent to it for that, and then put back as it was.
fn read_into(import: u32) -> Function {
    const ANSWER: u32 = 0;
    const ADDRESS: u32 = 1;
    const SAVED: u32 = 2;
    let word = MemArg { offset: 0, align: 3, memory_index: 0 };
    let mut function = Function::new([(1, I64)]);
    let mut code = function.instructions();
    code.local_get(ADDRESS).global_set(DESTINATION);
    code.i32_const(0).i64_load(word).local_set(SAVED);
    code.local_get(ANSWER).i32_const(0).call(import);
    code.i32_const(0).local_get(SAVED).i64_store(word).end();
    function
}
