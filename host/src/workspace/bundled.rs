//! The tools that ship inside the binary, built from `tools/` by the build script.

pub struct Bundled {
    /// The component's name: its file is `NAME.wasm`.
    pub name: &'static str,
    pub wasm: &'static [u8],
    pub sha256: [u8; 32],
}

macro_rules! bundled {
    ($name:literal) => {
        Bundled {
            name: $name,
            wasm: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm")),
            sha256: *include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".sha256")),
        }
    };
}

pub const CALCULATOR: Bundled = bundled!("calculator");
pub const FILES: Bundled = bundled!("files");
pub const WEB_SEARCH: Bundled = bundled!("web_search");
pub const KNOWLEDGE_BASE: Bundled = bundled!("query_knowledge_base");

/// What `init` puts in a new workspace.
pub const TOOLS: &[Bundled] = &[CALCULATOR, FILES, bundled!("fetch"), WEB_SEARCH, KNOWLEDGE_BASE];

// The tools of `toolward demo`.
pub const GYM: Bundled = bundled!("gym");
pub const SECRET: Bundled = bundled!("secret");
pub const SHOP: Bundled = bundled!("shop");
