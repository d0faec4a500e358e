//! The tools that ship inside the binary, built from `tools/` by the build script.

pub struct Bundled {
    /// The component's name: its file is `NAME.wasm`.
    pub name: &'static str,
    pub wasm: &'static [u8],
}

macro_rules! bundled {
    ($name:literal) => {
        Bundled { name: $name, wasm: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")) }
    };
}

/// What `init` puts in a new workspace.
pub const TOOLS: &[Bundled] = &[
    bundled!("calculator"),
    bundled!("files"),
    bundled!("fetch"),
    bundled!("web_search"),
    bundled!("query_knowledge_base"),
];
