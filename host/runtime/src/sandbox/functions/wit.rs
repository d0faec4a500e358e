//! What those who install or publish a component need of its WIT.

use std::path::Path;

use serde::{Deserialize, Serialize};
use wasm_encoder::{CustomSection, Section};
use wasmparser::{Parser, Payload};
use wit_parser::{PackageMetadata, Resolve};

/// The doc comments of a WIT package, as the content of a `package-docs` section.
///
/// Compilers drop the comments, so a component has them only if this section was added afterwards.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct WitDocs(String);

#[derive(Debug, thiserror::Error)]
#[error("cannot read the WIT in {path}: {cause}")]
pub struct WitError {
    path: String,
    cause: String,
}

impl WitDocs {
    /// `path` is a `.wit` file, or a folder of them with its `deps`.
    pub fn read(path: &Path) -> Result<Self, WitError> {
        let mut resolve = Resolve::new();
        let read =
            resolve.push_path(path).and_then(|(package, _)| PackageMetadata::extract(&resolve, package).encode());
        match read {
            Ok(section) => Ok(Self(String::from_utf8_lossy(&section).into_owned())),
            Err(error) => Err(WitError { path: path.display().to_string(), cause: resolve.render_error(&error) }),
        }
    }

    pub fn append_to(&self, wasm: &mut Vec<u8>) {
        CustomSection { name: PackageMetadata::SECTION_NAME.into(), data: self.0.as_bytes().into() }.append_to(wasm);
    }

    /// The description of a function that has no doc comment.
    pub fn placeholder(tool: &str) -> String {
        format!("Calls the function `{tool}`.")
    }
}

/// The names that a component imports and exports.
#[derive(Default, Serialize)]
pub struct WorldOutline {
    imports: Vec<String>,
    exports: Vec<String>,
}

impl WorldOutline {
    /// `None` for a core module.
    pub fn of(wasm: &[u8]) -> Option<Self> {
        let mut outline = Self::default();
        // The modules and components inside it have imports and exports of their own.
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
            match payload {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    outline.imports.extend(imports.into_iter().flatten().map(|import| import.name.name.to_owned()));
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    outline.exports.extend(exports.into_iter().flatten().map(|export| export.name.name.to_owned()));
                }
                _ => {}
            }
        }
        Parser::is_component(wasm).then_some(outline)
    }
}
